//! The write barrier's first test, which most stores go no further than.
//!
//! A program that waits for cache misses runs ahead by a fixed number of instructions, so each one in the
//! barrier costs it. This table has one level, where the table of regions has two. Regions that are a multiple
//! of 4 GiB apart share an entry, which only sends some stores on to the exact test for nothing.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use super::{REGION, State};
use crate::os::Address;

/// So many that the low half of an address is the index, with no mask.
const ENTRIES: usize = 1 << (32 - REGION.ilog2());

/// How many of an entry's regions are watched. A region is counted before any thread has a pointer that
/// it matters for, and handing over the pointer orders the rest, so these are relaxed.
static WATCHED: [AtomicU32; ENTRIES] = [const { AtomicU32::new(0) }; ENTRIES];

#[inline(always)]
fn entry(inside: Address) -> &'static AtomicU32 {
    &WATCHED[inside.get() / REGION % ENTRIES]
}

/// The region at `start` goes from one state to the other.
pub(super) fn update(start: Address, [before, after]: [State; 2]) {
    match (before.has(State::WATCHED), after.has(State::WATCHED)) {
        (false, true) => _ = entry(start).fetch_add(1, Relaxed),
        (true, false) => _ = entry(start).fetch_sub(1, Relaxed),
        _ => {}
    }
}

/// Which stores may need a record, from one pause to the next.
#[derive(Clone, Copy)]
pub(crate) struct StoreFilter {
    least_watched: u32,
    /// A pointer within one region is from young to young, or moves with its holder.
    least_distance: usize,
}

impl StoreFilter {
    /// While a cycle is marking, any store may.
    pub fn new(is_marking: bool) -> Self {
        let (least_watched, least_distance) = if is_marking { (0, 0) } else { (1, REGION) };
        Self { least_watched, least_distance }
    }

    pub fn is_marking(&self) -> bool {
        self.least_watched == 0
    }

    #[inline(always)]
    pub fn may_need_record(&self, position: usize, target: Address) -> bool {
        entry(target).load(Relaxed) >= self.least_watched && position ^ target.get() >= self.least_distance
    }
}
