//! The heap's memory: Eden, two survivor spaces, the old generation, and their side tables.

mod bitmap;
mod bump;
mod cards;
mod holes;
mod logs;
mod memory;
mod metaspace;
mod old;
mod prefault;
mod starts;
mod table;

pub(crate) use bitmap::{BLOCK, Bitmap};
pub(crate) use bump::Bump;
pub(crate) use cards::CARD;
#[cfg(all(loom, test))]
pub(crate) use cards::CardWrite;
pub(crate) use logs::{Logs, OFF_HEAP_BLOCK};
pub(crate) use memory::{Extent, Memory};
pub(crate) use metaspace::{Metaspace, Text};
pub(crate) use old::Old;
pub(crate) use starts::Starts;
pub(crate) use table::Table;

use crate::config::{Settings, split_young};
use crate::error::HeapError;
use crate::object::Object;
use crate::os::{Address, HUGE_PAGE, Span, WORD, sanitizer};
use crate::sync::AtomicUsize;
use crate::sync::Ordering::Relaxed;

pub(crate) struct Spaces {
    pub memory: Memory,
    pub eden: Young,
    pub survivors: [Young; 2],
    pub old: Old,
    /// Which survivor space holds objects.
    from: AtomicUsize,
}

/// Eden or a survivor space.
pub(crate) struct Young {
    pub extent: Extent,
    pub bump: Bump,
}

impl Young {
    #[inline]
    pub fn carve(&self, memory: &Memory, least: usize, wanted: usize) -> Option<Span> {
        let (offset, bytes) = self.bump.carve(least, wanted)?;
        let buffer = Span::at(self.extent.span.start + offset, bytes);
        self.extent.touch(memory, buffer.end);
        sanitizer::permit(buffer);
        Some(buffer)
    }

    pub fn give_back(&self, unused: Span) {
        if !unused.is_empty() {
            self.bump.give_back(unused.start - self.extent.span.start, unused.end - self.extent.span.start);
        }
    }

    pub fn filled(&self) -> Span {
        Span::at(self.extent.span.start, self.bump.used())
    }
}

impl Spaces {
    pub fn reserve(settings: &Settings) -> Result<Self, HeapError> {
        // Old space can take every object there may be, so promotion never stops midway. The extra
        // quarter is for rounding to cards; the stress mode moves everything above the top.
        let most = settings.max_size + settings.overflow_allowance;
        let old = (most + most / 4 + HUGE_PAGE * settings.gc_threads) << u32::from(settings.full_gc_a_lot);
        let (_, survivor) = split_young(settings.max_young_size, settings.survivor_ratio);
        let eden = settings.max_young_size + settings.overflow_allowance;
        let has_spare_core = settings.gc_threads > 1 && settings.parallel_young != Some(false);
        // Short pauses keep an open young generation small.
        let young = if settings.conc_mark_sweep {
            settings.min_young_size.unwrap_or(HUGE_PAGE)
        } else {
            settings.max_young_size
        };
        // Only as far as leaves the bound on resident memory intact.
        let prefaultable =
            [settings.max_size.saturating_sub(young), survivor, survivor, settings.overflow_allowance / 4]
                .map(|bytes| if has_spare_core { bytes } else { 0 });
        let (mut memory, [old, first, second, eden]) =
            Memory::reserve([old, survivor, survivor, eden], prefaultable)?;
        memory.prefaults_tables = settings.conc_mark_sweep;
        let [first, second, eden] =
            [first, second, eden].map(|extent| Young { extent, bump: Bump::default() });
        Ok(Self { memory, eden, survivors: [first, second], old: Old::new(old), from: AtomicUsize::new(0) })
    }

    pub fn occupied_survivor(&self) -> usize {
        self.from.load(Relaxed)
    }

    pub fn source_survivor(&self) -> &Young {
        &self.survivors[self.occupied_survivor()]
    }

    pub fn target_survivor(&self) -> &Young {
        &self.survivors[1 - self.occupied_survivor()]
    }

    /// The ranges that hold objects, in address order.
    pub fn filled(&self) -> [Span; 3] {
        [self.old.filled(), self.source_survivor().filled(), self.eden.filled()]
    }

    /// Everything alive has left Eden and the occupied survivor space.
    pub fn evacuated(&self) {
        self.eden.bump.reset();
        self.source_survivor().bump.reset();
        self.from.fetch_xor(1, Relaxed);
    }

    /// Calls `scan` with each object that has a dirty word in `card`, and a window on the units to scan.
    ///
    /// A unit belongs to the card of its first dirty word, so workers that take different cards never
    /// share a unit, and none is scanned twice.
    ///
    /// # Safety
    ///
    /// The world is stopped, and each dirty word of `card` is, or was, part of an object.
    #[inline(always)]
    pub unsafe fn scan_card(&self, card: Address, mut scan: impl FnMut(Object, Span)) {
        let memory = &self.memory;
        let occupied = self.old.occupied_words(memory, card);
        let starts = u32::from(memory.starts().card(card) & occupied);
        let mut dirty = u32::from(memory.cards().words(card) & occupied);
        // From the last dirty word down, one object at a time.
        while let Some(last) = dirty.checked_ilog2() {
            let end = card + (last as usize + 1) * WORD;
            if let Some(first) = (starts & ((2 << last) - 1)).checked_ilog2() {
                let start = card + first as usize * WORD;
                dirty &= (1 << first) - 1;
                // SAFETY: a start bit in occupied memory is that of an object.
                scan(unsafe { Object::at(start) }, Span { start, end });
                continue;
            }
            // SAFETY: the word is in use and nothing starts before it here, so an object reaches in.
            let object = unsafe { Object::at(memory.starts().covering(card)) };
            let unit = object.unit_at(card + dirty.trailing_zeros() as usize * WORD);
            let is_taken = unit < card && memory.cards().any_dirty(Span { start: unit, end: card });
            return scan(object, Span { start: if is_taken { card } else { unit }, end });
        }
    }
}
