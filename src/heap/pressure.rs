//! Memory that objects own outside the heap. It makes collections due, and never causes a failure.

use super::Shared;
use crate::collect::YoungResult;
use crate::sync::AtomicUsize;
use crate::sync::Ordering::Relaxed;

/// No estimate goes above this, so that their sum cannot overflow whatever is hinted.
const MOST: usize = usize::MAX / 4;

/// Estimates, in bytes.
#[derive(Default)]
pub(crate) struct Pressure {
    /// Charged since the last collection.
    fresh: AtomicUsize,
    /// What that found the young survivors and the roots to own.
    measured: AtomicUsize,
    old: AtomicUsize,
}

/// Returns the new total.
fn change(counter: &AtomicUsize, bytes: isize) -> usize {
    let add = |total: usize| total.saturating_add_signed(bytes).min(MOST);
    add(counter.fetch_update(Relaxed, Relaxed, |total| Some(add(total))).unwrap_or_default())
}

impl Pressure {
    pub fn fresh(&self) -> usize {
        self.fresh.load(Relaxed)
    }

    pub fn old(&self) -> usize {
        self.old.load(Relaxed)
    }

    pub fn total(&self) -> usize {
        self.fresh() + self.measured.load(Relaxed) + self.old()
    }

    pub(super) fn after_young(&self, result: &YoungResult) {
        change(&self.old, result.promoted_owned.min(MOST) as isize);
        self.measured.store(result.kept_owned.saturating_add(result.roots_owned).min(MOST), Relaxed);
        self.fresh.store(0, Relaxed);
    }

    /// Every live old object has been measured.
    pub(super) fn after_marking(&self, owned: usize) {
        self.old.store(owned.min(MOST), Relaxed);
    }
}

impl Shared {
    /// Young objects, or old ones, own `bytes` more off-heap.
    pub fn charge(&self, is_old: bool, bytes: isize) {
        let (counter, limit) = match is_old {
            true => (&self.pressure.old, &self.limits.old_off_heap),
            false => (&self.pressure.fresh, &self.limits.fresh_off_heap),
        };
        if change(counter, bytes) > limit.get() && bytes > 0 {
            self.request_collection();
        }
    }
}
