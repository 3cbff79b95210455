#!/usr/bin/env -S node --no-warnings --no-turbo-fast-api-calls --stack-size=4000
// Usage: .ci/wasm.mjs PROGRAM.wasm [ARGUMENT...]
//
// Runs a program for wasm32-wasip1 or wasm32-unknown-unknown. The second kind gets no imports and can print
// nothing, so a panic shows only as a stack trace. Node 20 crashes if memory grows during a fast call into WASI.
import { readFile } from "node:fs/promises";
import { WASI } from "node:wasi";

/** @type {string[]} */
const args = process.argv.slice(2);
const program = await WebAssembly.compile(await readFile(args[0]));
Error.stackTraceLimit = 50;

if (WebAssembly.Module.exports(program).some(({ name }) => name === "_start")) {
  const wasi = new WASI({ version: "preview1", args, env: process.env, preopens: { "/": "/" } });
  const imports = { wasi_snapshot_preview1: wasi.wasiImport };
  process.exitCode = wasi.start(await WebAssembly.instantiate(program, imports));
} else {
  const { exports } = await WebAssembly.instantiate(program, {});
  const main = /** @type {(argc: number, argv: number) => number} */ (exports.main);
  process.exitCode = main(0, 0);
}
