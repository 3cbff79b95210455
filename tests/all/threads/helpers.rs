//! The threads that the library starts.

#![cfg(all(target_os = "linux", not(tenure_asan)))]
#![forbid(unsafe_code)]

use std::time::{Duration, Instant};
use std::{fs, thread};

use tenure::{Gc, Heap};

use crate::fixtures::*;
use crate::process::alone;

pub const PARALLEL: &str = "-XX:+UseParallelGC -XX:ParallelGCThreads=4";

pub fn threads() -> usize {
    fs::read_dir("/proc/self/task").unwrap().count()
}

/// Collects with helpers, and checks the result.
pub fn exercise(heap: &Heap) {
    heap.enter(|m| {
        let numbers = m.root(Gc::from_fn(m, 5000, |number| Gc::new(m, number)));
        after_each_move(m, |m| assert!(numbers.get(m).iter().map(|number| **number).eq(0..5000)));
    });
}

#[test]
fn heaps_share_their_helpers_which_end_when_idle() {
    alone("true", || {
        let (before, heaps) = (threads(), [(); 8].map(|()| heap_with(PARALLEL)));
        heaps.iter().for_each(exercise);
        assert!((1..=4).contains(&(threads() - before)), "three helpers, and perhaps one for pages");
        let deadline = Instant::now() + Duration::from_secs(30);
        while threads() > before {
            assert!(Instant::now() < deadline);
            thread::sleep(Duration::from_millis(20));
        }
        exercise(&heaps[0]);
    });
}

#[test]
fn a_heap_works_alone_if_no_thread_can_be_started() {
    // No address space is large enough for such a stack.
    let stack: u64 = if usize::BITS > 32 { 1 << 50 } else { 4095 << 20 };
    alone(&format!("export RUST_MIN_STACK={stack} RUST_TEST_THREADS=1"), || {
        let before = threads();
        exercise(&heap_with(PARALLEL));
        assert_eq!(threads(), before);
    });
}
