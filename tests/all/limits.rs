//! Each way to run out, and recovery from it.

use std::panic::catch_unwind;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use tenure::{Gc, GcMap, GcVec, Mutator, OutOfMemory, OutOfMemoryKind};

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
    for flags in ["", "-Xmn32m", "-XX:+UseParallelGC", "-XX:+UseConcMarkSweepGC", "-XX:+UseG1GC"] {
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
    for flags in ["", "-Xmn32m", "-XX:PretenureSizeThreshold=1k", "-XX:+UseConcMarkSweepGC", "-XX:+UseG1GC"] {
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
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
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
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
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
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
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
fn a_doubling_that_takes_live_data_past_the_maximum_ends_in_an_error() {
    for (ballast, is_map) in [(0, true), (3, true), (4, false), (6, false)] {
        heap("-Xmx8m").enter(|m| {
            let _ballast = keep(m, ballast, MIB);
            let both = m.root((GcMap::<u64, u64>::new(), GcVec::<u64>::new()));
            let add = |key| {
                let (map, vector) = both.borrow(m);
                let result =
                    if is_map { map.try_insert(m, key, key).map(drop) } else { vector.try_push(m, key) };
                m.safepoint();
                assert!(m.stats().full_collections < 20, "no error after {key} elements");
                result.err()
            };
            let error = (0..).find_map(add).unwrap();
            assert!(error.to_string().contains("raise -Xmx"), "{error}");
        });
    }
}

#[test]
fn safepoints_do_not_each_collect_a_heap_that_stays_over_its_maximum() {
    heap("-Xmx4m").enter(|m| {
        let mut blocks = m.root(vec![Gc::from_str(m, &filler(3 * MIB)), Gc::from_str(m, &filler(2 * MIB))]);
        (0..10_000).for_each(|_| m.safepoint());
        assert!(m.stats().full_collections < 25, "{}", m.stats().full_collections);
        assert_out_of(&Gc::try_new(m, 1).unwrap_err(), OutOfMemoryKind::HeapSpace, "raise -Xmx");
        blocks.borrow_mut(m).pop();
        m.safepoint();
        assert!(Gc::try_new(m, 1).is_ok());
    });
}

#[test]
fn what_reserve_promises_can_be_allocated_in_any_shape() {
    for flags in ["", "-XX:+UseConcMarkSweepGC", "-XX:+UseG1GC", "-Xmn24m"] {
        heap(&format!("-Xmx32m -XX:OverflowAllowance=128k {flags}")).enter(|m| {
            // What is left of these is spread thinly over the old generation.
            let mut blocks = keep(m, 1000, 20 * KIB);
            let mut index = 0..;
            blocks.borrow_mut(m).retain(|_| index.next().unwrap() % 10 == 0);
            while m.collect_for(Duration::from_secs(1)) {}
            for size in [20 * MIB, 100 * KIB, 60 * KIB, 40 * KIB, 64] {
                m.reserve(20 * MIB).unwrap();
                let text = filler(size);
                (0..20 * MIB / size).for_each(|_| _ = Gc::from_str(m, &text));
            }
        });
    }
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
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn passing_the_stack_size_is_an_error_that_leaves_the_roots_intact() {
    let heap = heap("-Xmx8m -Xss100k");
    heap.enter(|m| {
        let mut roots: Vec<_> = (0..MIB).map_while(|number| m.try_root(Gc::new(m, number)).ok()).collect();
        assert_eq!(roots.len(), 100 * KIB / (24 + 2 * size_of::<usize>()));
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
    let collector = ["-XX:ParallelGCThreads=3", "-XX:+UseConcMarkSweepGC", "-XX:+UseG1GC"];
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
