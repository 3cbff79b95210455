//! How long a stop waits for a thread, and whether to try again while one is late.
//!
//! A stop holds the other threads for the safepoint timeout and no longer, until Eden's overflow is so nearly
//! used up that they would run out of memory otherwise.

use std::sync::Arc;
use std::time::Duration;

use super::Shared;
use crate::world::{CalledOff, Patience};

/// When the alternative is running out of memory, one stop waits this many times the safepoint timeout.
const LONG_WAIT: u32 = 200;
/// An explicit collection leaves the others alone for twice as long after each failure, this many times over.
const MOST_DOUBLINGS: u32 = 4;

/// The stops that were called off since the last collection.
#[derive(Default)]
pub(super) struct BackOff {
    failures: u32,
    has_waited_long: bool,
    /// What Eden held at the last safepoint that looked, and the most that it has grown between two.
    used: usize,
    stride: usize,
    pub last: Option<CalledOff>,
}

impl BackOff {
    /// The threads that did not stop.
    pub fn stuck(&self) -> &[Arc<str>] {
        self.last.as_ref().map_or(&[], |called_off| &called_off.names)
    }
}

impl Shared {
    /// Whether a collection that is due should be tried. A late thread makes it due again when it arrives.
    pub(super) fn is_worth_stopping(&self) -> bool {
        !self.world.has_late_threads() || self.is_last_chance()
    }

    /// `is_explicit` is for a requester that will keep trying, and so can wait for the late threads first.
    pub(super) fn patience(&self, is_explicit: bool) -> Patience {
        let timeout = self.config.settings().safepoint_timeout;
        let doublings = self.back_off.lock().failures.min(MOST_DOUBLINGS);
        Patience {
            for_the_late: if is_explicit { timeout.saturating_mul(1 << doublings) } else { Duration::ZERO },
            for_the_stop: timeout.saturating_mul(if self.is_last_chance() { LONG_WAIT } else { 1 }),
        }
    }

    pub(super) fn note_called_off(&self, called_off: CalledOff, waited: Duration) {
        let back_off = &mut *self.back_off.lock();
        back_off.failures = back_off.failures.saturating_add(1);
        back_off.has_waited_long |= waited > self.config.settings().safepoint_timeout;
        back_off.last = Some(called_off);
    }

    /// Whether Eden could reach its limit before the threads' next safepoints, and no long wait has failed yet.
    fn is_last_chance(&self) -> bool {
        let (eden, allowance) = (&self.spaces.eden.budget, self.config.settings().overflow_allowance);
        let (used, threads) = (eden.used(), self.world.active_threads());
        let back_off = &mut *self.back_off.lock();
        back_off.stride = back_off.stride.max(used.saturating_sub(back_off.used.max(eden.capacity())));
        back_off.used = used;
        // Each thread may allocate a stride more before it stops. The rest is for a stride that is longer than any
        // so far.
        let reserve = back_off.stride.saturating_mul(threads + 1).saturating_add(allowance / 32);
        !back_off.has_waited_long && eden.limit().saturating_sub(used) <= reserve.min(allowance / 2)
    }
}
