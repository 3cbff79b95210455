//! Which pages a pause gives back to the system.

use super::Shared;
use crate::observe::{Cause, Kind, Record};
use crate::policy::Plan;

/// Used only while the world is stopped.
#[derive(Default)]
pub(super) struct PageKeeper {
    /// How much of Eden recent collections found in use.
    eden_peak: usize,
}

impl PageKeeper {
    /// Overflow pages kept from earlier must not stand beside the copies, or the heap could pass its bound.
    pub fn make_room(heap: &Shared, kind: Kind) {
        let eden = &heap.spaces.eden;
        if eden.extent.touched() + eden.bump.used() > heap.config.settings().overflow_allowance {
            // SAFETY: the world is stopped, and nothing lies beyond what is used.
            unsafe {
                eden.extent.trim(&heap.spaces.memory, eden.bump.used().max(eden.bump.capacity()));
                if kind == Kind::Full {
                    let survivors = heap.spaces.survivors.iter();
                    survivors.for_each(|space| space.extent.trim(&heap.spaces.memory, space.bump.used()));
                }
            }
        }
    }

    /// After a collection.
    pub fn release(&mut self, heap: &Shared, plan: Plan, record: &Record) {
        let spaces = &heap.spaces;
        // A program that overflowed Eden lately will likely do so again, and page faults are dear.
        let is_explicit = record.kind == Kind::Full && record.cause == Cause::Explicit;
        self.eden_peak =
            if is_explicit { 0 } else { record.before.eden.used.max(self.eden_peak - self.eden_peak / 4) };
        let eden_to_keep = self.eden_peak.max(plan.eden + 1).min(spaces.eden.bump.limit());
        let old_end = spaces.old.filled().end - spaces.old.extent.span.start;
        // SAFETY: the world is stopped. Eden is empty, the rest keep what they hold, and the tables are
        // clear wherever there are no objects.
        unsafe {
            spaces.eden.extent.trim(&spaces.memory, eden_to_keep);
            spaces.old.extent.trim(&spaces.memory, old_end.max(plan.old_capacity));
            for survivor in &spaces.survivors {
                survivor.extent.trim(&spaces.memory, survivor.bump.used().max(plan.survivor));
            }
        }
    }
}
