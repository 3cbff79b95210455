//! Cells outside the heap, as in a `Vec<GcCell<_>>`, have no card. Tracing notes which old unit owns
//! each block of them, so that a write to the block can dirty the owner's card instead.

use std::collections::BTreeSet;

use crate::os::{Address, Span};
use crate::space::OFF_HEAP_BLOCK;

/// A block, and a unit that had a cell in it when it was last scanned.
pub(super) type Ownership = (usize, Address);

/// The off-heap cells that one worker has come across.
pub(super) struct CellsSeen {
    heap: Span,
    pub owners: Vec<Ownership>,
}

impl CellsSeen {
    pub fn new(heap: Span) -> Self {
        Self { heap, owners: Vec::new() }
    }

    #[inline(always)]
    pub fn is_off_heap(&self, position: usize) -> bool {
        !self.heap.contains(position)
    }

    #[inline(never)]
    pub fn note(&mut self, position: usize, unit: Address) {
        let ownership = (position / OFF_HEAP_BLOCK, unit);
        if self.owners.last() != Some(&ownership) {
            self.owners.push(ownership);
        }
    }
}

/// Cells move only when their owner is written to, which has it scanned again. So the index may list
/// too much, but never too little.
#[derive(Default)]
pub(super) struct OffHeapIndex {
    sorted: BTreeSet<Ownership>,
    /// Sorted only on demand: many programs never write to such a cell.
    recent: Vec<Ownership>,
}

impl OffHeapIndex {
    pub fn add(&mut self, owners: impl IntoIterator<Item = Ownership>) {
        let before = self.recent.len();
        self.recent.extend(owners);
        // Rescanning an owner lists it again, and that must not pile up.
        if before > self.sorted.len() && self.recent.len() > before {
            self.sort();
        }
    }

    pub fn sort(&mut self) {
        if self.sorted.is_empty() {
            self.sorted = self.recent.drain(..).collect();
        } else {
            self.sorted.extend(self.recent.drain(..));
        }
    }

    pub fn owners(&mut self, block: usize) -> impl Iterator<Item = Address> {
        self.sort();
        self.sorted.range((block, Address::NOWHERE)..(block + 1, Address::NOWHERE)).map(|&(_, unit)| unit)
    }
}
