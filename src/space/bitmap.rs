//! One bit for each word of the heap, set where the word belongs to a live object.

use super::cards::CARD;
use super::table::{Table, TablePlace};
use crate::os::{Address, Span, WORD};
use crate::sync::AtomicU64;
use crate::sync::Ordering::Relaxed;

/// The bytes that one word of the bitmap covers.
pub const BLOCK: usize = 64 * WORD;

pub type BitmapPlace = TablePlace<AtomicU64, BLOCK>;
pub type Bitmap<'heap> = Table<'heap, AtomicU64, BLOCK>;

#[inline(always)]
fn bit(position: usize) -> usize {
    position / WORD % 64
}

/// The bits for `bytes` from `start`, as far as they lie in its block.
#[inline(always)]
fn mask(start: Address, bytes: usize) -> u64 {
    (u64::MAX >> (64 - (bytes / WORD).min(64))) << bit(start.get())
}

// `contended` says that other workers may be setting bits too. Bits publish nothing, hence relaxed.
impl Bitmap<'_> {
    #[inline(always)]
    pub fn block(&self, address: Address) -> u64 {
        self.at(address.get()).load(Relaxed)
    }

    #[inline(always)]
    pub fn is_set(&self, address: Address) -> bool {
        self.block(address) >> bit(address.get()) & 1 != 0
    }

    /// The bits of the same block that come before `address`.
    #[inline(always)]
    pub fn before(&self, address: Address) -> u64 {
        self.block(address) & !(u64::MAX << bit(address.get()))
    }

    /// The bits for the eight words of `card`.
    #[inline(always)]
    pub fn card(&self, card: Address) -> u8 {
        const { assert!(CARD == 8 * WORD) };
        (self.block(card) >> bit(card.get())) as u8
    }

    /// Sets the first bit of an object, and with it those of `known_size` that share its block.
    /// Returns whether this call was the first.
    #[inline(always)]
    pub fn claim(&self, object: Address, known_size: usize, contended: bool) -> bool {
        let (entry, first) = (self.at(object.get()), 1 << bit(object.get()));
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
    pub fn set(&self, mut span: Span, contended: bool) {
        while !span.is_empty() {
            let (entry, bits) = (self.at(span.start.get()), mask(span.start, span.len()));
            if contended {
                entry.fetch_or(bits, Relaxed);
            } else {
                entry.store(entry.load(Relaxed) | bits, Relaxed);
            }
            span.start = span.start.align_down(BLOCK) + BLOCK;
        }
    }

    /// The first address in `span` whose bit is set in `select(block)`, or else its end.
    #[inline]
    pub fn find(&self, span: Span, select: impl Fn(u64) -> u64) -> Address {
        let mut at = span.start;
        while at < span.end {
            let bits = select(self.block(at)) >> bit(at.get());
            if bits != 0 {
                return (at + bits.trailing_zeros() as usize * WORD).min(span.end);
            }
            at = at.align_down(BLOCK) + BLOCK;
        }
        span.end
    }

    /// The marked bytes in `spaces`, which start at blocks.
    pub fn count(&self, spaces: &[Span]) -> usize {
        let blocks =
            spaces.iter().flat_map(|space| (0..space.len()).step_by(BLOCK).map(|at| space.start + at));
        blocks.map(|block| self.block(block).count_ones() as usize * WORD).sum()
    }

    /// The marked share of about the last `bytes` of `space`; all, if there are none.
    pub fn share_of_last(&self, bytes: usize, space: Span) -> f64 {
        let last = Span::at(space.start + space.len().saturating_sub(bytes), bytes.min(space.len()));
        let blocks = Span { start: last.start.align_down(BLOCK), end: last.end };
        if last.is_empty() { 1.0 } else { self.count(&[blocks]) as f64 / blocks.len() as f64 }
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
