//! The free cards of an old region. A run of them is a hole.

use std::ops::Range;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::bitmap::{BLOCK, Marks};
use super::{CARD, CARDS};
use crate::os::Span;

const BITS: usize = u64::BITS as usize;

/// A bit for each card. One thread at a time uses them: the one that has the region open, or the old
/// generation's lock.
pub struct FreeCards([AtomicU64; CARDS / BITS]);

impl FreeCards {
    /// Frees exactly the cards that have no mark. None has one beyond `filled`, which starts the region.
    pub fn survey(&self, filled: Span, marks: &Marks) {
        for (index, entry) in self.0.iter().enumerate() {
            let start = filled.start + index * BITS * CARD;
            let unmarked = || std::array::from_fn(|block| marks.unmarked_cards(start + block * BLOCK));
            entry.store(if start < filled.end { u64::from_le_bytes(unmarked()) } else { u64::MAX }, Relaxed);
        }
    }

    pub fn set(&self, cards: Range<usize>, are_free: bool) {
        let mut card = cards.start;
        while card < cards.end {
            let count = (cards.end - card).min(BITS - card % BITS);
            let (entry, bits) = (&self.0[card / BITS], (u64::MAX >> (BITS - count)) << (card % BITS));
            let others = entry.load(Relaxed) & !bits;
            entry.store(if are_free { others | bits } else { others }, Relaxed);
            card += count;
        }
    }

    /// The holes from card `from` on. One that has more than `longest` cards comes in pieces.
    #[inline]
    pub fn holes(&self, mut from: usize, longest: usize) -> impl Iterator<Item = Range<usize>> {
        std::iter::from_fn(move || {
            let start = self.find(from..CARDS, |bits| bits);
            from = self.find(start..CARDS.min(start + longest), |bits| !bits);
            (start < CARDS).then_some(start..from)
        })
    }

    /// The bytes in all holes, and in the largest.
    pub fn measure(&self) -> (usize, usize) {
        let sizes = self.holes(0, CARDS).map(|hole| hole.len() * CARD);
        sizes.fold((0, 0), |(total, largest), size| (total + size, largest.max(size)))
    }

    /// The first of `cards` whose bit is set in `select(bits)`, or else their end.
    #[inline]
    fn find(&self, cards: Range<usize>, select: impl Fn(u64) -> u64) -> usize {
        let mut card = cards.start;
        while card < cards.end {
            let bits = select(self.0[card / BITS].load(Relaxed)) >> (card % BITS);
            if bits != 0 {
                return cards.end.min(card + bits.trailing_zeros() as usize);
            }
            card = card / BITS * BITS + BITS;
        }
        cards.end
    }
}
