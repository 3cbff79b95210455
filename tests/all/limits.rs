//! Each way to run out, and recovery from it.

use std::panic::catch_unwind;
use std::sync::mpsc;
use std::thread;

use tenure::{Gc, Mutator, OutOfMemory, OutOfMemoryKind};

use crate::load::{KIB, MIB, assert_intact, churn, filler, heap, keep, try_keep};

#[track_caller]
fn assert_out_of(error: &OutOfMemory, kind: OutOfMemoryKind, advice: &str) {
    assert!(error.kind() == kind && error.to_string().contains(advice), "{error}");
}

/// Replaces live objects in turn, so that garbage reaches the old generation too.
fn replace_blocks(m: &mut Mutator, count: usize, size: usize, steps: usize) -> Result<(), OutOfMemory> {
    let (mut blocks, text) = (try_keep(m, count, size)?, filler(size));
    for step in 0..steps {
        blocks.borrow_mut(m)[step % count] = Gc::try_from_str(m, &text)?;
        m.safepoint();
    }
    assert_intact(m, &blocks, count, size);
    Ok(())
}

#[test]
fn a_nearly_full_heap_churns_through_gigabytes() {
    for flags in ["", "-Xmn32m", "-XX:+UseParallelGC", "-XX:+UseConcMarkSweepGC"] {
        heap(&format!("-Xmx64m {flags}")).enter(|m| {
            let live = keep(m, 48 * 64, 16 * KIB);
            replace_blocks(m, 2 * 64, 16 * KIB, 128 * 64).unwrap();
            let more = keep(m, 2 * 64, 16 * KIB);
            churn(m, if flags.is_empty() { 2048 * MIB } else { 128 * MIB }, 16 * KIB);
            assert_intact(m, &live, 48 * 64, 16 * KIB);
            assert_intact(m, &more, 2 * 64, 16 * KIB);
        });
    }
}

#[test]
fn live_data_may_fill_the_maximum_and_the_heap_recovers_beyond_it() {
    for flags in ["", "-Xmn32m", "-XX:PretenureSizeThreshold=1k", "-XX:+UseConcMarkSweepGC"] {
        heap(&format!("-Xmx64m {flags}")).enter(|m| {
            let most = keep(m, 62 * 16, 64 * KIB);
            let error = try_keep(m, 64 * 16, 64 * KIB).unwrap_err();
            assert_out_of(&error, OutOfMemoryKind::HeapSpace, "raise -Xmx");
            m.safepoint();
            churn(m, 4 * MIB, 64 * KIB);
            assert_intact(m, &most, 62 * 16, 64 * KIB);
        });
    }
}

#[test]
fn running_out_is_a_panic_that_can_be_caught() {
    let heap = heap("-Xmx4m");
    let panic = catch_unwind(|| {
        heap.enter(|m| {
            let _most = keep(m, 1, 3 * MIB);
            let _too_much = keep(m, 1, 2 * MIB);
            m.collect_full();
            Gc::new(m, 1);
        })
    });
    assert!(panic.unwrap_err().downcast::<String>().unwrap().contains("out of memory: heap space"));
    heap.enter(|m| drop(keep(m, 3, MIB)));
}

#[test]
fn a_request_beyond_the_maximum_is_refused_at_once() {
    heap("-Xmx4m").enter(|m| {
        for length in [MIB, usize::MAX / 8, usize::MAX] {
            let error = Gc::<[u64]>::try_from_fn(m, length, |_| unreachable!()).unwrap_err();
            assert_out_of(&error, OutOfMemoryKind::RequestTooLarge, "raise -Xmx");
        }
        assert_eq!(m.stats().collections(), 0);
        let whole_heap = keep(m, 1, 4 * MIB);
        assert_intact(m, &whole_heap, 1, 4 * MIB);
    });
}

#[test]
fn an_object_that_fits_the_maximum_needs_no_overflow_allowance() {
    for flags in ["", "-Xmn8m", "-Xmn15m -XX:+UseConcMarkSweepGC"] {
        heap(&format!("-Xmx16m -XX:OverflowAllowance=256k -XX:+VerifyAfterGC {flags}")).enter(|m| {
            for size in [10 * MIB, 15 * MIB, 16 * MIB] {
                m.reserve(size).unwrap();
                let large = m.root(vec![Gc::from_str(m, &filler(size))]);
                Gc::new(m, "the allowance is still there");
                m.safepoint();
                assert_intact(m, &large, 1, size);
            }
        });
    }
}

#[test]
fn a_request_beyond_the_allowance_that_needs_a_collection_points_to_reserve() {
    heap("-Xmx16m -XX:OverflowAllowance=256k").enter(|m| {
        drop(keep(m, 1, 10 * MIB));
        let error = Gc::try_from_str(m, &filler(10 * MIB)).unwrap_err();
        assert_out_of(&error, OutOfMemoryKind::NoSafepoint, "call `reserve`");
        m.reserve(10 * MIB).unwrap();
        drop(keep(m, 1, 10 * MIB));
    });
}

