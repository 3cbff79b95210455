//! The old generation's collectors. After one marker, a region is swept, slid or evacuated.

mod cycle;
mod evacuation;
mod full;
mod mark;
mod relabel;
mod slide;
mod sweep;

pub(super) use cycle::Cycle;
pub(crate) use cycle::{CyclePhase, CycleStep, SWEEP_WORK, Slice};
pub(super) use evacuation::Incoming;
pub(crate) use evacuation::Sparseness;
pub(crate) use full::{Compaction, FullOrders, FullResult};
pub(super) use mark::Marker;
pub(super) use slide::Relocator;
pub(super) use sweep::doom_unmarked;

/// What a marking found alive, in bytes.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Census {
    pub live: usize,
    /// What that owns off-heap.
    pub owned: usize,
    /// The part of `live` that is ephemerons whose keys have died.
    pub cleared_ephemerons: usize,
}
