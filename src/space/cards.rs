//! Which parts of the old generation were written to since the last collection.
//!
//! Every dirty card is also in some log, so a young collection never reads a clean one.

use super::table::{Table, TablePlace};
use crate::os::Address;
use crate::sync::AtomicU8;
use crate::sync::Ordering::Relaxed;

/// One cache line, so that a dirty card costs about one miss.
pub const CARD: usize = 64;

pub type CardsPlace = TablePlace<AtomicU8, CARD>;

/// Stopping the world orders these accesses with the collector's, so they are relaxed.
pub struct Cards<'heap>(pub(crate) Table<'heap, AtomicU8, CARD>);

impl Cards<'_> {
    /// Two threads that race for a clean card may both log it; see [`Self::deduplicate`].
    #[inline(always)]
    pub fn dirty(&self, inside: Address, log: &mut Vec<Address>) {
        let state = self.0.at(inside.get());
        if state.load(Relaxed) == 0 {
            state.store(1, Relaxed);
            log.push(inside.align_down(CARD));
        }
    }

    #[inline(always)]
    pub fn is_dirty(&self, inside: Address) -> bool {
        self.0.at(inside.get()).load(Relaxed) != 0
    }

    #[inline(always)]
    pub fn clean(&self, card: Address) {
        self.0.at(card.get()).store(0, Relaxed);
    }

    pub fn clean_all(&self, log: &mut Vec<Address>) {
        log.drain(..).for_each(|card| self.clean(card));
    }

    pub fn deduplicate(&self, log: &mut Vec<Address>) {
        let logged = std::mem::take(log);
        logged.iter().for_each(|&card| self.clean(card));
        logged.iter().for_each(|&card| self.dirty(card, log));
    }

    /// Whether a card before `card` is dirty and overlaps the unit that starts at `unit`.
    #[inline]
    pub fn dirty_earlier(&self, unit: Address, card: Address) -> bool {
        // Backwards, so that all the cards of one unit together read each of its cards once.
        (unit.get() / CARD..card.get() / CARD).rev().any(|index| self.0.at(index * CARD).load(Relaxed) != 0)
    }
}
