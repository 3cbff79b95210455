//! G1's mixed pauses: which regions they empty, and what must follow the objects that they move.

use std::fs;

use tenure::{Gc, GcCell, Mutator, Root, Trace, Weak, WeakMap};

use crate::fixtures::{address_of, litter, make_old};
use crate::load::{Blocks, KIB, MIB, assert_intact, finish_cycles, heap, keep};
use crate::recorder::{Pause, count_steps, pauses_during};
use crate::ring::Ring;

/// It starts a cycle whenever there is none, and fills its old regions in the order of allocation.
const G1: &str = "-Xms64m -Xmx64m -Xmn4m -XX:+UseG1GC -XX:InitiatingHeapOccupancyPercent=0 \
                  -XX:PretenureSizeThreshold=4k";
const BLOCK: usize = 4 * KIB;

/// 8 MiB of old regions for each of `eighths`, of which that many stay alive.
fn thinned(m: &mut Mutator, eighths: &[usize]) -> Blocks {
    let (each, mut index) = (8 * MIB / BLOCK, 0..);
    let mut blocks = keep(m, eighths.len() * each, BLOCK);
    m.collect_full();
    blocks.borrow_mut(m).retain(|_| index.next().is_some_and(|index| index % 8 < eighths[index / each]));
    blocks
}

fn pauses_that_compact(flags: &str, eighths: &[usize]) -> Vec<Pause> {
    heap(&format!("{G1} {flags}")).enter(|m| {
        let blocks = thinned(m, eighths);
        let pauses = pauses_during(|| finish_cycles(m));
        assert_intact(m, &blocks, eighths.iter().sum::<usize>() * MIB / BLOCK, BLOCK);
        assert!(pauses.iter().all(|pause| pause.kind == "Young"), "{flags}");
        assert!(pauses.iter().all(|pause| (pause.evacuated > 0) == (pause.cycle_step == "Mixed")), "{flags}");
        pauses
    })
}

#[track_caller]
fn assert_evacuates(flags: &str, eighths: &[usize], expected: usize) {
    let evacuated: usize = pauses_that_compact(flags, eighths).iter().map(|pause| pause.evacuated).sum();
    // The region that was filled last is sparse too.
    assert!(evacuated.abs_diff(expected) <= 256 * KIB, "{flags}: {} KiB", evacuated / KIB);
}

#[test]
fn only_regions_below_the_live_threshold_are_evacuated() {
    for (percent, expected) in [(10, 0), (40, 2 * MIB), (70, 7 * MIB)] {
        let flags = format!("-XX:G1HeapWastePercent=0 -XX:G1MixedGCLiveThresholdPercent={percent}");
        assert_evacuates(&flags, &[5, 2], expected);
    }
}

#[test]
fn the_tolerated_waste_stays_in_the_fullest_regions() {
    // The first half has 4 MiB of garbage, which is 6% of the heap, and the second 7 MiB.
    for (percent, expected) in [(0, 5 * MIB), (3, 3 * MIB), (7, MIB), (20, 0)] {
        assert_evacuates(&format!("-XX:G1HeapWastePercent={percent}"), &[4, 1], expected);
    }
}

#[test]
fn the_pause_goal_decides_how_many_regions_go_at_once() {
    let portions = |goal: &str| {
        let flags = format!("-XX:G1HeapWastePercent=0 -XX:MaxGCPauseMillis={goal}");
        pauses_that_compact(&flags, &[6, 6])
            .into_iter()
            .map(|pause| pause.evacuated)
            .filter(|&bytes| bytes > 0)
    };
    assert!(portions("60000").max() >= Some(11 * MIB));
    // A pause may always copy for as long as the last one took over its roots, and that may have lost its core.
    assert!((0..10).any(|_| portions("0.001").filter(|&bytes| bytes < MIB).count() >= 3));
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn the_log_shows_each_step_and_what_was_evacuated() {
    let directory = crate::fixtures::scratch();
    let path = directory.path().join("gc.log");
    let pauses = pauses_that_compact(&format!("-Xlog:gc*:file=\"{}\"", path.display()), &[1, 1]);
    let log = fs::read_to_string(path).unwrap();
    assert!(log.contains("Using G1"));
    let (_, since_thinning) = log.rsplit_once("Pause Full").unwrap();
    for step in ["Initial Mark", "Remark", "Sweep", "Rebuild", "Mixed"] {
        let logged = since_thinning.matches(&format!("step: {step}\n")).count();
        assert!(logged > 0 && logged == count_steps(&pauses, step), "{step} is there {logged} times");
    }
    for pause in pauses.iter().filter(|pause| pause.evacuated > 0) {
        assert!(since_thinning.contains(&format!("Evacuated {}K of old regions", pause.evacuated / KIB)));
    }
}

#[test]
#[cfg(all(target_os = "linux", not(tenure_asan)))]
fn a_sparse_heap_shrinks_without_a_full_collection() {
    use crate::process::{alone, resident};
    alone("true", || {
        let before = resident();
        heap("-Xmx1g -Xmn2m -XX:+UseG1GC -XX:InitiatingHeapOccupancyPercent=0").enter(|m| {
            let (mut blocks, mut index) = (keep(m, 128 * MIB / (8 * KIB), 8 * KIB), 0..);
            blocks.borrow_mut(m).retain(|_| index.next().unwrap() % 16 == 0);
            (0..2).for_each(|_| finish_cycles(m));
            assert!(resident() < before + 48 * MIB, "{} MiB for 8 alive", resident() / MIB);
            assert_intact(m, &blocks, 1024, 8 * KIB);
            assert_eq!(m.stats().full_collections, 0);
        });
    });
}

#[test]
fn every_size_goes_through_twice_the_live_data_without_a_full_collection() {
    heap("-Xmx64m -XX:+UseG1GC").enter(|m| {
        let mut ring = Ring::new(m, 32 * MIB);
        ring.pass(m, 1024 * MIB, 8..MIB);
        ring.assert_intact(m);
        assert_eq!(m.stats().full_collections, 0);
    });
}

#[derive(Trace)]
struct Item<'gc> {
    number: usize,
    outside: Vec<GcCell<Option<Gc<'gc, Item<'gc>>>>>,
    ballast: [u8; KIB],
}

