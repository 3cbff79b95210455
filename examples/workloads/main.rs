//! Seven allocation-heavy programs, specified in `benches/compare/workloads.md`.
//!
//! ```sh
//! cargo run --release --example workloads -- trees default
//! ```
//!
//! `HEAP_MB` sets the maximum heap size in MiB, and `TENURE_OPTIONS` is laid over that.
#![forbid(unsafe_code)]

mod gcbench;
mod graph;
mod lru;
mod meter;
mod pmap;
mod spec;
mod splay;
#[cfg(test)]
mod tests;
mod threads;
mod trees;

use std::env;
use std::error::Error;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Instant;

use tenure::{Heap, HeapConfig, HeapConfigBuilder};

use meter::Meter;
use spec::Size;

const USAGE: &str =
    "usage: workloads <trees|gcbench|splay|lru|graph|pmap|threads> <small|default|large|steady> [seed]";

/// Takes the size and the seed, and returns the checksum.
type Workload = fn(&Heap, &mut Meter, Size, u64) -> u64;

/// What the command line asks for.
struct Job {
    workload: Workload,
    size: Size,
    seed: u64,
}

impl Job {
    fn parse(name: &str, size: &str, seed: &str) -> Result<Self, String> {
        let workload = match name {
            "trees" => trees::run,
            "gcbench" => gcbench::run,
            "splay" => splay::run,
            "lru" => lru::run,
            "graph" => graph::run,
            "pmap" => pmap::run,
            "threads" => threads::run,
            _ => return Err(format!("no workload is called {name:?}\n{USAGE}")),
        };
        let size = Size::named(size).ok_or_else(|| format!("no size is called {size:?}\n{USAGE}"))?;
        if size == Size::Steady && !["splay", "lru", "graph", "pmap"].contains(&name) {
            return Err(format!("{name} has no steady size: only splay, lru, graph and pmap do"));
        }
        let seed = seed.parse().map_err(|_| format!("the seed {seed:?} is not an unsigned 64-bit number"))?;
        Ok(Self { workload, size, seed })
    }

    fn run(&self, heap: &Heap, meter: &mut Meter) -> u64 {
        (self.workload)(heap, meter, self.size, self.seed)
    }
}

/// The default settings, with a maximum size unless `heap_mb` is blank.
fn settings(heap_mb: &str) -> Result<HeapConfigBuilder, String> {
    if heap_mb.trim().is_empty() {
        return Ok(HeapConfig::builder());
    }
    let mib: u32 = heap_mb
        .trim()
        .parse()
        .map_err(|error| format!("HEAP_MB={heap_mb:?} is no number of MiB: {error}"))?;
    Ok(HeapConfig::builder().max_size((mib as usize) << 20))
}

fn run() -> Result<(), Box<dyn Error>> {
    let args: Vec<_> = env::args_os().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect();
    let (name, size, seed) = match args.as_slice() {
        [name, size] => (name, size, "1"),
        [name, size, seed] => (name, size, seed.as_str()),
        _ => return Err(format!("expected two or three arguments\n{USAGE}").into()),
    };
    let job = Job::parse(name, size, seed)?;
    let heap_mb = env::var_os("HEAP_MB").unwrap_or_default();
    let config = settings(&heap_mb.to_string_lossy())?.env().build()?;

    let mut meter = Meter::default();
    let start = Instant::now();
    let heap = Heap::new(config)?;
    let checksum = job.run(&heap, &mut meter);
    let seconds = start.elapsed().as_secs_f64();
    let max_step_ms = meter.longest.as_secs_f64() * 1e3;
    writeln!(
        io::stdout(),
        "workload={name} size={size} checksum={checksum:016x} seconds={seconds:.4} max_step_ms={max_step_ms:.3}"
    )?;
    Ok(())
}

fn main() -> ExitCode {
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("workloads: {error}");
            ExitCode::from(2)
        }
    }
}
