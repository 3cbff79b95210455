//! Threads that are slow to reach a safepoint, and more threads than cores.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Barrier, mpsc};
use std::thread;
use std::time::Duration;

use tenure::{Gc, Heap, HeapConfig, Mutator};

use crate::fixtures::*;
use crate::load::{KIB, MIB, churn};

/// Runs `victim` while another thread is inside the heap. That has entered in this function, on the line returned.
fn beside_a_stuck_thread(heap: &Heap, victim: impl FnOnce(&mut Mutator)) -> u32 {
    let ((stuck, is_stuck), (release, is_released)) = (mpsc::channel(), mpsc::channel::<()>());
    let wait = move |m: &mut Mutator| {
        m.blocking(|| heap.enter(|_| ()));
        _ = (stuck.send(()), is_released.recv());
    };
    thread::scope(|scope| {
        let sleeper = scope.spawn(|| (heap.enter(wait), line!()).1);
        is_stuck.recv().unwrap();
        heap.enter(victim);
        drop(release);
        sleeper.join().unwrap()
    })
}

#[test]
fn a_stuck_thread_holds_the_others_once_while_there_is_room() {
    let heap = heap_with("-Xmx16m -XX:SafepointTimeoutDelay=2");
    beside_a_stuck_thread(&heap, |m| churn(m, 14 * MIB, KIB));
    assert_eq!((heap.stats().called_off_stops, heap.stats().collections()), (1, 0));
    heap.enter(|_| ());
    assert_eq!(heap.stats().collections(), 1, "the thread's arrival makes the collection due");
}

#[test]
fn a_stop_waits_longer_rather_than_run_out_of_memory() {
    let heap = heap_with("-Xmx8m -XX:SafepointTimeoutDelay=20");
    let (entered, has_entered) = mpsc::channel();
    thread::scope(|scope| {
        scope.spawn(|| heap.enter(|_| (entered.send(()), thread::sleep(Duration::from_millis(300)))));
        has_entered.recv().unwrap();
        heap.enter(|m| churn(m, 64 * MIB, 16 * KIB));
    });
}

#[test]
fn a_stop_that_is_called_off_counts_as_a_pause_and_says_where_the_thread_entered() {
    let log = tempfile::NamedTempFile::new().unwrap();
    let config = HeapConfig::builder().flags("-Xmn256k -XX:SafepointTimeoutDelay=5");
    let heap = Heap::new(config.log(format!("gc:file={}", log.path().display())).build().unwrap()).unwrap();
    let line = beside_a_stuck_thread(&heap, |m| churn(m, MIB, KIB));
    let stats = heap.stats();
    assert!(stats.called_off_time >= Duration::from_millis(5));
    assert_eq!((stats.pauses.count(), stats.pauses.total()), (1, stats.called_off_time));
    let text = std::fs::read_to_string(log.path()).unwrap();
    assert!(text.contains(&format!("entered at {}:{line}:", file!())), "{text}");
}

#[test]
fn an_explicit_collection_catches_a_thread_whose_safepoints_are_far_apart() {
    let (heap, is_done, start) =
        (heap_with("-XX:SafepointTimeoutDelay=1"), AtomicBool::new(false), Barrier::new(2));
    let plod = |m: &mut Mutator| {
        start.wait();
        while !is_done.load(SeqCst) {
            thread::sleep(Duration::from_millis(15));
            m.safepoint();
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| heap.enter(plod));
        start.wait();
        (0..3).for_each(|_| heap.enter(Mutator::collect_full));
        is_done.store(true, SeqCst);
    });
    assert_eq!(heap.stats().full_collections, 3);
}

#[test]
fn a_hundred_threads_all_get_their_turn() {
    let (heap, start) = (heap_with("-Xmn256k"), Barrier::new(100));
    let work = |number: usize| {
        start.wait();
        heap.enter(|m| {
            let kept = m.root(Gc::new(m, number));
            churn(m, 256 * KIB, KIB);
            assert_eq!(*kept.get(m), number);
        });
    };
    thread::scope(|scope| (0..100).for_each(|number| _ = scope.spawn(move || work(number))));
    assert!(heap.stats().collections() > 10);
}