#[test]
fn a_thread_that_never_reaches_a_safepoint_gets_its_allowance_and_no_more() {
    let heap = heap("-Xmx16m -Xmn5m -XX:OverflowAllowance=8m");
    let greedy = move || {
        heap.enter(|m| {
            let text = filler(KIB);
            let failure = |count| Some((count * KIB, Gc::try_from_str(m, &text).err()?));
            let (allocated, error) = (0..MIB).find_map(failure).unwrap();
            assert_out_of(&error, OutOfMemoryKind::NoSafepoint, "greedy");
            assert!((12 * MIB - 256 * KIB..=12 * MIB).contains(&allocated), "{allocated}");
            m.safepoint();
            churn(m, 32 * MIB, KIB);
        });
    };
    thread::Builder::new().name("greedy".into()).spawn(greedy).unwrap().join().unwrap();
}

#[test]
fn the_error_names_the_stuck_thread_and_not_its_victim() {
    let heap = &heap("-Xmx8m -XX:SafepointTimeoutDelay=0.2");
    let ((entered, has_entered), (release, is_released)) = (mpsc::channel(), mpsc::channel::<()>());
    thread::scope(|scope| {
        let stuck = move || heap.enter(|_| (entered.send(()), is_released.recv()));
        thread::Builder::new().name("sleeper".into()).spawn_scoped(scope, stuck).unwrap();
        has_entered.recv().unwrap();
        let error = heap.enter(|m| replace_blocks(m, 1, 16 * KIB, 4096)).unwrap_err();
        drop(release);
        assert_out_of(&error, OutOfMemoryKind::NoSafepoint, "[\"sleeper\"]");
    });
    assert!(heap.stats().called_off_stops > 0);
    heap.enter(|m| replace_blocks(m, 1, 16 * KIB, 4096)).unwrap();
}

#[test]
fn thrashing_fails_only_under_the_overhead_limit() {
    let thrash = |flags: &str, steps| {
        heap(&format!("-Xmx4m -XX:+UseSerialGC {flags}")).enter(|m| {
            // Many small objects make each full collection slow beside the allocation between two.
            let count = (4 * MIB - 64 * KIB) / 40;
            let ballast = m.root(Gc::from_fn(m, count, |_| Gc::new(m, [0_u64; 3])));
            let result = replace_blocks(m, 1, 32 * KIB, steps);
            drop(ballast);
            m.safepoint();
            churn(m, 8 * MIB, 32 * KIB);
            (result, m.stats().full_collections)
        })
    };
    let (result, full_collections) = thrash("", 10_000);
    assert_out_of(&result.unwrap_err(), OutOfMemoryKind::GcOverheadLimit, "-XX:-UseGCOverheadLimit");
    assert!(full_collections >= 5);
    let (result, full_collections) = thrash("-XX:-UseGCOverheadLimit", 30);
    assert!(result.is_ok() && full_collections > 8);
}

#[test]
fn reserve_collects_only_if_it_must_and_refuses_what_cannot_fit() {
    heap("-Xms16m -Xmx16m").enter(|m| {
        m.reserve(15 * MIB).unwrap();
        assert_eq!(m.stats().collections(), 0);

        let live = keep(m, 10, MIB);
        assert_out_of(&m.reserve(7 * MIB).unwrap_err(), OutOfMemoryKind::HeapSpace, "raise -Xmx");
        assert_out_of(&m.reserve(usize::MAX).unwrap_err(), OutOfMemoryKind::RequestTooLarge, "raise -Xmx");
        m.reserve(6 * MIB).unwrap();
        churn(m, MIB, KIB);

        drop(live);
        m.reserve(15 * MIB).unwrap();
        assert!(m.stats().used() <= MIB);
    });
}

#[test]
fn passing_the_stack_size_is_an_error_that_leaves_the_roots_intact() {
    let heap = heap("-Xmx8m -Xss100k");
    heap.enter(|m| {
        let mut roots: Vec<_> = (0..MIB).map_while(|number| m.try_root(Gc::new(m, number)).ok()).collect();
        assert_eq!(roots.len(), 100 * KIB / 40);
        assert!(m.try_root(0).unwrap_err().to_string().contains("raise -Xss"));
        m.collect_full();
        assert!(roots.iter().map(|root| *root.get(m)).eq(0..roots.len()));
        roots.pop();
        assert!(m.try_root(0).is_ok());
    });
    let panic = catch_unwind(|| heap.enter(|m| (0..MIB).map(|number| m.root(number)).collect::<Vec<_>>()));
    assert!(panic.unwrap_err().downcast::<String>().unwrap().contains("stack overflow"));
    heap.enter(|m| assert_eq!(m.root(1).get(m), 1));
}

#[test]
fn no_mix_of_flags_runs_out_while_live_data_fits() {
    let young = ["", "-Xmn1k", "-Xmn7m", "-Xms8m -XX:NewRatio=1 -XX:SurvivorRatio=1"];
    let overflow = ["", "-XX:OverflowAllowance=320k"];
    let promotion =
        ["", "-XX:MaxTenuringThreshold=16 -XX:-HandlePromotionFailure", "-XX:PretenureSizeThreshold=1"];
    let collector = ["-XX:ParallelGCThreads=3", "-XX:+UseConcMarkSweepGC"];
    let mixes =
        [&young[..], &overflow, &promotion, &collector].iter().fold(vec![String::new()], |mixes, choices| {
            mixes.iter().flat_map(|mix| choices.iter().map(move |choice| format!("{mix} {choice}"))).collect()
        });
    for flags in mixes {
        heap(&format!("-Xmx8m {flags}")).enter(|m| {
            for (count, size) in [(700, 10 * KIB + 8), (20, 300 * KIB)] {
                replace_blocks(m, count, size, count).unwrap_or_else(|error| panic!("{flags}: {error}"));
            }
        });
    }
}
