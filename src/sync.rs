//! The primitives that the thread protocols use, in one place so that a model checker can swap them.

#[cfg(not(all(loom, test)))]
pub(crate) use self::native::*;
#[cfg(all(loom, test))]
pub(crate) use crate::loom_tests::primitives::*;

/// Atomics for [`Bits`](crate::os::Bits): a plain one, and one of the [`checked`].
#[cfg(target_pointer_width = "64")]
pub(crate) type AtomicBits = AtomicPtr<u8>;
#[cfg(target_pointer_width = "64")]
pub(crate) type CheckedBits = checked::AtomicPtr<u8>;
#[cfg(target_pointer_width = "32")]
pub(crate) use self::{AtomicU64 as AtomicBits, AtomicU64 as CheckedBits};

#[cfg(not(all(loom, test)))]
mod native {
    pub(crate) use std::sync::Arc;
    #[cfg(target_pointer_width = "64")]
    pub(crate) use std::sync::atomic::AtomicPtr;
    pub(crate) use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize, Ordering};
    pub(crate) use std::thread_local;
    use std::time::Duration;

    pub(crate) use crossbeam_deque::Injector;
    pub(crate) use crossbeam_utils::Backoff;
    pub(crate) use parking_lot::{Condvar, Mutex};

    use crate::os::Instant;

    /// A static that is made on first use. The checker makes it anew for each run.
    macro_rules! process_wide {
        ($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr;) => {
            $(#[$attribute])*
            $visibility static $name: std::sync::LazyLock<$type> = std::sync::LazyLock::new(|| $value);
        };
    }

    pub(crate) use process_wide;

    /// The checker must see the same run each time, so it does without the collections that timers ask for.
    pub(crate) const TIME_PASSES: bool = true;

    /// The checker follows every access to these. The atomics above may lie in the heap's own memory,
    /// so it follows only those that a test names.
    pub(crate) mod checked {
        pub(crate) use std::cell::Cell;
        #[cfg(target_pointer_width = "64")]
        pub(crate) use std::sync::atomic::AtomicPtr;
        pub(crate) use std::sync::atomic::{AtomicU8, AtomicUsize};
        pub(crate) use std::thread;
    }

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
