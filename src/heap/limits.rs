//! The part of the policy's plan that mutators read.

use crate::policy::Plan;
use crate::space::Count;

/// A pause writes these, and stopping and resuming order that with the mutators' reads.
#[derive(Default)]
pub(crate) struct Limits {
    pub(super) old_capacity: Count,
    pub(super) old_limit: Count,
    pub(super) fresh_off_heap: Count,
    pub(super) old_off_heap: Count,
    pub dirty_cards: Count,
    /// Nonzero while a cycle is marking.
    marking: Count,
}

impl Limits {
    pub(super) fn set(&self, plan: Plan, is_marking: bool) {
        self.old_capacity.set(plan.old_capacity);
        self.old_limit.set(plan.old_limit);
        self.fresh_off_heap.set(plan.fresh_off_heap_limit);
        self.old_off_heap.set(plan.old_off_heap_limit);
        self.dirty_cards.set(plan.dirty_card_limit);
        self.marking.set(is_marking.into());
    }

    #[inline]
    pub fn is_marking(&self) -> bool {
        self.marking.get() != 0
    }
}
