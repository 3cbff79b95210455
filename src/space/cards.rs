//! Which words of the old generation were written to since the last collection.
//!
//! A card has a bit for each of its words, so that its other objects are left alone. Every dirty card
//! is also in some log, so a young collection never reads a clean one.

use super::table::{Table, TablePlace};
use crate::os::{ADDRESS_BITS, Address, Span, WORD};
use crate::sync::AtomicU8;
use crate::sync::Ordering::Relaxed;

/// One cache line, so that a dirty card costs about one miss.
pub const CARD: usize = 64;

pub type CardsPlace = TablePlace<AtomicU8, CARD>;

/// Stopping the world orders these accesses with the collector's, so they are relaxed.
pub struct Cards<'heap>(pub(crate) Table<'heap, AtomicU8, CARD>);

/// One change to a card: its address, the words in the top bits, and in bit 0 whether it was clean.
#[derive(Clone, Copy)]
pub struct CardWrite(Address);

impl CardWrite {
    fn card(self) -> Address {
        self.0.with(self.0.get() & ((1 << ADDRESS_BITS) - CARD))
    }

    fn words(self) -> u8 {
        (self.0.get() >> ADDRESS_BITS) as u8
    }

    fn was_clean(self) -> bool {
        self.0.get() & 1 != 0
    }
}

#[inline(always)]
fn word_bit(inside: Address) -> u8 {
    1 << (inside.get() % CARD / WORD)
}

/// Each card that `span` overlaps, with the words that it covers there.
#[inline]
fn cards_of(span: Span) -> impl DoubleEndedIterator<Item = (Address, u8)> {
    (span.start.get() / CARD..span.end.get().div_ceil(CARD)).map(move |index| {
        let card = span.start.with(index * CARD);
        let (first, end) = ((span.start.max(card) - card) / WORD, (span.end - card).div_ceil(WORD).min(8));
        (card, ((1_u16 << end) - (1 << first)) as u8)
    })
}

impl Cards<'_> {
    /// The barrier's part. It takes no lock, so threads that race for a card may erase each other's
    /// bits, or both find it clean; their logs have the truth, and [`Self::gather`] restores it.
    #[inline(always)]
    pub fn write(&self, inside: Address, log: &mut Vec<CardWrite>) {
        self.write_words(inside.align_down(CARD), word_bit(inside), log);
    }

    pub fn write_span(&self, span: Span, log: &mut Vec<CardWrite>) {
        cards_of(span).for_each(|(card, words)| self.write_words(card, words, log));
    }

    #[inline(always)]
    fn write_words(&self, card: Address, words: u8, log: &mut Vec<CardWrite>) {
        let state = self.0.at(card.get());
        let seen = state.load(Relaxed);
        if words & !seen != 0 {
            state.store(seen | words, Relaxed);
            log.push(CardWrite(card + (usize::from(words) << ADDRESS_BITS | usize::from(seen == 0))));
        }
    }

    /// Empties every thread's log into `dirty`, which then lists each dirty card once. `dirty` holds
    /// the cards that the last pause left dirty.
    pub fn gather<'a>(&self, logs: impl Iterator<Item = &'a mut Vec<CardWrite>>, dirty: &mut Vec<Address>) {
        let mut logs: Vec<_> = logs.filter(|log| !log.is_empty()).collect();
        if let [log] = &mut logs[..] {
            return dirty.extend(log.drain(..).filter(|write| write.was_clean()).map(CardWrite::card));
        }
        let newly_dirty = logs.iter().flat_map(|log| log.iter()).filter(|write| write.was_clean());
        newly_dirty.for_each(|write| self.clean(write.card()));
        for write in logs.into_iter().flat_map(|log| log.drain(..)) {
            self.dirty_words(write.card(), write.words(), dirty);
        }
    }

    /// The collector's own way to dirty a word.
    #[inline]
    pub fn dirty(&self, inside: Address, dirty: &mut Vec<Address>) {
        self.dirty_words(inside.align_down(CARD), word_bit(inside), dirty);
    }

    pub fn dirty_span(&self, span: Span, dirty: &mut Vec<Address>) {
        cards_of(span).for_each(|(card, words)| self.dirty_words(card, words, dirty));
    }

    #[inline]
    fn dirty_words(&self, card: Address, words: u8, dirty: &mut Vec<Address>) {
        let seen = self.words(card);
        self.0.at(card.get()).store(seen | words, Relaxed);
        if seen == 0 {
            dirty.push(card);
        }
    }

    #[inline(always)]
    pub fn words(&self, card: Address) -> u8 {
        self.0.at(card.get()).load(Relaxed)
    }

    #[inline]
    pub fn any_dirty(&self, span: Span) -> bool {
        // Backwards, so that all the dirty cards of one unit together read each of its cards once.
        cards_of(span).rev().any(|(card, words)| self.words(card) & words != 0)
    }

    #[inline(always)]
    pub fn clean(&self, card: Address) {
        self.0.at(card.get()).store(0, Relaxed);
    }

    pub fn clean_all(&self, dirty: &mut Vec<Address>) {
        dirty.drain(..).for_each(|card| self.clean(card));
    }
}
