//! Roots keep their values whatever the order, place or time of their drop.

#![forbid(unsafe_code)]

use crate::fixtures::*;
use std::cell::RefCell;
use std::pin::pin;
use std::task::{Context, Poll, Waker};
use std::{future, mem, thread};
use tenure::{Gc, Global, Mutator, Root, RootErr, safepoint};

type Number = Root<Gc<'static, usize>>;

fn number(m: &Mutator, value: usize) -> Number {
    m.root(Gc::new(m, value))
}

#[test]
fn roots_can_be_dropped_and_swapped_in_any_order() {
    in_each_heap(|m| {
        let mut roots: Vec<_> = (0..3000).map(|value| (value, number(m, value))).collect();
        for round in 2..5 {
            roots.retain(|(value, _)| value % round != 0);
            roots.reverse();
            roots.extend((0..500).map(|value| (value, number(m, value))));
            m.collect_minor();
        }
        after_each_move(m, |m| assert!(roots.iter().all(|(value, root)| *root.get(m) == *value)));
    });
}

#[test]
fn a_root_holds_a_value_of_any_size_and_alignment() {
    in_each_heap(|m| {
        let pointer = Gc::new(m, 7_u8);
        let (empty, wide, big) = (m.root(()), m.root((u128::MAX, pointer)), m.root([pointer; 100]));
        after_each_move(m, |m| {
            assert_eq!((empty.get(m), *wide.get(m).1, *big.borrow(m)[99]), ((), 7, 7));
            assert_eq!(address_of(wide.borrow(m)) % align_of::<u128>(), 0);
        });
    });
}

#[test]
fn a_duplicate_is_a_root_of_its_own() {
    in_each_heap(|m| {
        let mut first = number(m, 1);
        let (second, third) = (first.duplicate(m), first.duplicate(m));
        first.set(m, Gc::new(m, 2));
        after_each_move(m, |m| {
            assert_eq!((*first.get(m), *second.get(m)), (2, 1));
            assert!(Gc::ptr_eq(second.get(m), third.get(m)));
        });
    });
}

#[test]
fn a_pointer_added_through_borrow_mut_is_rooted() {
    in_each_heap(|m| {
        let mut stack = Root::<Vec<Gc<usize>>>::new(m, Vec::new());
        for value in 0..20 {
            stack.borrow_mut(m).push(Gc::new(m, value));
            m.collect_minor();
        }
        after_each_move(m, |m| assert!(stack.borrow(m).iter().map(|it| **it).eq(0..20)));
    });
}

#[test]
fn a_root_drops_each_of_its_values_once() {
    with_each_heap(|heap| {
        let drops = Drops::default();
        let outliving = heap.enter(|m| {
            let mut root = m.root(drops.counted());
            root.set(m, drops.counted());
            move_everything(m);
            assert_eq!(drops.count(), 1);
            drop(root);
            assert_eq!(drops.count(), 2);
            (m.root(drops.counted()), m.global(drops.counted()))
        });
        drop(heap);
        drop(outliving);
        assert_eq!(drops.count(), 4);
    });
}

#[test]
fn the_safepoint_macro_carries_locals() {
    in_each_heap(|m| {
        let (mut list, mut name) = (Link::new(m, 0, None), Gc::from_str(m, "name"));
        for value in 1..200 {
            litter(m);
            list = Link::new(m, value, Some(list));
            safepoint!(m, list, name);
        }
        let values = std::iter::successors(Some(list), |link| link.next.get()).map(|link| link.value);
        assert!(values.eq((0..200).rev()));
        assert_eq!(&*name, "name");
    });
}

#[test]
fn a_rooted_error_outlives_a_collection() {
    in_each_heap(|m| {
        let error = Err::<(), _>(Gc::from_str(m, "failed")).root_err(m).unwrap_err();
        after_each_move(m, |m| assert_eq!(&*error.get(m), "failed"));
    });
}

#[test]
fn a_forgotten_root_only_leaks() {
    with_each_heap(|heap| {
        let drops = Drops::default();
        heap.enter(|m| {
            mem::forget(m.root(Gc::new(m, drops.counted())));
            mem::forget(m.global(Gc::new(m, drops.counted())));
        });
        heap.enter(move_everything);
        assert_eq!(drops.count(), 0);
        drop(heap);
        assert_eq!(drops.count(), 2);
    });
}

