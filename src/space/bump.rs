//! A young space: threads carve buffers off its top without a lock.

use crossbeam_utils::CachePadded;

use crate::sync::Ordering::Relaxed;
use crate::sync::checked::AtomicUsize;

/// How much of a space is handed out. The buffers are disjoint and publish nothing, hence relaxed.
#[derive(Default)]
pub struct Bump {
    used: CachePadded<AtomicUsize>,
    capacity: AtomicUsize,
    /// At least the capacity. Only Eden has overflow between the two.
    limit: AtomicUsize,
}

impl Bump {
    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    pub fn capacity(&self) -> usize {
        self.capacity.load(Relaxed)
    }

    pub fn limit(&self) -> usize {
        self.limit.load(Relaxed)
    }

    /// The world is stopped.
    pub fn resize(&self, capacity: usize, limit: usize) {
        self.capacity.store(capacity, Relaxed);
        self.limit.store(limit, Relaxed);
    }

    /// The world is stopped.
    pub fn reset(&self) {
        self.used.store(0, Relaxed);
    }

    /// Takes between `least` and `wanted` bytes, and returns their offset and number. It goes past
    /// the capacity only if `least` does.
    #[inline]
    pub fn carve(&self, least: usize, wanted: usize) -> Option<(usize, usize)> {
        let bounds = [self.capacity(), self.limit()];
        let mut bytes = 0;
        let advance = |used: usize| {
            let bound = bounds.into_iter().find(|&bound| used + least <= bound)?;
            bytes = wanted.min(bound - used);
            Some(used + bytes)
        };
        let offset = self.used.fetch_update(Relaxed, Relaxed, advance).ok()?;
        Some((offset, bytes))
    }

    /// Takes back the untouched bytes from `start` to `end`, if nothing was carved after them.
    pub fn give_back(&self, start: usize, end: usize) {
        let _ = self.used.compare_exchange(end, start, Relaxed, Relaxed);
    }
}
