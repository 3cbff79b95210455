//! Lazy sweeping: finding the runs of free cards in the last cycle's marks.

use super::bitmap::{BLOCK, Bitmap};
use super::cards::CARD;
use crate::os::Span;

const LARGE_HOLE: usize = 4 << 10;
/// A search for a small hole settles for a large one after passing this many.
const LARGE_HOLES_SKIPPED: usize = 64;
const SIZE_CLASSES: usize = 16;

/// How far each kind of request has got. Whoever takes a hole marks it as occupied.
pub struct Holes {
    /// Where small holes for promotion buffers are still to be found, and where any are. The small
    /// ones go first, since large objects have only the large ones.
    unswept: [Span; 2],
    /// For single objects, by the power of two in their size.
    searches: [Search; SIZE_CLASSES],
}

impl Holes {
    pub fn new(swept: Span) -> Self {
        Self { unswept: [swept; 2], searches: [Search { rest: swept, largest: swept.len() }; SIZE_CLASSES] }
    }

    /// The next hole for a promotion buffer that would like `wanted` bytes.
    pub fn sweep(&mut self, occupied: &Bitmap<'_>, wanted: usize) -> Option<Span> {
        let [small, any] = &mut self.unswept;
        for _ in 0..LARGE_HOLES_SKIPPED {
            match next_hole(occupied, small, LARGE_HOLE) {
                Some(hole) if hole.len() < LARGE_HOLE => return Some(hole),
                Some(_) => small.start = occupied.find(*small, |bits| bits).align_down(CARD),
                None => break,
            }
        }
        next_hole(occupied, any, wanted)
    }

    /// A hole of exactly `size` bytes, which is a whole number of cards.
    pub fn fit(&mut self, occupied: &Bitmap<'_>, size: usize) -> Option<Span> {
        self.searches[((size / CARD).ilog2() as usize).min(SIZE_CLASSES - 1)].find(occupied, size)
    }
}

/// A next-fit search for a hole.
#[derive(Clone, Copy)]
struct Search {
    rest: Span,
    /// No hole in `rest` is larger.
    largest: usize,
}

impl Search {
    fn find(&mut self, occupied: &Bitmap<'_>, size: usize) -> Option<Span> {
        if size <= self.largest {
            let (mut rest, mut largest) = (self.rest, 0);
            loop {
                if size >= 2 * BLOCK {
                    // Such a hole has a wholly free block in it, and those are much quicker to find.
                    rest.start = occupied.find(rest, |bits| if bits == 0 { u64::MAX } else { 0 });
                }
                let Some(hole) = next_hole(occupied, &mut rest, size) else { break };
                if hole.len() == size {
                    self.rest = rest;
                    return Some(hole);
                }
                largest = largest.max(hole.len());
            }
            self.largest = largest;
        }
        None
    }
}

const LOW_BITS: u64 = u64::MAX / 0xFF;

/// The lowest bit of each byte of `bits` that is zero.
#[inline(always)]
fn free_cards(bits: u64) -> u64 {
    const LOW_SEVEN: u64 = 0x7F * LOW_BITS;
    (!(((bits & LOW_SEVEN) + LOW_SEVEN) | bits) >> 7) & LOW_BITS
}

/// Takes the first run of free cards off `span`, or its first `longest` bytes.
#[inline]
fn next_hole(occupied: &Bitmap<'_>, span: &mut Span, longest: usize) -> Option<Span> {
    let start = occupied.find(*span, free_cards);
    let end = occupied.find(Span { start, end: span.end.min(start + longest) }, |bits| bits).align_down(CARD);
    span.start = end.max(start);
    (start < span.end).then_some(Span { start, end })
}

/// The bytes in the free cards of a block with these `bits`.
#[inline(always)]
pub fn free_bytes(bits: u64) -> usize {
    (free_cards(bits).wrapping_mul(LOW_BITS) >> 56) as usize * CARD
}
