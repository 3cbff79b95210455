//! Cells and collections behind locks.

#![forbid(unsafe_code)]

use std::collections::HashMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Barrier;
use std::thread;
use std::time::Duration;

use tenure::{
    Gc, GcCell, GcMap, GcMutex, GcRwLock, GcSet, GcVec, InternSet, Lockable, Share, Trace, WeakMap,
};

use super::probe::Probe;
use super::{THREADS, on_each_thread};
use crate::fixtures::*;

type Name<'gc> = Gc<'gc, str>;

#[derive(Trace, Lockable, Default)]
struct Ledger<'gc> {
    by_name: GcMap<'gc, Name<'gc>, GcVec<'gc, Gc<'gc, usize>>>,
    latest: Option<(GcCell<Option<Name<'gc>>>, GcSet<'gc, usize>)>,
}

#[derive(Trace, Share, Default)]
struct Registry<'gc> {
    ledger: GcMutex<Ledger<'gc>>,
    names: GcRwLock<InternSet<'gc>>,
    lengths: GcRwLock<WeakMap<'gc, str, usize>>,
    log: GcRwLock<GcVec<'gc, Name<'gc>>>,
    seen: GcRwLock<GcSet<'gc, Name<'gc>>>,
    counts: GcRwLock<GcMap<'gc, Name<'gc>, usize>>,
}

#[test]
fn every_kind_of_collection_is_shared_behind_a_lock() {
    const ROUNDS: usize = 30;
    const NAMES: [&str; 3] = ["a", "bb", "ccc"];
    with_each_heap(|heap| {
        let registry = heap.enter(|m| m.global(Gc::new(m, Registry::default())));
        on_each_thread(&heap, |m, _| {
            for round in 0..ROUNDS {
                let (shared, text) = (Gc::as_ref(registry.get(m)), NAMES[round % 3]);
                let known = shared.names.read(m).get(text);
                let name = known.unwrap_or_else(|| shared.names.write(m).intern(m, text));
                shared.ledger.lock(m).by_name.entry(m, name).or_default().push(m, Gc::new(m, round));
                shared.ledger.lock(m).latest.get_or_insert_default().0.set(m, Some(name));
                shared.lengths.write(m).insert(m, name, text.len());
                shared.log.write(m).push(m, name);
                shared.seen.write(m).insert(m, name);
                *shared.counts.write(m).entry(m, name).or_insert(0) += 1;
                assert_eq!(shared.lengths.read(m).get(name).as_deref(), Some(&text.len()));
                assert!(shared.seen.read(m).contains(text) && shared.counts.read(m).contains_key(text));
                if round % 8 == 0 { m.collect_minor() } else { m.safepoint() }
            }
        });
        heap.enter(|m| {
            move_everything(m);
            let shared = Gc::as_ref(registry.get(m));
            assert_eq!((shared.log.read(m).len(), shared.names.read(m).iter().len()), (THREADS * ROUNDS, 3));
            assert!(shared.counts.read(m).values().all(|&count| count == THREADS * ROUNDS / 3));
            let ledger = shared.ledger.lock(m);
            let sum: usize = ledger.by_name.borrow().values().flatten().map(|round| *round).sum();
            assert_eq!(sum, THREADS * (0..ROUNDS).sum::<usize>());
            assert_eq!(&*ledger.latest.as_ref().unwrap().0.get().unwrap(), "ccc");
        });
    });
}

#[test]
fn readers_hold_the_lock_together_and_keep_a_writer_out() {
    let (heap, together) = (heap_with(""), Barrier::new(THREADS));
    let map = heap.enter(|m| m.global(GcRwLock::new(GcMap::from_iter(m, [(1, 2)]))));
    on_each_thread(&heap, |m, _| {
        let entries = map.borrow(m).read(m);
        together.wait();
        assert!(entries.get(&1) == Some(&2) && map.borrow(m).try_write(m).is_none());
    });
    heap.enter(|m| {
        let _writing = map.borrow(m).write(m);
        assert!(map.borrow(m).try_read(m).is_none());
    });
}

#[test]
fn only_writing_through_a_guard_has_the_value_scanned_again() {
    heap_with("").enter(|m| {
        let probe = Probe::default();
        let map = || HashMap::from([(1, probe.clone())]);
        let locks = m.root((Gc::new(m, GcMutex::new(map())), Gc::new(m, GcRwLock::new(map()))));
        make_old(m);

        let (mutex, rw_lock) = locks.get(m);
        assert_eq!(mutex.lock(m).len() + rw_lock.read(m).len(), 2);
        assert_eq!(rw_lock.write(m).len(), 1);
        assert_eq!(probe.visits_in_a_pause(m), 0);

        let (mutex, rw_lock) = locks.get(m);
        mutex.lock(m).remove(&2);
        rw_lock.write(m).remove(&2);
        assert_eq!(probe.visits_in_a_pause(m), 2);
    });
}

#[test]
fn a_forgotten_write_guard_hides_no_store() {
    in_each_heap(|m| {
        let mut lock = m.root(Box::new(GcRwLock::new(None::<Name>)));
        make_old(m);
        let mut guard = lock.borrow(m).write(m);
        *guard = Some(Gc::from_str(m, "young"));
        std::mem::forget(guard);
        after_each_move(m, |m| assert_eq!(&*lock.borrow_mut(m).get_mut().unwrap(), "young"));
    });
}

#[test]
fn waiting_for_a_lock_that_the_thread_holds_panics() {
    let heap = heap_with("");
    on_each_thread(&heap, |m, thread| {
        let (mutex, rw_lock, others) = (GcMutex::new(0), GcRwLock::new(0), [0; 40].map(GcMutex::new));
        let _held = (mutex.lock(m), (thread % 4 == 1).then(|| rw_lock.read(m)));
        let _written = (thread % 4 > 1).then(|| rw_lock.try_write(m));
        // Neither many guards nor their order makes it lose track.
        drop(others.each_ref().map(|other| other.lock(m)));
        let again = || {
            heap.enter(|m| match thread % 4 {
                0 => drop(mutex.lock(m)),
                1 | 2 => drop(rw_lock.write(m)),
                _ => drop(rw_lock.read(m)),
            });
        };
        let panic = catch_unwind(AssertUnwindSafe(again)).unwrap_err();
        assert!(panic.downcast_ref::<&str>().unwrap().contains("this thread already holds"));
    });
}

#[test]
fn a_reader_reads_again_past_a_writer_that_waits_for_it() {
    let (heap, lock) = (heap_with(""), GcRwLock::new(1));
    thread::scope(|scope| {
        heap.enter(|m| {
            let first = lock.read(m);
            scope.spawn(|| heap.enter(|m| *lock.write(m) = 2));
            while lock.try_read(m).is_some() {
                thread::yield_now();
            }
            assert_eq!((*first, *lock.read(m)), (1, 1));
        });
    });
}

#[test]
fn a_lock_in_the_place_of_one_whose_guard_was_forgotten_is_waited_for() {
    let (heap, mut lock, is_locked) = (heap_with(""), GcMutex::new(1), Barrier::new(2));
    heap.enter(|m| std::mem::forget(lock.lock(m)));
    lock = GcMutex::new(2);
    thread::scope(|scope| {
        scope.spawn(|| {
            heap.enter(|m| {
                let _guard = lock.lock(m);
                is_locked.wait();
                thread::sleep(Duration::from_millis(10));
            });
        });
        is_locked.wait();
        heap.enter(|m| assert_eq!(*lock.lock(m), 2));
    });
}
