//! A bytecode VM for Lox, the language of *Crafting Interpreters*. Its output, messages, limits and
//! exit codes are those of the book's C implementation. It adds one global, `List`: see `vm::natives`.
//!
//! ```text
//! TENURE_OPTIONS="-Xmx64m -Xlog:gc" cargo run --release --example lox -- examples/lox/scripts/lists.lox
//! ```
//!
//! The compiler knows nothing of the heap. Start with `vm/value.rs` for the objects, and `vm/mod.rs`
//! for how the VM lets the collector in.
#![forbid(unsafe_code)]

mod bytecode;
mod compiler;
#[cfg(test)]
mod tests;
mod vm;

use std::ffi::OsString;
use std::io::{self, BufRead, BufWriter, IsTerminal, Write};
use std::path::Path;
use std::process::ExitCode;
use std::{env, fs, thread};

use tenure::HeapConfig;

use vm::Lox;

/// Why the program stops early: a message and one of the exit codes of `sysexits.h`.
#[derive(Debug, PartialEq)]
struct Failure {
    code: u8,
    message: String,
}

impl Failure {
    const USAGE: u8 = 64;
    const COMPILE: u8 = 65;
    const RUNTIME: u8 = 70;
    const IO: u8 = 74;

    fn new(code: u8, message: impl ToString) -> Self {
        Self { code, message: message.to_string() }
    }

    fn report(self) {
        // If even this fails, the exit code is all that is left.
        writeln!(io::stderr(), "{}", self.message).ok();
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::new(Self::IO, format_args!("Input or output failed: {error}."))
    }
}

fn main() -> ExitCode {
    let arguments: Vec<_> = env::args_os().skip(1).collect();
    let stdout = io::stdout();
    let mut out: Box<dyn Write + Send> =
        if stdout.is_terminal() { Box::new(stdout) } else { Box::new(BufWriter::new(stdout)) };
    match on_deep_stack(|| run(&arguments, &mut out)) {
        Ok(()) => ExitCode::SUCCESS,
        Err(failure) => {
            let code = failure.code;
            failure.report();
            code.into()
        }
    }
}

/// The compiler recurses as deeply as the source nests.
fn on_deep_stack<T: Send>(body: impl FnOnce() -> Result<T, Failure> + Send) -> Result<T, Failure> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().name("lox".into()).stack_size(compiler::STACK_SIZE);
        builder.spawn_scoped(scope, body)?.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

fn run(arguments: &[OsString], out: &mut dyn Write) -> Result<(), Failure> {
    let start = || Lox::new(HeapConfig::from_env().map_err(|error| Failure::new(Failure::USAGE, error))?);
    match arguments {
        [] => prompt(&mut start()?, io::stdin().lock(), out, Failure::report),
        [path] => {
            let path = Path::new(path);
            let source = fs::read(path).map_err(|_| {
                Failure::new(Failure::IO, format_args!("Could not open file \"{}\".", path.display()))
            })?;
            start()?.interpret(&source, out)
        }
        _ => Err(Failure::new(Failure::USAGE, "Usage: lox [path]")),
    }
}

fn prompt(
    lox: &mut Lox,
    mut input: impl BufRead,
    out: &mut dyn Write,
    mut report: impl FnMut(Failure),
) -> Result<(), Failure> {
    loop {
        write!(out, "> ")?;
        out.flush()?;
        let mut line = Vec::new();
        if input.read_until(b'\n', &mut line)? == 0 {
            writeln!(out)?;
            return Ok(out.flush()?);
        }
        lox.interpret(&line, out).unwrap_or_else(&mut report);
    }
}