type Items = Root<Vec<Gc<'static, Item<'static>>>>;

const ITEMS: usize = 200;

fn item(m: &Mutator, number: usize) -> Gc<'_, Item<'_>> {
    Gc::new(m, Item { number, outside: vec![GcCell::new(None)], ballast: [0; KIB] })
}

/// Has `refer` build on items that mixed pauses then move, and calls `check` after every pause.
fn across_evacuation<T: Trace + 'static>(
    refer: impl Fn(&Mutator, &Items) -> Root<T>,
    check: impl Fn(&Mutator, &Items, &Root<T>),
) {
    // The first evacuates one region at a time, and poisons what it leaves.
    for flags in ["-XX:+ScavengeALot", "-XX:ParallelGCThreads=3"] {
        heap(&format!("{G1} -XX:G1HeapWastePercent=0 -XX:+VerifyAfterGC {flags}")).enter(|m| {
            let all = m.root(Gc::from_fn(m, 4 * ITEMS, |index| item(m, index / 4)));
            make_old(m);
            let items: Items = m.root(all.get(m).iter().copied().step_by(4).collect::<Vec<_>>());
            let holder = refer(m, &items);
            make_old(m);
            m.collect_full();
            drop(all);

            let addresses = |m: &Mutator| items.borrow(m).iter().map(|it| address_of(&**it)).collect();
            let (before, full): (Vec<_>, _) = (addresses(m), m.stats().full_collections);
            let moved = |now: Vec<_>| now.iter().zip(&before).filter(|(now, before)| now != before).count();
            // What `refer` made may have filled the last of their regions, which then stays.
            let mut pauses = 0..5000;
            while moved(addresses(m)) < ITEMS / 2 {
                assert!(pauses.next().is_some(), "{flags}: they were never evacuated");
                m.collect_minor();
                litter(m);
                check(m, &items, &holder);
            }
            for _ in 0..8 {
                m.collect_minor();
                check(m, &items, &holder);
            }
            assert_eq!(m.stats().full_collections, full, "{flags}");
        });
    }
}

#[test]
fn weak_pointers_and_identity_hashes_follow() {
    across_evacuation(
        |m, items| {
            // The ballast keeps the weak pointers' own regions too full to be evacuated.
            let know = |&item| (Weak::new(m, item), Gc::identity_hash(item), Gc::new(m, [0_u8; 3 * KIB]));
            m.root(Gc::from_iter(m, items.borrow(m).iter().map(know)))
        },
        |m, items, known| {
            for (&item, &(weak, hash, _)) in items.borrow(m).iter().zip(known.get(m).iter()) {
                assert!(Gc::ptr_eq(weak.upgrade().unwrap(), item));
                assert_eq!(Gc::identity_hash(item), hash);
            }
        },
    );
}

#[test]
fn chains_of_weak_entries_follow() {
    across_evacuation(
        |m, items| {
            let map = WeakMap::new();
            for &first in items.borrow(m).iter().step_by(8) {
                let (second, third) = (item(m, first.number + 1), item(m, first.number + 2));
                map.insert(m, second, third);
                map.insert(m, first, second);
            }
            m.root(Gc::new(m, map))
        },
        |m, items, map| {
            let next = |key| *map.get(m).get(key).unwrap();
            for &first in items.borrow(m).iter().step_by(8) {
                assert_eq!(next(next(first)).number, first.number + 2);
            }
        },
    );
}

#[test]
fn fixed_objects_stay_and_their_pointers_follow() {
    across_evacuation(
        |m, items| {
            let fixed = items.borrow(m).iter().map(|&item| Gc::new_fixed(m, item));
            m.root(fixed.map(|fixed| (fixed, address_of(&*fixed))).collect::<Vec<_>>())
        },
        |m, items, all| {
            for (&item, &(fixed, address)) in items.borrow(m).iter().zip(all.borrow(m)) {
                assert!(address_of(&*fixed) == address && Gc::ptr_eq(*fixed, item));
            }
        },
    );
}

#[test]
fn cells_outside_the_heap_follow_and_keep_their_barrier() {
    across_evacuation(
        |m, items| {
            items.borrow(m).iter().for_each(|owner| owner.outside[0].set(m, Some(item(m, owner.number))));
            m.root(())
        },
        |m, items, _| {
            let items = items.borrow(m);
            for (index, owner) in items.iter().enumerate() {
                let held = owner.outside[0].get().unwrap();
                assert!([index, ITEMS - 1 - index].contains(&held.number));
                // Some point to young objects, and the others to old ones that move at another time.
                let next = if index % 16 == 0 { item(m, index) } else { items[ITEMS - 1 - index] };
                owner.outside[0].set(m, Some(next));
            }
        },
    );
}
