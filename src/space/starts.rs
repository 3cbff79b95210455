//! Where objects start in the old generation, which leads from a dirty card to its owners.

use std::ptr::NonNull;

use super::cards::CARD;
use super::table::{Table, TablePlace};
use crate::os::{Address, Span, WORD, prefetch};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicU8, AtomicUsize};

/// How far the search for a start goes before it asks the table of long objects.
const REACH: usize = 512;

pub type StartBitsPlace = TablePlace<AtomicU8, CARD>;
pub type LongObjectsPlace = TablePlace<AtomicUsize, REACH>;

pub struct Starts<'heap> {
    /// A byte for each card, a bit for each word.
    pub(super) bits: Table<'heap, AtomicU8, CARD>,
    /// At each multiple of `REACH` inside an object longer than that, the object's address.
    pub(super) long_objects: Table<'heap, AtomicUsize, REACH>,
}

impl Starts<'_> {
    /// `contended` says that another worker may be recording an object in the same card.
    #[inline(always)]
    pub fn record(&self, object: Address, size: usize, contended: bool) {
        let (entry, bit) = (self.bits.at(object.get()), 1 << (object.get() % CARD / WORD));
        if contended {
            entry.fetch_or(bit, Relaxed);
        } else {
            entry.store(entry.load(Relaxed) | bit, Relaxed);
        }
        if size > REACH {
            self.record_long(object, size);
        }
    }

    #[cold]
    fn record_long(&self, object: Address, size: usize) {
        for position in (object.align_up(REACH).get()..object.get() + size).step_by(REACH) {
            self.long_objects.at(position).store(object.get(), Relaxed);
        }
    }

    /// Forgets the objects in `span`, which is made of whole cards.
    pub fn forget(&self, span: Span) {
        (span.start.get()..span.end.get())
            .step_by(CARD)
            .for_each(|card| self.bits.at(card).store(0, Relaxed));
    }

    #[inline(always)]
    pub fn card(&self, card: Address) -> u8 {
        self.bits.at(card.get()).load(Relaxed)
    }

    #[inline(always)]
    pub fn prefetch(&self, card: Address) {
        prefetch(Address::new(NonNull::from(self.bits.at(card.get())).cast()));
    }

    pub fn is_start(&self, address: Address) -> bool {
        self.card(address) >> (address.get() % CARD / WORD) & 1 != 0
    }

    /// The start of the object that reaches into `card` from before it. There must be one.
    #[inline]
    pub fn covering(&self, card: Address) -> Address {
        for back in 1..=REACH / CARD {
            let earlier = card.with(card.get() - back * CARD);
            if let Some(last) = self.card(earlier).checked_ilog2() {
                return earlier + last as usize * WORD;
            }
        }
        card.with(self.long_objects.at(card.get()).load(Relaxed))
    }
}
