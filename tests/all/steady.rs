//! A program that keeps running: after hundreds of cycles, it costs what it did at the start.
#![cfg(all(target_os = "linux", not(tenure_asan)))]

use crate::load::{KIB, MIB, heap};
use crate::process::{alone, resident};
use crate::recorder::{count_steps, pauses_during};
use crate::ring::Ring;

const LIVE: usize = 2 * MIB;
const CYCLES_IN_A_LAP: u64 = 50;

/// The counts of a lap, and the most that it saw of each size.
#[derive(Debug, Default)]
struct Lap {
    allocated: usize,
    full_collections: usize,
    mixed_pauses: usize,
    old_used: usize,
    cycle_work: usize,
    backlog: usize,
    resident: usize,
}

/// Runs four laps, and checks what holds in every mode.
fn laps(flags: &str) -> [Lap; 4] {
    heap(&format!("-Xmx8m -Xmn256k {flags}")).enter(|m| {
        let mut ring = Ring::new(m, LIVE);
        let cycles = |stats: tenure::HeapStats| stats.mark_sweep_cycles + stats.full_collections;
        let laps = [(); 4].map(|()| {
            let (mut lap, end) = (Lap::default(), cycles(m.stats()) + CYCLES_IN_A_LAP);
            while cycles(m.stats()) < end {
                let pauses = pauses_during(|| ring.pass(m, MIB, 32..8 * KIB));
                lap.allocated += MIB;
                lap.full_collections += pauses.iter().filter(|pause| pause.kind == "Full").count();
                lap.mixed_pauses += count_steps(&pauses, "Mixed");
                for pause in pauses {
                    lap.old_used = lap.old_used.max(pause.old_before);
                    lap.cycle_work = lap.cycle_work.max(pause.cycle_work + pause.evacuated);
                }
                lap.backlog = lap.backlog.max(ring.backlog());
            }
            ring.assert_intact(m);
            Lap { resident: resident(), ..lap }
        });
        laps.iter().for_each(|lap| println!("{lap:?}"));

        let [first, .., last] = &laps;
        assert_eq!(m.stats().concurrent_mode_failures, 0);
        assert!(last.resident <= first.resident + 4 * MIB);
        assert!(last.old_used <= first.old_used * 5 / 4);
        assert!(last.backlog <= first.backlog * 3 / 2);
        assert!(last.allocated >= first.allocated * 3 / 4, "cycles come ever more often");
        assert!(last.allocated >= CYCLES_IN_A_LAP as usize * LIVE / 2, "a cycle gains little room");
        laps
    })
}

#[test]
fn full_collections_stay_flat() {
    alone("true", || assert!(laps("").iter().all(|lap| lap.full_collections > 0)));
}

/// No slice reaches this goal on any machine, so each ends with its phase.
fn assert_flat_with_time_to_spare(collector: &str, evacuates: bool) {
    for lap in laps(&format!("{collector} -XX:MaxGCPauseMillis=60000")) {
        assert_eq!((lap.full_collections, lap.mixed_pauses > 0), (0, evacuates));
        assert!((1..2 * LIVE).contains(&lap.cycle_work), "one pause did {} KiB", lap.cycle_work / KIB);
    }
}

#[test]
fn mark_sweep_stays_flat_with_time_to_spare() {
    alone("true", || assert_flat_with_time_to_spare("-XX:+UseConcMarkSweepGC", false));
}

#[test]
fn g1_stays_flat_with_time_to_spare() {
    alone("true", || assert_flat_with_time_to_spare("-XX:+UseG1GC", true));
}

/// No slice meets this goal on any machine, so each does only what keeps its cycle ahead.
fn assert_flat_with_no_time(collector: &str) {
    let laps = laps(&format!("{collector} -XX:MaxGCPauseMillis=0.001"));
    assert!(laps.iter().all(|lap| lap.full_collections == 0));
    // The first cycle of all has no measure of the live data to pace itself by.
    for lap in &laps[1..] {
        assert!((1..LIVE / 2).contains(&lap.cycle_work), "one pause did {} KiB", lap.cycle_work / KIB);
    }
}

#[test]
fn mark_sweep_stays_flat_with_no_time() {
    alone("true", || assert_flat_with_no_time("-XX:+UseConcMarkSweepGC"));
}

#[test]
fn g1_stays_flat_with_no_time() {
    alone("true", || assert_flat_with_no_time("-XX:+UseG1GC"));
}
