//! Memory that objects own outside the heap. It makes collections due, and never causes a failure.

use crate::collect::YoungResult;
use crate::sync::AtomicUsize;
use crate::sync::Ordering::Relaxed;

/// Estimates, in bytes.
#[derive(Default)]
pub(crate) struct Pressure {
    /// Charged since the last collection.
    fresh: AtomicUsize,
    /// What young objects own where tracing cannot see it.
    hinted: AtomicUsize,
    survivors: AtomicUsize,
    old: AtomicUsize,
}

/// Returns the new total.
fn change(counter: &AtomicUsize, bytes: isize) -> usize {
    let add = |total: usize| total.saturating_add_signed(bytes).min(usize::MAX / 4);
    add(counter.fetch_update(Relaxed, Relaxed, |total| Some(add(total))).unwrap_or_default())
}

impl Pressure {
    pub fn change_fresh(&self, bytes: isize) -> usize {
        change(&self.fresh, bytes)
    }

    pub fn change_old(&self, bytes: isize) -> usize {
        change(&self.old, bytes)
    }

    pub fn hint(&self, bytes: isize) {
        change(&self.hinted, bytes);
    }

    pub fn fresh(&self) -> usize {
        self.fresh.load(Relaxed)
    }

    pub fn old(&self) -> usize {
        self.old.load(Relaxed)
    }

    pub fn total(&self) -> usize {
        self.fresh() + self.survivors.load(Relaxed) + self.old()
    }

    pub(super) fn after_young(&self, result: &YoungResult) {
        // Hinted memory is freed by destructors, so presume that it went where their objects did.
        let hinted = self.hinted.load(Relaxed) as f64;
        let (promoted, kept) = (hinted * result.droppable_promoted, hinted * result.droppable_kept);
        self.hinted.store(kept as usize, Relaxed);
        self.change_old((result.promoted_owned as isize).saturating_add(promoted as isize));
        self.survivors.store(result.kept_owned, Relaxed);
        self.fresh.store(0, Relaxed);
    }

    /// Every live old object has been measured.
    pub(super) fn after_marking(&self, owned: usize) {
        self.old.store(owned, Relaxed);
    }

    /// No young object is left.
    pub(super) fn after_full(&self, owned: usize) {
        [&self.fresh, &self.hinted, &self.survivors].iter().for_each(|counter| counter.store(0, Relaxed));
        self.after_marking(owned);
    }
}
