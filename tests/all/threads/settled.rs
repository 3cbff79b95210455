//! Young collections skip the roots that have not changed, and the threads that have not entered.

#![forbid(unsafe_code)]

use std::cell::RefCell;
use std::sync::mpsc;
use std::thread;

use tenure::{Gc, GcAtomic, GcCell, GcMutex, GcVec, Heap, Isolate, Mutator, Root, call, collects};

use super::probe::Probe;
use crate::fixtures::*;
use crate::load::{EAGER, KIB, churn, finish_cycles};

#[test]
fn an_unchanged_root_is_not_scanned_again_however_often_it_is_read() {
    heap_with("").enter(|m| {
        let probe = Probe::default();
        let value = |m| (Gc::new(m, 1), probe.clone());
        let mut roots: Vec<_> = (0..500).map(|_| m.root(value(m))).collect();
        let globals: Vec<_> = (0..500).map(|_| m.global(value(m))).collect();
        let locked = m.global(GcMutex::new(vec![value(m)]));
        make_old(m);
        m.collect_minor();

        let sum: i32 = roots.iter().zip(&globals).map(|(a, b)| *a.borrow(m).0 + *b.borrow(m).0).sum();
        assert_eq!((sum, locked.borrow(m).lock(m).len()), (1000, 1));
        let _beside = m.root(Gc::new(m, 2));
        drop(roots.swap_remove(7));
        assert_eq!(probe.visits_in_a_pause(m), 0);

        roots[99].borrow_mut(m).0 = Gc::new(m, 3);
        locked.borrow(m).lock(m)[0].0 = Gc::new(m, 4);
        assert_eq!(probe.visits_in_a_pause(m), 2);
    });
}

#[test]
fn every_way_to_change_a_settled_root_is_seen() {
    in_each_heap(|m| {
        let old = |m| Gc::new(m, 0_usize);
        let (mut plain, cell, vector) =
            (m.root(old(m)), m.root(GcCell::new(old(m))), m.root(GcVec::<Gc<usize>>::new()));
        let (cells, atomic) = (m.root(vec![GcCell::new(old(m)); 300]), m.global(GcAtomic::new(old(m))));
        let mut reused = Some(m.root(old(m)));
        for round in 1..4 {
            make_old(m);
            m.collect_minor();
            let young = || Gc::new(m, round);
            plain.set(m, young());
            cell.borrow(m).set(m, young());
            vector.borrow(m).extend(m, std::iter::repeat_with(young).take(10 * round));
            cells.borrow(m)[299].set(m, young());
            atomic.borrow(m).store(m, young());
            drop(reused.take());
            reused = Some(m.root(young()));
            after_each_move(m, |m| {
                let last = vector.borrow(m).last().unwrap();
                let found = [
                    plain.get(m),
                    cell.borrow(m).get(),
                    cells.borrow(m)[299].get(),
                    atomic.borrow(m).load(),
                    last,
                ];
                assert!(found.iter().chain([&reused.as_ref().unwrap().get(m)]).all(|found| **found == round));
            });
        }
    });
}

#[test]
fn a_settled_state_of_an_isolate_can_be_changed() {
    let mut isolate = Isolate::new("".parse().unwrap(), |m| m.root(Gc::new(m, 1))).unwrap();
    isolate.enter(|m, state| {
        make_old(m);
        state.set(m, Gc::new(m, 2));
        after_each_move(m, |m| assert_eq!(*state.get(m), 2));
    });
}

#[test]
fn what_settled_roots_own_is_counted_until_they_let_go() {
    heap_with("").enter(|m| {
        let mut buffers = [(); 2].map(|()| Some(m.root(vec![0_u8; 100 * KIB])));
        for left in [2, 2, 1, 0] {
            buffers[left..].fill_with(|| None);
            m.collect_minor();
            assert_eq!(m.stats().off_heap, left * 100 * KIB);
        }
    });
}

#[test]
fn free_slots_among_settled_roots_are_used_again() {
    heap_with("-Xss16k").enter(|m| {
        // Each is pushed after the others have settled, and the stack has room for six chunks.
        let push = |number| {
            m.collect_minor();
            m.root(number)
        };
        assert_eq!((0..300).map(push).collect::<Vec<_>>().len(), 300);
    });
}

