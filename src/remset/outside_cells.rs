//! Cells outside the heap, as in a `Vec<GcCell<_>>`, have no card. Tracing notes which old unit owns
//! each block of them, so that a write to the block can dirty the owner's card instead.

use std::collections::BTreeSet;

use crate::os::{Address, Span};
use crate::space::{REGION, State};

/// Such cells are tracked by the block of this size that they lie in.
const BLOCK: usize = 512;

#[inline(always)]
pub(crate) fn block_of(position: usize) -> usize {
    position / BLOCK
}

/// The outside cells that one worker has come across: each unit's blocks, side by side.
#[derive(Default)]
pub(crate) struct CellsSeen(Vec<(Address, usize)>);

impl CellsSeen {
    /// The old `unit` has a cell at `position`, which may be anywhere.
    #[inline(always)]
    pub fn note(&mut self, unit: Address, position: usize) {
        if position ^ unit.get() >= REGION {
            self.note_if_outside(unit, position);
        }
    }

    #[inline(never)]
    pub fn note_if_outside(&mut self, unit: Address, position: usize) {
        let ownership = (unit, block_of(position));
        if self.0.last() != Some(&ownership) && State::at(position).is_outside_heap() {
            self.0.push(ownership);
        }
    }

    pub fn append(&mut self, other: &mut Self) {
        self.0.append(&mut other.0);
    }
}

/// The blocks that each old unit had cells in, when it was last scanned and had any.
///
/// Cells move only when their owner is written to, which has it scanned again. So the index may list
/// too much, but never too little.
#[derive(Default)]
pub(crate) struct OutsideCells {
    by_unit: BTreeSet<(Address, usize)>,
    by_block: BTreeSet<(usize, Address)>,
}

impl OutsideCells {
    /// Replaces what is known of each unit in `seen`.
    pub fn update(&mut self, mut seen: CellsSeen) {
        seen.0.sort_unstable();
        seen.0.dedup();
        for blocks in seen.0.chunk_by(|a, b| a.0 == b.0) {
            let unit = Span::at(blocks[0].0, 1);
            if !self.within(unit).eq(blocks.iter().copied()) {
                self.retain(unit, |_| false);
                blocks.iter().for_each(|&entry| self.insert(entry));
            }
        }
    }

    fn insert(&mut self, (unit, block): (Address, usize)) {
        self.by_unit.insert((unit, block));
        self.by_block.insert((block, unit));
    }

    fn within(&self, span: Span) -> impl Iterator<Item = (Address, usize)> {
        self.by_unit.range((span.start, 0)..(span.end, 0)).copied()
    }

    /// The units that may own a cell at `position`.
    pub fn owners(&self, position: usize) -> impl Iterator<Item = Address> {
        self.owners_of_block(block_of(position))
    }

    pub fn owners_of_block(&self, block: usize) -> impl Iterator<Item = Address> {
        self.by_block.range((block, Address::LOWEST)..(block + 1, Address::LOWEST)).map(|&(_, unit)| unit)
    }

    /// The owners of any of the sorted `blocks`. It takes time by the shorter of those and the index.
    pub fn owners_of_any(&self, mut blocks: &[usize]) -> Vec<Address> {
        let mut owners = Vec::new();
        while let Some(&block) = blocks.first()
            && let Some(&(known, _)) = self.by_block.range((block, Address::LOWEST)..).next()
        {
            owners.extend(self.owners_of_block(block));
            blocks = &blocks[blocks.partition_point(|&next| next < known.max(block + 1))..];
        }
        owners
    }

    /// Forgets the units in `span` that `keep` refuses, and returns their entries.
    pub fn retain(&mut self, span: Span, keep: impl Fn(Address) -> bool) -> Vec<(Address, usize)> {
        let gone: Vec<_> = self.within(span).filter(|&(unit, _)| !keep(unit)).collect();
        for &(unit, block) in &gone {
            self.by_unit.remove(&(unit, block));
            self.by_block.remove(&(block, unit));
        }
        gone
    }

    /// The units in `span` have moved to the same offsets from `start`.
    pub fn shift(&mut self, span: Span, start: Address) {
        for (unit, block) in self.retain(span, |_| false) {
            self.insert((start + (unit - span.start), block));
        }
    }

    pub fn relocate(&mut self, new_address: impl Fn(Address) -> Address) {
        self.by_unit = self.by_unit.iter().map(|&(unit, block)| (new_address(unit), block)).collect();
        self.by_block = self.by_unit.iter().map(|&(unit, block)| (block, unit)).collect();
    }
}
