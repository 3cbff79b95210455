//! How a young collection looks at the roots that may have changed.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::os::Address;
use crate::remset::block_of;
use crate::space::{Dynamic, State, Watcher};

/// One young collection's pass over the roots.
pub(crate) struct Rescan<'a, E> {
    /// The blocks outside the heap in which cells were written to since the last, in order.
    pub(super) written_blocks: &'a [usize],
    pub(super) includes_settled: bool,
    interest: State,
    edge: E,
    seen: Seen,
}

/// What one root holds, now that the collection has updated it.
#[derive(Default)]
pub(super) struct Seen {
    pub is_young: bool,
    /// Bytes off-heap.
    pub owned: usize,
    /// Where its cells are, one for each run in the same block.
    pub cells: Vec<usize>,
}

impl<'a, E: FnMut(&mut Address)> Rescan<'a, E> {
    /// Shows `edge` the pointers into regions with a flag of `interest`, which covers the young ones.
    /// `includes_settled` is for a collection that must see old pointers too.
    pub fn new(written_blocks: &'a [usize], includes_settled: bool, interest: State, edge: E) -> Self {
        Self { written_blocks, includes_settled, interest, edge, seen: Seen::default() }
    }

    #[inline]
    pub(super) fn look(&mut self, visit: impl FnOnce(&mut Dynamic<'_>)) -> &Seen {
        self.seen.is_young = false;
        self.seen.cells.clear();
        let mut visitor = Dynamic::only(self.interest, self);
        visit(&mut visitor);
        self.seen.owned = visitor.owned;
        &self.seen
    }
}

impl<E: FnMut(&mut Address)> Watcher for Rescan<'_, E> {
    fn edge(&mut self, target: &mut Address) {
        (self.edge)(target);
        self.seen.is_young |= State::at(target.get()).is_young();
    }

    fn cell(&mut self, position: usize) {
        if self.seen.cells.last().is_none_or(|&last| block_of(last) != block_of(position)) {
            self.seen.cells.push(position);
        }
    }
}

/// What the settled roots of all of a heap's stacks own off-heap, so that no pause need add it up.
#[derive(Clone, Default)]
pub(super) struct SettledBytes(Arc<AtomicUsize>);

impl SettledBytes {
    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    pub fn replace(&self, before: usize, after: usize) {
        if before != after {
            self.0.fetch_add(after.wrapping_sub(before), Relaxed);
        }
    }
}