/// Runs `meanwhile` while another thread is outside the heap, in the middle of a call. That has a root and a frame,
/// each with a probe and an old object, and checks them afterwards.
fn beside_a_sleeper(heap: &Heap, probe: &Probe, meanwhile: impl FnOnce(&mut Mutator)) {
    #[collects]
    fn sleep<'gc>(m: &'gc mut Mutator, wait: &mut dyn FnMut()) {
        m.blocking(wait);
    }

    let ((sleeping, is_sleeping), (wake, is_woken)) = (mpsc::channel(), mpsc::channel::<()>());
    let sleeper = move |m: &mut Mutator| {
        let wait = &mut || _ = (sleeping.send(()), is_woken.recv());
        let root = m.root((Gc::from_str(m, "rooted"), probe.clone()));
        let mut local = (Gc::from_str(m, "local"), probe.clone());
        call!(m, [local], sleep(wait));
        assert_eq!((&*local.0, &*root.borrow(m).0), ("local", "rooted"));
    };
    thread::scope(|scope| {
        scope.spawn(|| heap.enter(sleeper));
        is_sleeping.recv().unwrap();
        let _wakes_it = wake;
        heap.enter(|m| {
            // Garbage to go beside its objects, which makes their region worth compacting.
            let _neighbours = m.root(Gc::from_fn(m, 500, |_| Gc::from_str(m, "neighbour")));
            make_old(m);
            m.collect_minor();
        });
        heap.enter(meanwhile);
    });
}

#[test]
fn a_sleeping_thread_costs_a_young_collection_nothing() {
    let probe = Probe::default();
    beside_a_sleeper(&heap_with(""), &probe, |m| assert_eq!(probe.visits_in_a_pause(m), 0));
}

#[test]
fn the_roots_of_a_sleeping_thread_are_marked_and_moved_with_the_old_generation() {
    let eager = EAGER.map(|flags| format!("{flags} -XX:+ScavengeALot -XX:G1HeapWastePercent=0"));
    for flags in ["-XX:+FullGCALot", &eager[0].replace("-XX:G1HeapWastePercent=0", ""), &eager[1]] {
        beside_a_sleeper(&heap_with(flags), &Probe::default(), |m| {
            churn(m, 20 * KIB, 64);
            finish_cycles(m);
            churn(m, 20 * KIB, 64);
        });
    }
}

#[test]
fn a_thread_local_destructor_can_change_a_root_that_has_settled() {
    struct Last(Heap, Root<Gc<'static, usize>>, mpsc::Sender<usize>);

    impl Drop for Last {
        fn drop(&mut self) {
            self.0.enter(|m| {
                self.1.set(m, Gc::new(m, 2));
                m.collect_minor();
                litter(m);
                self.2.send(*self.1.get(m)).unwrap();
            });
        }
    }

    thread_local!(static LAST: RefCell<Option<Last>> = const { RefCell::new(None) });
    let (heap, (sender, found)) = (heap_with(""), mpsc::channel());
    thread::spawn(move || {
        // Made before the library's own, so that it is destroyed after them.
        LAST.set(None);
        let root = heap.enter(|m| m.root(Gc::new(m, 1_usize)));
        thread::scope(|scope| _ = scope.spawn(|| heap.enter(make_old)));
        LAST.set(Some(Last(heap, root, sender)));
    });
    assert_eq!(found.recv(), Ok(2));
}

#[test]
fn a_thread_local_destructor_can_change_a_root_from_an_enter_inside_blocking() {
    struct Last(Heap, mpsc::Sender<usize>);

    impl Drop for Last {
        fn drop(&mut self) {
            self.0.enter(|m| {
                let mut root = m.root(Gc::new(m, 1_usize));
                m.blocking(|| {
                    self.0.enter(|m| {
                        make_old(m);
                        root.set(m, Gc::new(m, 2));
                        m.collect_minor();
                        litter(m);
                        self.1.send(*root.get(m)).unwrap();
                    });
                });
            });
        }
    }

    thread_local!(static LAST: RefCell<Option<Last>> = const { RefCell::new(None) });
    // The verifier would have every thread take part.
    let (heap, (sender, found)) = (heap_with("-XX:-VerifyBeforeGC -XX:-VerifyAfterGC"), mpsc::channel());
    thread::spawn(move || {
        LAST.set(Some(Last(heap.clone(), sender)));
        heap.enter(|_| ());
    });
    assert_eq!(found.recv(), Ok(2));
}
