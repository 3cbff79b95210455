//! Each destructor runs exactly once, outside the pause, and may do anything.

#![forbid(unsafe_code)]

use crate::fixtures::*;
use std::sync::mpsc;
use std::thread;
use tenure::{Gc, Heap, Mutator, Trace};

#[derive(Trace)]
#[repr(align(64))]
struct Aligned(Counted);

const PER_BATCH: usize = 8;

/// One object of each layout, with [`PER_BATCH`] destructors between them.
type Batch<'gc> = (Gc<'gc, Counted>, Gc<'gc, Aligned>, Gc<'gc, [Counted]>, Gc<'gc, [Aligned]>);

fn batch<'gc>(m: &'gc Mutator, drops: &Drops) -> Batch<'gc> {
    let (plain, aligned) = (|_| drops.counted(), |_| Aligned(drops.counted()));
    (Gc::new(m, plain(0)), Gc::new(m, aligned(0)), Gc::from_fn(m, 3, plain), Gc::from_fn(m, 3, aligned))
}

#[test]
fn an_object_is_dropped_once_whatever_its_age_at_death() {
    for age in [0, 1, 2, 17] {
        with_each_heap(|heap| {
            let drops = Drops::default();
            heap.enter(|m| {
                let root = m.root(batch(m, &drops));
                (0..age).for_each(|_| m.collect_minor());
                assert_eq!(drops.count(), 0);
                drop(root);
                make_old(m);
                after_each_move(m, |_| assert_eq!(drops.count(), PER_BATCH));
            });
            drop(heap);
            assert_eq!(drops.count(), PER_BATCH);
        });
    }
}

#[test]
fn a_young_collection_drops_the_young_dead_before_it_returns() {
    in_each_heap(|m| {
        let drops = Drops::default();
        batch(m, &drops);
        m.collect_minor();
        assert_eq!(drops.count(), PER_BATCH);
    });
}

#[test]
fn the_last_handle_of_a_heap_drops_what_is_left_in_every_space() {
    with_each_heap(|heap| {
        let drops = Drops::default();
        let _roots = heap.enter(|m| {
            [Mutator::collect_full, Mutator::collect_minor, |_: &mut _| {}].map(|collect| {
                let root = m.root(batch(m, &drops));
                collect(m);
                root
            })
        });
        let last = heap.clone();
        drop(heap);
        assert_eq!(drops.count(), 0);
        drop(last);
        assert_eq!(drops.count(), 3 * PER_BATCH);
    });
}

/// Allocates garbage in which two destructors panic. Returns the number of counted values.
fn garbage_that_panics(m: &Mutator, drops: &Drops) -> usize {
    for _ in 0..2 {
        batch(m, drops);
        Gc::from_fn(m, 3, |index| (OnDrop::new(move || assert!(index != 1, "destructor")), drops.counted()));
    }
    batch(m, drops);
    3 * PER_BATCH + 6
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn panicking_destructors_lose_no_others_and_leave_the_heap_usable() {
    for collect in [Mutator::collect_minor, Mutator::collect_full] {
        with_each_heap(|heap| {
            let drops = Drops::default();
            let total = heap.enter(|m| {
                let root = m.root(Link::new(m, 7, None));
                let total = garbage_that_panics(m, &drops);
                assert_eq!(panic_message(|| collect(m)), "destructor");
                assert_eq!(drops.count(), total);
                after_each_move(m, |m| assert_eq!(root.get(m).value, 7));
                total
            });
            thread::scope(|scope| _ = scope.spawn(|| heap.enter(move_everything)));
            drop(heap);
            assert_eq!(drops.count(), total);
        });
    }
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn panicking_destructors_lose_no_others_when_the_heap_is_dropped() {
    let (heap, drops) = (heap_with(""), Drops::default());
    let total = heap.enter(|m| garbage_that_panics(m, &drops));
    assert_eq!(panic_message(|| drop(heap)), "destructor");
    assert_eq!(drops.count(), total);
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn a_destructor_can_enter_allocate_and_collect() {
    with_each_heap(|heap| {
        let drops = Drops::default();
        let (handle, inner) = (heap.clone(), drops.clone());
        let reenter = move || {
            let churn = |m: &mut Mutator| {
                batch(m, &inner);
                move_everything(m);
            };
            handle.enter(churn);
            heap_with("").enter(churn);
            thread::scope(|scope| _ = scope.spawn(|| handle.enter(churn)));
        };
        heap.enter(|m| {
            let root = m.root(Link::new(m, 7, None));
            batch(m, &drops);
            Gc::new(m, OnDrop::new(reenter));
            batch(m, &drops);
            m.collect_minor();
            assert_eq!((root.get(m).value, drops.count()), (7, 5 * PER_BATCH));
        });
    });
}

#[test]
fn a_destructor_can_drop_a_global_or_a_whole_heap() {
    in_each_heap(|m| {
        let (other, drops) = (heap_with(""), Drops::default());
        m.blocking(|| other.enter(|m| _ = batch(m, &drops)));
        let global = m.global(Gc::new(m, drops.counted()));
        Gc::new(m, OnDrop::new(move || drop((global, other))));
        make_old(m);
        make_old(m);
        assert_eq!(drops.count(), PER_BATCH + 1);
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn a_destructor_that_blocks_does_not_hold_up_other_threads() {
    with_each_heap(|heap| {
        let ((started, has_started), (finish, may_finish)) = (mpsc::channel(), mpsc::channel());
        let wait = OnDrop::new(move || {
            started.send(()).unwrap();
            may_finish.recv().unwrap()
        });
        thread::scope(|scope| {
            scope.spawn(|| {
                heap.enter(|m| {
                    Gc::new(m, wait);
                    m.collect_minor();
                })
            });
            has_started.recv().unwrap();
            heap.enter(move_everything);
            finish.send(()).unwrap();
        });
        assert_eq!(heap.stats().called_off_stops, 0);
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn a_chain_of_destructors_that_each_collect_takes_bounded_stack() {
    const LENGTH: usize = 20_000;
    fn doom_next(heap: Heap, drops: Drops) {
        heap.clone().enter(|m| {
            if drops.count() < LENGTH {
                Gc::new(m, OnDrop::new(move || (drop(drops.counted()), doom_next(heap, drops)).1));
                m.collect_minor();
            }
        });
    }
    let drops = Drops::default();
    thread::scope(|scope| {
        let small_stack = thread::Builder::new().stack_size(512 << 10);
        small_stack.spawn_scoped(scope, || doom_next(heap_with(""), drops.clone())).unwrap();
    });
    assert_eq!(drops.count(), LENGTH);
}
