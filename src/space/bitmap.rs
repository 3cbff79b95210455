//! One bit for each word of a region, set where the word belongs to a live object.

use super::{CARD, REGION};
use crate::os::{Address, Span, WORD};
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

/// The bytes that one word of the bitmap covers.
pub const BLOCK: usize = 64 * WORD;
pub const BLOCKS: usize = REGION / BLOCK;

/// Its methods take addresses in the region that it belongs to.
pub struct Marks(pub(crate) [AtomicU64; BLOCKS]);

#[inline(always)]
pub fn block_index(inside: Address) -> usize {
    inside.get() / BLOCK % BLOCKS
}

/// The start of each block that `span` overlaps. The span starts at one.
#[inline]
pub fn blocks(span: Span) -> impl Iterator<Item = Address> {
    (0..span.len().div_ceil(BLOCK)).map(move |index| span.start + index * BLOCK)
}

#[inline(always)]
fn bit(inside: Address) -> usize {
    inside.get() / WORD % 64
}

/// The bits for `bytes` from `start`, as far as they lie in its block.
#[inline(always)]
fn mask(start: Address, bytes: usize) -> u64 {
    (u64::MAX >> (64 - (bytes / WORD).min(64))) << bit(start)
}

// `contended` says that other workers may be setting bits too. Bits publish nothing, hence relaxed.
impl Marks {
    #[inline(always)]
    pub fn block(&self, inside: Address) -> u64 {
        self.0[block_index(inside)].load(Relaxed)
    }

    #[inline(always)]
    pub fn is_set(&self, address: Address) -> bool {
        self.block(address) >> bit(address) & 1 != 0
    }

    /// The bits of the same block that come before `address`.
    #[inline(always)]
    pub fn before(&self, address: Address) -> u64 {
        self.block(address) & !(u64::MAX << bit(address))
    }

    /// Sets the first bit of an object, and with it those of `known_size` that share its block.
    /// Returns whether this call was the first.
    #[inline(always)]
    pub fn claim(&self, object: Address, known_size: usize, contended: bool) -> bool {
        let (entry, first) = (&self.0[block_index(object)], 1 << bit(object));
        let seen = entry.load(Relaxed);
        if seen & first != 0 {
            return false;
        }
        if contended {
            return entry.fetch_or(mask(object, known_size), Relaxed) & first == 0;
        }
        entry.store(seen | mask(object, known_size), Relaxed);
        true
    }

    #[inline]
    pub fn set(&self, span: Span, contended: bool) {
        self.for_each_entry(span, |entry, bits| {
            if contended {
                entry.fetch_or(bits, Relaxed);
            } else {
                entry.store(entry.load(Relaxed) | bits, Relaxed);
            }
        });
    }

    /// No other worker is setting bits.
    pub fn clear(&self, span: Span) {
        self.for_each_entry(span, |entry, bits| {
            // Writing a zero over a zero would make a page of the table resident for nothing.
            let seen = entry.load(Relaxed);
            if seen != 0 {
                entry.store(seen & !bits, Relaxed);
            }
        });
    }

    #[inline(always)]
    fn for_each_entry(&self, mut span: Span, change: impl Fn(&AtomicU64, u64)) {
        while !span.is_empty() {
            change(&self.0[block_index(span.start)], mask(span.start, span.len()));
            span.start = span.start.align_down(BLOCK) + BLOCK;
        }
    }

    /// The first address in `span` whose bit is set in `select(block)`, or else its end.
    #[inline]
    pub fn find(&self, span: Span, select: impl Fn(u64) -> u64) -> Address {
        let mut at = span.start;
        while at < span.end {
            let bits = select(self.block(at)) >> bit(at);
            if bits != 0 {
                return (at + bits.trailing_zeros() as usize * WORD).min(span.end);
            }
            at = at.align_down(BLOCK) + BLOCK;
        }
        span.end
    }

    /// The marked bytes in `span`, which starts at a block.
    pub fn count(&self, span: Span) -> usize {
        blocks(span).map(|block| self.block(block).count_ones() as usize * WORD).sum()
    }

    /// A bit for each card of `block` that has no mark.
    #[inline]
    pub fn unmarked_cards(&self, block: Address) -> u8 {
        const { assert!(CARD == 8 * WORD) };
        const LOW_BITS: u64 = u64::MAX / 0xFF;
        const LOW_SEVEN: u64 = 0x7F * LOW_BITS;
        let bits = self.block(block);
        let zero_bytes = (!(((bits & LOW_SEVEN) + LOW_SEVEN) | bits) >> 7) & LOW_BITS;
        // The product has the low bit of byte `n` at bit `56 + n`.
        (zero_bytes.wrapping_mul(0x0102_0408_1020_4080) >> 56) as u8
    }

    /// The runs of set bits in `span`.
    #[inline]
    pub fn runs(&self, mut span: Span) -> impl Iterator<Item = Span> {
        std::iter::from_fn(move || {
            let start = self.find(span, |bits| bits);
            span.start = self.find(Span { start, end: span.end }, |bits| !bits);
            (start < span.end).then_some(Span { start, end: span.start })
        })
    }
}

/// The word of `block` that each of `bits` stands for.
#[inline]
pub fn words_of(block: Address, mut bits: u64) -> impl Iterator<Item = Address> {
    std::iter::from_fn(move || {
        let lowest = std::num::NonZero::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(block + lowest as usize * WORD)
    })
}
