//! The rules that the specification gives for every workload.

use tenure::{Gc, Mutator};

pub const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;

/// Steps between two readings of the clock.
pub const BATCH: usize = 256;

/// The same, where a step builds a tree of this depth.
pub fn tree_batch(depth: usize) -> usize {
    (8192 >> depth).max(1)
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Small,
    Default,
    Large,
    /// The live data of `Small`, for a hundred times as long.
    Steady,
}

impl Size {
    pub fn named(name: &str) -> Option<Self> {
        match name {
            "small" => Some(Self::Small),
            "default" => Some(Self::Default),
            "large" => Some(Self::Large),
            "steady" => Some(Self::Steady),
            _ => None,
        }
    }

    /// Chooses among a parameter's small, default and large values.
    pub fn pick(self, values: [usize; 3]) -> usize {
        values[if self == Self::Steady { Self::Small } else { self } as usize]
    }

    /// The same for the number of steps.
    pub fn steps(self, values: [usize; 3]) -> usize {
        self.pick(values) * if self == Self::Steady { 100 } else { 1 }
    }
}

/// The splitmix64 generator.
pub struct Rng(pub u64);

impl Rng {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN);
        let z = self.0;
        let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ (z >> 31)
    }

    pub fn below(&mut self, n: usize) -> usize {
        (((self.next() >> 32) * n as u64) >> 32) as usize
    }
}

/// Adds `x` to the checksum `h`.
pub fn fold(h: u64, x: u64) -> u64 {
    (h.rotate_left(5) ^ x).wrapping_mul(GOLDEN)
}

pub fn bytes(m: &Mutator, length: usize, x: u64) -> Gc<'_, [u8]> {
    Gc::from_fn(m, length, |_| x as u8)
}

pub fn digest(bytes: &[u8]) -> u64 {
    bytes.len() as u64 + u64::from(bytes[0]) + u64::from(bytes[bytes.len() - 1])
}
