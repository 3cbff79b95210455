//! Entering the heap that the thread is inside already.

#![forbid(unsafe_code)]

use std::thread;
use std::time::Duration;

use rayon::prelude::*;
use tenure::{Gc, Heap, Mutator};

use crate::fixtures::*;

#[test]
fn nothing_moves_until_the_inner_closure_has_returned() {
    with_each_heap(|heap| {
        heap.enter(|outer| {
            let (bare, before) = (Gc::from_str(outer, "outer"), heap.stats().collections());
            let root = heap.enter(|inner| {
                let root = inner.root(Link::new(inner, 7, None));
                inner.collect_full();
                inner.safepoint();
                assert!(!inner.collection_due() && !inner.collect_for(Duration::from_secs(1)));
                inner.blocking(|| heap.enter(Mutator::collect_minor));
                litter(inner);
                root
            });
            litter(outer);
            assert_eq!((&*bare, heap.stats().collections()), ("outer", before));
            after_each_move(outer, |m| assert_eq!(root.get(m).value, 7));
        });
    });
}

#[test]
fn an_explicit_collection_runs_at_the_next_safepoint_that_may_collect() {
    let (heap, drops) = (heap_with(""), Drops::default());
    heap.enter(|m| {
        let old = m.root(Gc::new(m, drops.counted()));
        make_old(m);
        drop(old);
        let before = heap.stats().full_collections;
        heap.enter(|inner| (inner.collect_full(), inner.collect_minor()));
        assert_eq!(drops.count(), 0);
        m.safepoint();
        assert_eq!((drops.count(), heap.stats().full_collections), (1, before + 1));
    });
}

#[test]
fn the_outer_mutator_cannot_collect_under_the_inner_one_even_if_they_are_swapped() {
    with_each_heap(|heap| {
        heap.enter(|outer| {
            let mut texts = outer.root(Vec::<Gc<str>>::new());
            for round in 0..200 {
                heap.enter(|inner| {
                    std::mem::swap(outer, inner);
                    texts.borrow_mut(outer).push(Gc::from_str(outer, &format!("{:9}", 2 * round)));
                    let bare = Gc::from_str(inner, &format!("{:9}", 2 * round + 1));
                    outer.collect_minor();
                    litter(outer);
                    texts.borrow_mut(inner).push(bare);
                });
            }
            let is_right = |(index, text): (usize, &Gc<str>)| text.trim() == index.to_string();
            after_each_move(outer, |m| assert!(texts.borrow(m).iter().enumerate().all(is_right)));
        });
    });
}

#[cfg(all(target_os = "linux", not(tenure_asan)))]
#[test]
fn swapping_them_in_the_middle_of_a_call_is_refused() {
    #[tenure::collects]
    fn swap<'gc>(m: &'gc mut Mutator, other: &mut Mutator) {
        std::mem::swap(m, other);
    }

    let output = crate::process::output_of("ulimit -c 0", || {
        let heap = Heap::default();
        heap.enter(|outer| {
            heap.enter(|inner| {
                let mut kept = Gc::new(inner, 7);
                tenure::call!(inner, [kept], swap(&mut *outer));
                assert_eq!(*kept, 7);
            });
        });
    });
    assert!(String::from_utf8_lossy(&output.unwrap().stderr).contains("two mutators were swapped"));
}

#[test]
fn what_cannot_be_put_off_is_refused_and_the_heap_stays_usable() {
    let heap = Heap::default();
    heap.enter(|m| {
        let root = m.root(Gc::new(m, 7));
        assert!(panic_message(|| heap.enter(Mutator::histogram)).contains("nested `enter`"));
        let other = || heap.enter(|inner| inner.blocking(|| Heap::default().enter(|_| ())));
        assert!(panic_message(other).contains("not this one"));
        after_each_move(m, |m| assert_eq!(*root.get(m), 7));
    });
    assert!(heap.stats().collections() > 0);
}

#[test]
fn jobs_that_rayon_runs_while_another_waits_can_enter() {
    let (heap, pool) =
        (heap_with("-Xmn256k"), rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap());
    let job = |number: usize| {
        heap.enter(|m| {
            let bare = Gc::new(m, number);
            // As waiting in a `join` does, this runs another job on this thread.
            rayon::yield_now();
            thread::yield_now();
            litter(m);
            *bare
        })
    };
    assert_eq!(pool.install(|| (0..64).into_par_iter().with_max_len(1).map(job).sum::<usize>()), 63 * 32);
}
