//! Numbering the objects with one bit for each word of the heap.

use crate::os::{Address, WORD};
use crate::space::{BLOCK, BLOCKS, REGION, block_index};

/// The position of each object in address order.
#[derive(Default)]
pub(super) struct Positions {
    /// The regions that have objects, in order.
    regions: Vec<Address>,
    /// For each block of those: the objects before it, and a bit where one starts.
    blocks: Vec<(usize, u64)>,
    pub count: usize,
}

impl Positions {
    pub fn of(addresses: impl Iterator<Item = Address>) -> Positions {
        let mut positions = Positions::default();
        for address in addresses {
            if positions.regions.last() != Some(&address.align_down(REGION)) {
                positions.regions.push(address.align_down(REGION));
            }
            let (block, bit) = Self::locate(positions.regions.len() - 1, address);
            positions.blocks.resize(block + 1, (positions.count, 0));
            positions.blocks[block].1 |= bit;
            positions.count += 1;
        }
        positions
    }

    pub fn get(&self, address: Address) -> usize {
        let (block, bit) = Self::locate(self.regions.partition_point(|&start| start <= address) - 1, address);
        let (before, starts) = self.blocks[block];
        before + (starts & (bit - 1)).count_ones() as usize
    }

    fn locate(region: usize, address: Address) -> (usize, u64) {
        (region * BLOCKS + block_index(address), 1 << (address.get() % BLOCK / WORD))
    }
}
