//! Where objects start in an old region, which leads from a dirty card to its owners.

use std::ptr::NonNull;
use std::sync::atomic::AtomicU16;

use super::bitmap::{BLOCK, BLOCKS, Marks, block_index, blocks, words_of};
use super::{CARD, CARDS, REGION, card_index};
use crate::os::{Address, Span, WORD, prefetch};
use crate::sync::AtomicU8;
use crate::sync::Ordering::Relaxed;

/// Its methods take addresses in the region that it belongs to.
#[repr(C, align(8))]
pub struct Starts {
    /// A byte for each card, so that workers that fill different cards need no atomic `or`.
    bits: [AtomicU8; CARDS],
    /// At each block that starts inside an object longer than a block, the word where that starts.
    long_objects: [AtomicU16; BLOCKS],
}

impl Starts {
    /// `contended` says that another worker may be recording an object in the same card.
    #[inline(always)]
    pub fn record(&self, object: Address, size: usize, contended: bool) {
        let (entry, bit) = (&self.bits[card_index(object)], word_bit(object));
        if contended {
            entry.fetch_or(bit, Relaxed);
        } else {
            entry.store(entry.load(Relaxed) | bit, Relaxed);
        }
        if size > BLOCK {
            self.record_long(object, size);
        }
    }

    #[cold]
    fn record_long(&self, object: Address, size: usize) {
        for block in blocks(Span { start: object.align_up(BLOCK), end: object + size }) {
            self.long_objects[block_index(block)].store((object.get() % REGION / WORD) as u16, Relaxed);
        }
    }

    /// No other worker is using its card.
    pub fn forget(&self, object: Address) {
        self.bits[card_index(object)].store(self.card(object) & !word_bit(object), Relaxed);
    }

    #[inline(always)]
    pub fn card(&self, inside: Address) -> u8 {
        self.bits[card_index(inside)].load(Relaxed)
    }

    #[inline(always)]
    pub fn prefetch(&self, card: Address) {
        prefetch(Address::new(NonNull::from(&self.bits[card_index(card)]).cast()));
    }

    pub fn is_start(&self, address: Address) -> bool {
        self.card(address) & word_bit(address) != 0
    }

    /// Every start in `span`, which begins at a card.
    pub fn all(&self, span: Span) -> impl Iterator<Item = Address> {
        let cards = (0..span.len().div_ceil(CARD)).map(move |index| span.start + index * CARD);
        cards.flat_map(|card| words_of(card, self.card(card).into()))
    }

    /// The start of the object that has a word at `inside`. There must be one.
    #[inline]
    pub fn covering(&self, inside: Address) -> Address {
        let mut card = inside.align_down(CARD);
        let mut starts = self.card(card) & (word_bit(inside) - 1 + word_bit(inside));
        // An object that starts further back than this is longer than a block.
        for _ in 0..=BLOCK / CARD {
            if let Some(last) = starts.checked_ilog2() {
                return card + last as usize * WORD;
            }
            card = card.with(card.get() - CARD);
            starts = self.card(card);
        }
        let word = self.long_objects[block_index(inside)].load(Relaxed);
        inside.align_down(REGION) + usize::from(word) * WORD
    }

    /// Forgets the objects in `span` that have no mark, and shows `dead` the bits of each block's.
    ///
    /// # Safety
    ///
    /// No other thread is using the table, and `span` starts the region.
    #[inline]
    pub unsafe fn keep_marked(&self, span: Span, marks: &Marks, mut dead: impl FnMut(Address, u64)) {
        let entries = self.bits.as_ptr().cast::<u64>().cast_mut();
        for block in blocks(span) {
            // SAFETY: the caller has the table to itself, and it is aligned to have a word for each block.
            let entry = unsafe { &mut *entries.add(block_index(block)) };
            let unmarked = u64::from_le(*entry) & !marks.block(block);
            if unmarked != 0 {
                *entry ^= unmarked.to_le();
                dead(block, unmarked);
            }
        }
    }

    /// # Safety
    ///
    /// As for [`Self::keep_marked`].
    pub unsafe fn clear(&self, span: Span) {
        // SAFETY: the caller has the table to itself, and the region has that many cards.
        unsafe { self.bits.as_ptr().cast_mut().write_bytes(0, span.len().div_ceil(CARD)) }
    }
}

/// The bit for the word at `inside`, in a byte for its card.
#[inline(always)]
pub fn word_bit(inside: Address) -> u8 {
    1 << (inside.get() % CARD / WORD)
}
