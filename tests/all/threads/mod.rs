//! Many threads on one heap.

mod fork;
mod helpers;
mod locks;
mod nested;
mod parallel;
mod probe;
mod settled;
mod stalls;

use crate::fixtures::*;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Barrier, mpsc};
use std::{iter, thread};
use tenure::{Gc, GcAtomic, GcMutex, Heap, HeapConfig, Mutator, Share, Trace};

const THREADS: usize = 4;

fn on_each_thread(heap: &Heap, work: impl Fn(&mut Mutator, usize) + Sync) {
    let (start, work) = (&Barrier::new(THREADS), &work);
    thread::scope(|scope| {
        for index in 0..THREADS {
            scope.spawn(move || {
                start.wait();
                heap.enter(|m| work(m, index));
            });
        }
    });
}

/// Runs `work` while another thread collects again and again.
fn while_collecting(heap: &Heap, work: impl FnOnce() + Send) {
    thread::scope(|scope| {
        let worker = scope.spawn(work);
        while !worker.is_finished() {
            heap.enter(move_everything);
        }
    });
}

#[derive(Trace, Share)]
struct Node<'gc> {
    text: Gc<'gc, str>,
    value: usize,
    next: Option<Gc<'gc, Node<'gc>>>,
}

#[test]
fn nodes_published_by_racing_threads_are_whole_and_none_is_lost() {
    const EACH: usize = 100;
    with_each_heap(|heap| {
        let stack = heap.enter(|m| m.global(Gc::new(m, GcAtomic::new(None::<Gc<Node>>))));
        on_each_thread(&heap, |m, index| {
            for value in index * EACH..(index + 1) * EACH {
                let (top, text) = (stack.get(m), Gc::from_str(m, &value.to_string()));
                let mut next = top.load();
                while let Err(seen) =
                    top.compare_exchange(m, next, Some(Gc::new(m, Node { text, value, next })))
                {
                    next = seen;
                }
                assert!(next.is_none_or(|node| *node.text == node.value.to_string()));
                litter(m);
                m.safepoint();
            }
        });
        heap.enter(|m| {
            let nodes = iter::successors(stack.get(m).load(), |node| node.next);
            let mut values: Vec<usize> = nodes.map(|node| node.text.parse().unwrap()).collect();
            values.sort_unstable();
            assert!(values.into_iter().eq(0..THREADS * EACH));
        });
    });
}

#[test]
fn a_mutex_loses_no_update_while_every_thread_collects() {
    with_each_heap(|heap| {
        let counter = heap.enter(|m| m.global(Gc::new(m, GcMutex::new(Gc::new(m, 0_usize)))));
        on_each_thread(&heap, |m, _| {
            for round in 0..50 {
                let mut count = Gc::as_ref(counter.get(m)).lock(m);
                *count = Gc::new(m, **count + 1);
                drop(count);
                if round % 10 == 0 { m.collect_full() } else { m.collect_minor() }
            }
        });
        assert_eq!(heap.enter(|m| **counter.get(m).lock(m)), THREADS * 50);
    });
}

#[test]
fn a_thread_that_is_blocking_or_outside_delays_nobody_and_keeps_its_roots() {
    with_each_heap(|heap| {
        let collect_elsewhere = || thread::scope(|scope| _ = scope.spawn(|| heap.enter(move_everything)));
        let root = heap.enter(|m| m.root(Link::new(m, 7, None)));
        collect_elsewhere();
        heap.enter(|m| {
            root.get(m).next.set(m, Some(Link::new(m, 8, None)));
            m.blocking(collect_elsewhere);
            assert_eq!((root.get(m).value, root.get(m).next.get().unwrap().value), (7, 8));
        });
        assert_eq!(heap.stats().called_off_stops, 0);
    });
}

#[test]
fn a_panic_inside_blocking_returns_to_the_heap() {
    with_each_heap(|heap| {
        heap.enter(|m| {
            let root = m.root(Link::new(m, 7, None));
            assert_eq!(panic_message(|| m.blocking(|| panic!("outside"))), "outside");
            panic_message(|| heap_with("").enter(|_| {}));
            after_each_move(m, |m| assert_eq!(root.get(m).value, 7));
        });
    });
}

