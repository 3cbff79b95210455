//! How much of a young space is handed out. Its capacity is a number, whatever regions hold the bytes.

use crossbeam_utils::CachePadded;

use crate::os::WORD;
use crate::sync::Ordering::Relaxed;
use crate::sync::checked::AtomicUsize;

/// These numbers publish nothing, hence relaxed. They are whole words, so what is handed out is too.
#[derive(Default)]
pub struct Budget {
    used: CachePadded<AtomicUsize>,
    capacity: AtomicUsize,
    /// Only Eden has overflow between its capacity and this.
    limit: AtomicUsize,
}

impl Budget {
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
        self.capacity.store(capacity / WORD * WORD, Relaxed);
        self.set_limit(limit);
    }

    pub fn set_limit(&self, limit: usize) {
        self.limit.store(limit / WORD * WORD, Relaxed);
    }

    /// The world is stopped.
    pub fn set_used(&self, used: usize) {
        self.used.store(used, Relaxed);
    }

    /// Takes between `least` and `wanted` bytes, and returns their number. It goes past the capacity only
    /// if `least` does.
    #[inline]
    pub fn take(&self, least: usize, wanted: usize) -> Option<usize> {
        let bounds = [self.capacity().min(self.limit()), self.limit()];
        let mut bytes = 0;
        let advance = |used: usize| {
            let bound = bounds.into_iter().find(|&bound| used.saturating_add(least) <= bound)?;
            // A collection is due from there on, and would waste most of a whole buffer. So buffers start small
            // again, and grow with the overflow.
            let gradual =
                least.saturating_add((self.capacity() / 64).max(used.saturating_sub(self.capacity())));
            bytes = wanted.min(bound - used).min(if bound == bounds[0] {
                usize::MAX
            } else {
                gradual / WORD * WORD
            });
            Some(used + bytes)
        };
        self.used.fetch_update(Relaxed, Relaxed, advance).ok().map(|_| bytes)
    }

    pub fn give_back(&self, bytes: usize) {
        if bytes > 0 {
            self.used.fetch_sub(bytes, Relaxed);
        }
    }
}
