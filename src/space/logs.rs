//! What a thread notes down between collections.

use super::cards::CardWrite;
use crate::object::Object;
use crate::os::Address;

/// Cells outside the heap are tracked by the block of this size that they lie in.
pub const OFF_HEAP_BLOCK: usize = 512;

/// The collector empties these in each pause. They outlive their thread.
#[derive(Default)]
pub struct Logs {
    /// Cards that this thread dirtied.
    pub cards: Vec<CardWrite>,
    pub off_heap_writes: BlockLog,
    /// New objects that have a destructor.
    pub droppable: Vec<Object>,
    /// Memory taken straight from the old generation. Its header is absent if filling it panicked.
    pub pretenured: Vec<Address>,
}

impl Logs {
    pub fn is_empty(&self) -> bool {
        let Self { cards, off_heap_writes, droppable, pretenured } = self;
        cards.is_empty() && off_heap_writes.blocks.is_empty() && droppable.is_empty() && pretenured.is_empty()
    }
}

/// A set of off-heap blocks that is cheap to add to again and again.
#[derive(Default)]
pub struct BlockLog {
    blocks: Vec<usize>,
    /// The latest block of each residue: most writes repeat one of these.
    recent: [usize; 32],
}

impl BlockLog {
    #[inline]
    pub fn insert(&mut self, position: usize) {
        let block = position / OFF_HEAP_BLOCK;
        if std::mem::replace(&mut self.recent[block % 32], block) != block {
            self.push(block);
        }
    }

    fn push(&mut self, block: usize) {
        // A loop that writes and never allocates must not grow the log without bound.
        if self.blocks.len() == self.blocks.capacity() {
            self.blocks.sort_unstable();
            self.blocks.dedup();
            self.blocks.reserve(self.blocks.len().max(256));
        }
        self.blocks.push(block);
    }

    pub fn drain(&mut self) -> impl Iterator<Item = usize> {
        if !self.blocks.is_empty() {
            self.recent.fill(0);
        }
        self.blocks.drain(..)
    }
}
