//! Programs unlike the seven workloads, to check that tuning for those carries over.
//!
//! Each is written once, in `shared`, and compiled against every memory manager. The `on_*` modules
//! supply `Context`, `Ptr`, `Link`, `Bytes`, `bytes`, `copy`, and the macros `managed!`, `store!` and
//! `start!`.
#![forbid(unsafe_code)]
#![allow(clippy::duplicate_mod, reason = "`shared` is compiled once for each manager")]

mod on_gc_arena;
mod on_rc;
mod on_tenure;
#[allow(dead_code)]
#[path = "../../examples/workloads/spec.rs"]
mod spec;

use std::time::Duration;

use criterion::{Criterion, SamplingMode};

/// Runs one more round of a program, and returns a checksum of it.
type Round = Box<dyn FnMut() -> u64>;

struct Program {
    name: &'static str,
    start: fn() -> Round,
}

const MANAGERS: [(&str, &[Program]); 3] =
    [("tenure", on_tenure::PROGRAMS), ("rc", on_rc::PROGRAMS), ("gc-arena", on_gc_arena::PROGRAMS)];

/// Starts a program, and runs its first round beside the same one on `Rc`.
fn start_checked(program: &Program, reference: &Program) -> Round {
    let mut round = (program.start)();
    assert_eq!(round(), (reference.start)()(), "{} differs from its run on Rc", program.name);
    round
}

fn main() {
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(400))
        .sample_size(10)
        .nresamples(2_000)
        .configure_from_args();
    for (index, reference) in on_rc::PROGRAMS.iter().enumerate() {
        let mut group = criterion.benchmark_group(reference.name);
        // Long, equal samples, so that each holds its share of the collections.
        group.sampling_mode(SamplingMode::Flat);
        for (manager, programs) in MANAGERS {
            let mut round = None;
            group.bench_function(manager, |bencher| {
                bencher.iter(round.get_or_insert_with(|| start_checked(&programs[index], reference)));
            });
        }
    }
    criterion.final_summary();
}
