//! The primitives that the thread protocols use, in one place so that a model checker can swap them.

pub(crate) use std::sync::Arc;
pub(crate) use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crossbeam_utils::Backoff;
pub(crate) use parking_lot::{Condvar, Mutex};

/// Waits for `done` without sleeping, for at most `patience`. Most pauses are shorter than a sleep.
pub(crate) fn spin_until(patience: Duration, mut done: impl FnMut() -> bool) -> bool {
    let backoff = Backoff::new();
    let mut deadline = None;
    while !done() {
        backoff.snooze();
        if backoff.is_completed() {
            let now = Instant::now();
            if now >= *deadline.get_or_insert(now + patience) {
                return false;
            }
        }
    }
    true
}

/// Aborts the process if it is dropped, which only a panic does: nobody may see a half-moved heap.
pub(crate) struct AbortOnPanic;

impl AbortOnPanic {
    pub fn disarm(self) {
        std::mem::forget(self);
    }
}

impl Drop for AbortOnPanic {
    fn drop(&mut self) {
        eprintln!("tenure: panic during a collection; the heap cannot be used any more");
        std::process::abort();
    }
}
