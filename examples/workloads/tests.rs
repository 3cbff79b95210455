//! Every workload at `small`, against the checksums that the peers print.

use tenure::Heap;

use crate::meter::Meter;
use crate::{Job, settings};

const EXPECTED: &str = include_str!("../../benches/compare/expected.tsv");

fn check_all(options: &str, meter: &Meter) {
    let mut checked = 0;
    for row in EXPECTED.lines() {
        let [name, "small", seed, expected, heap_mb] = *row.split('\t').collect::<Vec<_>>() else { continue };
        let heap = Heap::new(settings(heap_mb).unwrap().flags(options).build().unwrap()).unwrap();
        let checksum = Job::parse(name, "small", seed).unwrap().run(&heap, &mut meter.clone());
        assert_eq!(format!("{checksum:016x}"), expected, "{name} with seed {seed} and {options:?}");
        checked += 1;
    }
    assert_eq!(checked, 14, "seven workloads with two seeds each");
}

fn check_verified(stress: &str) {
    let meter = Meter { finish_batches: true, ..Meter::default() };
    check_all(&format!("-XX:+VerifyBeforeGC -XX:+VerifyAfterGC {stress}"), &meter);
}

#[test]
fn checksums_hold_by_default() {
    check_all("", &Meter::default());
}

#[test]
fn checksums_hold_with_a_tiny_young_generation() {
    check_all("-Xmn256k", &Meter::default());
}

#[test]
fn checksums_hold_with_four_parallel_workers() {
    check_all("-XX:+UseParallelGC -XX:ParallelGCThreads=4", &Meter::default());
}

#[test]
fn checksums_hold_with_mark_sweep() {
    check_all("-XX:+UseConcMarkSweepGC", &Meter::default());
}

#[test]
#[ignore = "slow: run with --release"]
fn heap_verifies_with_a_young_collection_after_every_batch() {
    check_verified("-XX:+ScavengeALot");
}

#[test]
#[ignore = "slow: run with --release"]
fn heap_verifies_with_a_full_collection_after_every_batch() {
    check_verified("-XX:+FullGCALot");
}

#[test]
fn bad_input_is_named_in_the_error() {
    let job = |name, size, seed| Job::parse(name, size, seed).err().unwrap();
    assert!(job("tree", "small", "1").contains("\"tree\""));
    assert!(job("trees", "huge", "1").contains("\"huge\""));
    assert!(job("trees", "steady", "1").contains("no steady size"));
    assert!(job("trees", "small", "-1").contains("\"-1\""));
    assert!(settings("64m").unwrap_err().contains("HEAP_MB"));
}
