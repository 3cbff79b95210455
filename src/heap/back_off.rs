//! How long a stop waits for a thread, and when one that was called off is tried again.

use std::sync::Arc;
use std::time::{Duration, Instant};

/// Past half the overflow allowance, a stop waits this many times the safepoint timeout.
const LONG_WAIT: u32 = 200;

/// The stops that were called off since the last collection.
#[derive(Default)]
pub(super) struct BackOff {
    failures: u32,
    retry_at: Option<Instant>,
    /// A thread that was only slow is long back by the time Eden holds this much.
    retry_when_used: usize,
    has_waited_long: bool,
    pub stuck: Vec<Arc<str>>,
}

impl BackOff {
    pub fn wait(&self, timeout: Duration, is_short_of_room: bool) -> Duration {
        timeout.saturating_mul(if is_short_of_room { LONG_WAIT } else { 1 << self.failures.min(4) })
    }

    /// Returns how long the others may now run undisturbed.
    pub fn called_off(
        &mut self,
        stuck: Vec<Arc<str>>,
        timeout: Duration,
        was_short_of_room: bool,
        eden_used: usize,
    ) -> Duration {
        let delay = self.wait(timeout, false);
        self.failures = self.failures.saturating_add(1);
        self.retry_at = Instant::now().checked_add(delay);
        // Never before 32 MiB more, which takes longer to allocate than most threads are late.
        self.retry_when_used = eden_used + eden_used.max(32 << 20);
        self.has_waited_long |= was_short_of_room;
        self.stuck = stuck;
        delay
    }

    pub fn may_retry(&self, is_short_of_room: bool, eden_used: usize) -> bool {
        (is_short_of_room && !self.has_waited_long)
            || eden_used >= self.retry_when_used
            || self.retry_at.is_none_or(|at| Instant::now() >= at)
    }
}