#[test]
fn a_store_by_a_thread_that_has_exited_is_seen() {
    with_each_heap(|heap| {
        let cell = heap.enter(|m| m.global(Gc::new(m, GcAtomic::new(Gc::new(m, 0_u8)))));
        heap.enter(move_everything);
        let (drops, writer) = (Drops::default(), (heap.clone(), cell.clone()));
        let counted = drops.counted();
        let write = move |m: &mut Mutator| {
            writer.1.get(m).store(m, Gc::new(m, 7));
            Gc::new(m, counted);
        };
        thread::spawn(move || writer.0.enter(write)).join().unwrap();
        heap.enter(|m| after_each_move(m, |m| assert_eq!((*cell.get(m).load(), drops.count()), (7, 1))));
    });
}

#[test]
fn threads_can_come_panic_and_go_during_collections() {
    with_each_heap(|heap| {
        let drops = Drops::default();
        while_collecting(&heap, || {
            for round in 0..20 {
                let visit = |m: &mut Mutator| {
                    let _root = m.root(Gc::new(m, drops.counted()));
                    m.safepoint();
                    assert!(round % 2 == 0, "odd");
                };
                let outcome = thread::scope(|scope| scope.spawn(|| heap.enter(visit)).join());
                assert_eq!(outcome.is_ok(), round % 2 == 0);
            }
        });
        heap.enter(Mutator::collect_full);
        assert_eq!(drops.count(), 20);
    });
}

#[test]
fn handles_can_be_dropped_outside_the_heap_during_collections() {
    with_each_heap(|heap| {
        let drops = Drops::default();
        while_collecting(&heap, || {
            for _ in 0..10 {
                let owner = |m: &Mutator| {
                    let pointers = vec![Gc::new(m, drops.counted()); 50];
                    (m.root(pointers.clone()), m.global(pointers))
                };
                let handles = heap.enter(|m| (0..20).map(|_| owner(m)).collect::<Vec<_>>());
                thread::yield_now();
                drop(handles);
            }
        });
        heap.enter(Mutator::collect_full);
        assert_eq!(drops.count(), 200);
    });
}

#[test]
fn a_stop_that_is_called_off_names_the_stuck_thread_and_is_retried() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let config = HeapConfig::builder().flags("-Xmn256k -XX:SafepointTimeoutDelay=5");
    let config = config.log(format!("gc:file={}", log.path().display()));
    let heap = Heap::new(config.build().unwrap()).unwrap();
    let ((stuck, is_stuck), (release, is_released)) = (mpsc::channel(), mpsc::channel());
    thread::scope(|scope| {
        let heap = &heap;
        let sleeper = thread::Builder::new().name("sleeper".into());
        let sleeper = sleeper.spawn_scoped(scope, move || {
            heap.enter(|m| {
                let bare = Link::new(m, 7, None);
                stuck.send(()).unwrap();
                is_released.recv().unwrap_or(());
                assert_eq!(bare.value, 7);
            })
        });
        sleeper.unwrap();
        is_stuck.recv().unwrap();
        heap.enter(|m| {
            while heap.stats().called_off_stops == 0 {
                litter(m);
                m.safepoint();
            }
            assert_eq!(heap.stats().collections(), 0);
            assert!(std::fs::read_to_string(log.path()).unwrap().contains("sleeper"));
            drop(release);
            while heap.stats().collections() == 0 {
                m.blocking(thread::yield_now);
                Link::new(m, 0, None);
                m.safepoint();
            }
        });
    });
}

#[test]
fn an_explicit_collection_outwaits_a_stuck_thread() {
    let (heap, is_collected) = (heap_with("-XX:SafepointTimeoutDelay=1"), AtomicBool::new(false));
    let collect = |m: &mut Mutator| {
        m.collect_full();
        is_collected.store(true, SeqCst);
    };
    thread::scope(|scope| {
        heap.enter(|_| {
            scope.spawn(|| heap.enter(collect));
            while heap.stats().called_off_stops < 2 {
                thread::yield_now();
            }
            assert!(!is_collected.load(SeqCst));
        });
    });
    assert_eq!(heap.stats().full_collections, 1);
}