#[test]
fn interleaved_futures_keep_their_roots() {
    with_each_heap(|heap| {
        let task = async |value| {
            let root = heap.enter(|m| number(m, value));
            let mut is_ready = false;
            future::poll_fn(
                |_| if mem::replace(&mut is_ready, true) { Poll::Ready(()) } else { Poll::Pending },
            )
            .await;
            heap.enter(|m| *root.get(m))
        };
        let context = &mut Context::from_waker(Waker::noop());
        let (mut first, mut leaked, mut last) = (pin!(task(1)), Box::pin(task(2)), pin!(task(3)));
        for task in [first.as_mut(), leaked.as_mut(), last.as_mut()] {
            assert!(task.poll(context).is_pending());
        }
        mem::forget(leaked);
        for (task, value) in [(first, 1), (last, 3)] {
            heap.enter(move_everything);
            assert_eq!(task.poll(context), Poll::Ready(value));
        }
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_panic_through_rooted_frames_leaves_the_other_roots_intact() {
    fn descend(m: &mut Mutator, depth: usize) {
        let _root = number(m, depth);
        m.safepoint();
        assert!(depth > 0, "bottom");
        descend(m, depth - 1);
    }

    with_each_heap(|heap| {
        let kept = heap.enter(|m| number(m, 7));
        assert_eq!(panic_message(|| heap.enter(|m| descend(m, 20))), "bottom");
        heap.enter(|m| {
            assert_eq!(panic_message(|| descend(m, 20)), "bottom");
            after_each_move(m, |m| assert_eq!(*kept.get(m), 7));
        });
    });
}

#[test]
fn deep_recursion_grows_the_shadow_stack() {
    fn sum(m: &mut Mutator, depth: usize) -> usize {
        let root = number(m, depth);
        let below = if depth > 0 { sum(m, depth - 1) } else { 0 };
        if depth.is_multiple_of(1000) {
            m.collect_minor();
            litter(m);
        }
        below + *root.get(m)
    }

    in_each_heap(|m| assert_eq!(sum(m, 4000), 4000 * 4001 / 2));
}

#[test]
fn a_long_loop_reuses_one_slot() {
    heap_with("").enter(|m| {
        let slot = || address_of(m.root(0_u8).borrow(m));
        let first = slot();
        assert!((0..100_000).all(|_| slot() == first));
    });
}

#[test]
fn a_root_dropped_outside_enter_releases_its_object() {
    with_each_heap(|heap| {
        let drops = Drops::default();
        drop(heap.enter(|m| m.root(Gc::new(m, drops.counted()))));
        let root = heap.enter(|m| m.root(Gc::new(m, drops.counted())));
        heap_with("").enter(|_| drop(root));
        heap.enter(Mutator::collect_full);
        assert_eq!(drops.count(), 2);
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn handles_in_a_thread_local_are_harmless_in_either_order() {
    type Handles = (Root<Gc<'static, Counted>>, Global<Gc<'static, Counted>>);
    thread_local!(static KEPT: RefCell<Option<Handles>> = const { RefCell::new(None) });

    for (is_registered_first, does_heap_die_first) in
        [(false, false), (false, true), (true, false), (true, true)]
    {
        let (heap, drops) = (heap_with(""), Drops::default());
        let survivor = (!does_heap_die_first).then(|| heap.clone());
        let counted = drops.counted();
        let worker = thread::spawn(move || {
            // Thread-local destructors run in the reverse order of first use.
            if is_registered_first {
                KEPT.take();
            }
            KEPT.set(Some(heap.enter(|m| {
                let object = Gc::new(m, counted);
                (m.root(object), m.global(object))
            })));
        });
        worker.join().unwrap();
        if let Some(heap) = &survivor {
            heap.enter(Mutator::collect_full);
        }
        assert_eq!(drops.count(), 1);
    }
}

#[test]
fn a_global_stored_in_an_object_does_not_keep_the_heap_alive() {
    with_each_heap(|heap| {
        let drops = Drops::default();
        heap.enter(|m| {
            let holder = m.root(Gc::new(m, m.global(Gc::new(m, drops.counted()))));
            move_everything(m);
            mem::forget(holder);
        });
        assert_eq!(drops.count(), 0);
        drop(heap);
        assert_eq!(drops.count(), 1);
    });
}

#[test]
fn values_of_up_to_128_bytes_lie_in_the_shadow_stack_at_any_alignment() {
    #[derive(Clone, Copy, tenure::Trace)]
    #[repr(align(128))]
    struct Aligned<'gc>([Gc<'gc, usize>; 16]);

    in_each_heap(|m| {
        let pointer = Gc::new(m, 7);
        let make = |_| (m.root([pointer; 4]), m.root([pointer; 16]), m.root(Aligned([pointer; 16])));
        let mut roots: Vec<_> = (0..100).map(make).collect();
        roots.drain(10..90);
        after_each_move(m, |m| {
            for (small, large, aligned) in &roots {
                assert_eq!([*small.get(m)[3], *large.get(m)[15], *aligned.get(m).0[15]], [7; 3]);
                assert_eq!(address_of(aligned.borrow(m)) % 128, 0);
            }
        });
    });
    // A boxed value would take a small slot, and so more would fit.
    heap_with("-Xss100k").enter(|m| {
        let roots: Vec<_> = std::iter::from_fn(|| m.try_root([0_u8; 128]).ok()).collect();
        assert!((600..800).contains(&roots.len()));
        assert!(m.try_root(0).is_ok());
    });
}
