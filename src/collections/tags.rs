//! Eight places of a table, each summed up by one byte of a word, so that all are examined at once.
//!
//! That leaves no branch to mispredict while the word is on its way from memory, so the cache misses of
//! successive lookups overlap.

use super::KeyHash;
use crate::Trace;

pub(super) const LANES: usize = 8;
const LOW_BITS: u64 = 0x0101_0101_0101_0101;
const HIGH_BITS: u64 = LOW_BITS << 7;
const REMOVED: u64 = 1;

/// Each lane is zero if never used, [`REMOVED`], or the top byte of a hash, whose top bit is set.
#[derive(Clone, Copy, Trace)]
#[trace(leaf)]
pub(super) struct Tags(pub u64);

/// Part of a table's index: for each lane in use, the place of an entry. It fills from the front.
#[derive(Trace)]
#[trace(leaf)]
pub(super) struct Group {
    pub tags: Tags,
    pub places: [u32; LANES],
}

#[inline(always)]
fn tag(hash: KeyHash) -> u64 {
    u64::from(hash.get() >> 24)
}

#[inline(always)]
fn lanes(mut high_bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let rest = std::num::NonZero::new(high_bits)?;
        high_bits &= high_bits - 1;
        Some(rest.trailing_zeros() as usize / 8)
    })
}

impl Tags {
    /// The lanes that may have `hash`. All are in use.
    #[inline(always)]
    pub fn candidates(self, hash: KeyHash) -> impl Iterator<Item = usize> {
        let differences = self.0 ^ (tag(hash) * LOW_BITS);
        lanes(differences.wrapping_sub(LOW_BITS) & !differences & HIGH_BITS)
    }

    #[inline(always)]
    pub fn first_free(self) -> Option<usize> {
        lanes(!self.0 & HIGH_BITS).next()
    }

    #[inline(always)]
    pub fn in_use(self) -> usize {
        (self.0 & HIGH_BITS).count_ones() as usize
    }

    /// Only then can an entry have overflowed to the next group.
    #[inline(always)]
    pub fn was_ever_full(self) -> bool {
        self.0 >> (8 * (LANES - 1)) != 0
    }

    #[inline(always)]
    pub fn filled(self, lane: usize, hash: KeyHash) -> Self {
        self.with(lane, tag(hash))
    }

    #[inline(always)]
    pub fn vacated(self, lane: usize) -> Self {
        self.with(lane, REMOVED)
    }

    #[inline(always)]
    fn with(self, lane: usize, byte: u64) -> Self {
        Self(self.0 & !(0xFF << (8 * lane)) | byte << (8 * lane))
    }
}
