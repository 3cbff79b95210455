//! The write barrier.
//!
//! ```text
//! if the pointer is young (or a cycle is marking and has not marked it) and the cell is not young:
//!     dirty the cell's card, or log its block if it is off-heap
//! ```
//!
//! No collection can fall between a store and its barrier, so their order does not matter.

use std::mem::needs_drop;

use super::Mutator;
use crate::os::{Address, Span};
use crate::trace::{Shape, Trace, Tracer, Visitor};

/// With a pause goal, a collection falls due when one thread has dirtied this many cards.
const CARDS_IN_SHORT_PAUSES: usize = 16 << 10;

impl Mutator {
    /// `value` is being stored at `position`, which lies inside the cell or unit that will hold it.
    #[inline(always)]
    pub(crate) fn barrier<T: Trace>(&self, position: usize, value: &mut T) {
        if needs_drop::<T>() {
            // It may own any number of pointers, and off-heap cells.
            self.barrier_for_any::<T>(position);
        } else {
            Barrier { mutator: self, position }.visit(value);
        }
    }

    /// The `T` at `position` may be changed in any way before the next safepoint.
    #[inline(always)]
    pub(crate) fn barrier_for_any<T: Trace>(&self, position: usize) {
        if T::NEEDS_TRACE && !self.is_young(position) {
            self.remember(position);
        }
    }

    #[inline(always)]
    pub(crate) fn is_young(&self, position: usize) -> bool {
        position.wrapping_sub(self.young_start) < self.young_size
    }

    #[inline(never)]
    fn remember_pointer(&self, position: usize, target: Address) {
        if target.get() >= self.young_start || !self.heap().spaces.memory.marks().is_set(target) {
            self.log_write(position);
        }
    }

    #[inline(never)]
    fn remember(&self, position: usize) {
        self.log_write(position);
    }

    #[inline(always)]
    fn log_write(&self, position: usize) {
        let memory = &self.heap().spaces.memory;
        self.with_local(
            #[inline(always)]
            |local| {
                if !memory.heap.contains(position) {
                    return local.logs.off_heap_writes.insert(position);
                }
                memory.cards().write(memory.heap.start.with(position), &mut local.logs.cards);
                self.limit_dirty_cards(local.logs.cards.len());
            },
        );
    }

    /// The units of one old object, from the one at `first` to the one at `last`, may be changed in any way.
    pub(crate) fn remember_units(&self, first: usize, last: usize) {
        let memory = &self.heap().spaces.memory;
        let units = Span { start: memory.heap.start.with(first), end: memory.heap.start.with(last + 1) };
        self.with_local(|local| {
            memory.cards().write_span(units, &mut local.logs.cards);
            self.limit_dirty_cards(local.logs.cards.len());
        });
    }

    #[inline(always)]
    fn limit_dirty_cards(&self, logged: usize) {
        if logged >= CARDS_IN_SHORT_PAUSES && self.heap().config.settings().conc_mark_sweep {
            self.heap().request_collection();
        }
    }

    /// What the cell at `position` owns off-heap has changed from `before` to `after` bytes.
    #[inline]
    pub(crate) fn recharge(&self, position: usize, before: usize, after: usize) {
        if before == after {
            return;
        }
        if !self.is_young(position) && self.heap().spaces.memory.heap.contains(position) {
            self.heap().charge_old(after.wrapping_sub(before) as isize);
        } else {
            self.charge(after.saturating_sub(before));
        }
    }
}

struct Barrier<'a> {
    mutator: &'a Mutator,
    position: usize,
}

impl Tracer for Barrier<'_> {
    #[inline(always)]
    fn edge(&mut self, target: &mut Address, _shape: Option<Shape>) {
        if target.get() >= self.mutator.barrier_floor && !self.mutator.is_young(self.position) {
            self.mutator.remember_pointer(self.position, *target);
        }
    }
}
