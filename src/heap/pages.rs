//! How much free memory stays resident after a pause. Page faults are dear, so it keeps what the program
//! has lately been using up, and no more.

use std::time::Duration;

use crate::policy::Plan;
use crate::space::{OldUsage, REGION, Residency};

/// Growth counts half as much after this long. Faulting a byte in again takes well under a nanosecond, so
/// memory that was not wanted for this long costs a negligible share of the time to get back.
const HALF_LIFE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct PageKeeper {
    /// The regions that recent collections found young, in bytes. A program that overflowed Eden lately will
    /// likely do so again.
    young_peak: usize,
    /// Bytes that the old generation has grown by, the recent ones counting most.
    growth: f64,
}

impl PageKeeper {
    /// A collection has found `young` bytes of regions, and the old generation has grown by `growth`, in
    /// `elapsed` since the one before.
    pub fn observe(&mut self, young: usize, growth: usize, elapsed: Duration) {
        self.young_peak = young.max(self.young_peak - self.young_peak / 4);
        self.growth = self.growth * 0.5_f64.powf(elapsed.div_duration_f64(HALF_LIFE)) + growth as f64;
    }

    pub fn residency(&self, plan: Plan, old: OldUsage, max_size: usize) -> Residency {
        let young = plan.eden + 2 * plan.survivor + 2 * REGION;
        let headroom = plan.old_capacity.saturating_sub(old.footprint).min((2.0 * self.growth) as usize);
        // The unused ends of large objects' runs count as resident, but are not.
        let untouched = old.spanned - old.footprint;
        let overflow = self.young_peak.saturating_sub(young);
        let planned = plan.heap.saturating_add(untouched);
        Residency {
            planned,
            wanted: (old.spanned + headroom).saturating_add(young + overflow),
            most: max_size.saturating_add(untouched + overflow),
        }
    }
}
