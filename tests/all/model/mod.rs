//! Random programs run against a heap and against a plain graph, which must agree.
//!
//! | Variable | Meaning |
//! | --- | --- |
//! | `TENURE_MODEL_SEED` | The first seed. `--nocapture` prints each one, even if the process dies. |
//! | `TENURE_MODEL_SECONDS` | Go on through the seeds for this long, in place of the usual few. |

mod graph;
mod growable;
mod links;
mod machine;
mod objects;
mod program;
mod slots;
#[cfg(not(target_family = "wasm"))]
mod threads;

use std::env;
use std::time::{Duration, Instant};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use tenure::Heap;

use self::machine::Machine;
use self::objects::Kind;
use self::program::{Collection, Path, Place, Step};

fn setting(name: &str) -> Option<u64> {
    let text = env::var(name).ok()?;
    Some(text.trim().parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}")))
}

/// `usual` seeds, or as many as fit the time that was asked for.
fn seeds(usual: usize) -> impl Iterator<Item = u64> {
    let end = setting("TENURE_MODEL_SECONDS").map(|seconds| Instant::now() + Duration::from_secs(seconds));
    (setting("TENURE_MODEL_SEED").unwrap_or(0)..)
        .take(if end.is_some() { usize::MAX } else { usual })
        .take_while(move |_| end.is_none_or(|end| Instant::now() < end))
}

/// Runs `test` on the case that `seed` gives, and shrinks that if it fails.
fn run_case<S: Strategy>(seed: u64, cases: &S, test: impl Fn(S::Value)) {
    let config = Config {
        cases: 1,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_shrink_time: 5000,
        ..Config::default()
    };
    let outcome = TestRunner::new(config).run(cases, |case| {
        test(case);
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("TENURE_MODEL_SEED={seed}: {failure}"));
}

fn heap(seed: u64, flags: &str) -> Heap {
    println!("TENURE_MODEL_SEED={seed}: {flags}");
    crate::load::heap(flags)
}

fn agrees_with_the_model(
    usual_seeds: usize,
    collectors: impl Strategy<Value = String>,
    steps: impl Strategy<Value = Vec<Step>>,
) {
    let cases = (program::flags(collectors), steps);
    for seed in seeds(usual_seeds) {
        run_case(seed, &cases, |(flags, steps)| {
            let heap = heap(seed, &flags);
            let mut machine = Machine::alone();
            machine.run(&heap, &steps);
            // Its roots outlive the heap.
            drop(heap);
            machine.graph.destructors.assert_each_ran_once();
        });
    }
}

#[test]
fn copying_and_compaction_agree_with_the_model() {
    agrees_with_the_model(24, program::stop_the_world(), vec(program::any_step(), 0..400));
}

#[test]
fn marking_and_sweeping_agree_with_the_model() {
    agrees_with_the_model(16, program::mark_sweep(), vec(program::any_step(), 0..400));
}

#[test]
fn evacuation_agrees_with_the_model() {
    agrees_with_the_model(16, program::g1(), vec(program::any_step(), 0..400));
}

#[test]
fn pointers_that_move_between_slices_are_found() {
    let collector =
        prop_oneof![Just("-XX:+UseConcMarkSweepGC"), Just("-XX:+UseG1GC -XX:G1HeapWastePercent=0")];
    let collector = collector.prop_map(|collector| format!("{collector} -XX:+ScavengeALot"));
    agrees_with_the_model(16, collector, vec(program::shuffling_step(), 0..1500));
}

#[test]
fn work_that_helpers_share_agrees_with_the_model() {
    agrees_with_the_model(9, program::parallel(), program::bulky_program());
}

/// Too rare to leave to chance: the link must stay young for as long as the cycle takes.
#[test]
fn a_young_link_is_cleared_when_a_cycle_finds_its_old_key_dead() {
    let root = |root| Path { root, slots: Vec::new() };
    let into = Place::Slot { owner: root(0), index: 0, route: 0 };
    let mut steps = vec![
        Step::New { kind: Kind::Cells, length: 4000, children: Vec::new(), into },
        Step::Weaken { from: root(0), index: 0, owner: root(1) },
    ];
    steps.resize(30, Step::Collect(Collection::Safepoint));
    let flags = "-XX:+UseConcMarkSweepGC -XX:+ScavengeALot -XX:MaxTenuringThreshold=16 -XX:+VerifyAfterGC \
                 -XX:PretenureSizeThreshold=80k";
    Machine::alone().run(&heap(0, flags), &steps);
}
