//! The one reservation of a heap, and what lies where in it.
//!
//! ```text
//! | old | survivor 0 | survivor 1 | Eden and its overflow | side tables |
//! ```
//!
//! Young objects are above old ones, so one comparison tells them apart, and a full collection slides
//! everything downwards.

use std::sync::Arc;

use super::bitmap::{BLOCK, Bitmap, BitmapPlace};
use super::cards::{Cards, CardsPlace};
use super::prefault::Prefaulter;
use super::starts::{LongObjectsPlace, StartBitsPlace, Starts};
use super::table::{Table, TablePlace};
use crate::error::HeapError;
use crate::os::{Address, HUGE_PAGE, PAGE, Reservation, Span, sanitizer};
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::{AtomicBool, AtomicUsize};

/// By this size, a space's tables fill a huge page each, and are read at random.
const HUGE_TABLES_FROM: usize = 128 << 20;
/// A space of this size is likely to go on growing.
const PREFAULT_FROM: usize = 4 << 20;
/// How far ahead of such a space its pages are faulted in.
const PREFAULT_AHEAD: usize = 3 * HUGE_PAGE;

type OffsetsPlace = TablePlace<AtomicUsize, BLOCK>;

pub struct Memory {
    reservation: Arc<Reservation>,
    prefaulter: Prefaulter,
    /// Also for the tables that a mark-sweep cycle writes to, since one fault can outlast a short pause.
    pub(super) prefaults_tables: bool,
    /// Every space.
    pub heap: Span,
    pub young: Span,
    cards: CardsPlace,
    start_bits: StartBitsPlace,
    long_objects: LongObjectsPlace,
    offsets: OffsetsPlace,
    /// One takes new marks; the other holds those of the last mark-sweep cycle.
    bitmaps: [BitmapPlace; 2],
    swapped: AtomicBool,
}

impl Memory {
    /// Reserves spaces of at least these sizes: old, the two survivors, and Eden. So many bytes of
    /// each may be faulted in ahead of need.
    pub fn reserve(sizes: [usize; 4], prefaultable: [usize; 4]) -> Result<(Self, [Extent; 4]), HeapError> {
        let sizes = sizes.map(|size| size.next_multiple_of(HUGE_PAGE));
        let (old_size, total) = (sizes[0], sizes.iter().sum());
        let bytes = total
            + CardsPlace::size(old_size)
            + StartBitsPlace::size(old_size)
            + LongObjectsPlace::size(old_size)
            + OffsetsPlace::size(total)
            + 2 * BitmapPlace::size(total);
        let reservation =
            Reservation::new(bytes).map_err(|source| HeapError::Reservation { bytes, source })?;

        let mut spare = reservation.span();
        let (heap, old) = (Span::at(spare.start, total), Span::at(spare.start, old_size));
        let extents = std::array::from_fn(|space| Extent {
            span: Span::at(
                spare.take(sizes[space]).expect("the reservation includes every space"),
                sizes[space],
            ),
            prefaultable: if Reservation::CAN_POPULATE { prefaultable[space] } else { 0 },
            touched: AtomicUsize::new(0),
            prefaulted: AtomicUsize::new(0),
        });
        // SAFETY: what is left of the reservation is untouched, and lives as long as the tables.
        let memory = unsafe {
            Self {
                heap,
                young: Span { start: old.end, end: heap.end },
                cards: TablePlace::carve(&mut spare, old),
                start_bits: TablePlace::carve(&mut spare, old),
                long_objects: TablePlace::carve(&mut spare, old),
                offsets: TablePlace::carve(&mut spare, heap),
                bitmaps: [(); 2].map(|()| TablePlace::carve(&mut spare, heap)),
                swapped: AtomicBool::new(false),
                reservation: Arc::new(reservation),
                prefaulter: Prefaulter::default(),
                prefaults_tables: false,
            }
        };
        Ok((memory, extents))
    }

    #[inline(always)]
    pub fn is_young(&self, object: Address) -> bool {
        object >= self.young.start
    }

    #[inline(always)]
    pub fn cards(&self) -> Cards<'_> {
        Cards(self.cards.open())
    }

    #[inline(always)]
    pub fn starts(&self) -> Starts<'_> {
        Starts { bits: self.start_bits.open(), long_objects: self.long_objects.open() }
    }

    /// For each block, where compaction puts its first live word.
    #[inline(always)]
    pub fn offsets(&self) -> Table<'_, AtomicUsize, BLOCK> {
        self.offsets.open()
    }

    #[inline(always)]
    fn bitmap(&self, previous: bool) -> &BitmapPlace {
        &self.bitmaps[usize::from(self.swapped.load(Relaxed) != previous)]
    }

    /// All clear, except while something is marking.
    #[inline(always)]
    pub fn marks(&self) -> Bitmap<'_> {
        self.bitmap(false).open()
    }

    /// What the last mark-sweep cycle found alive, and the holes handed out since.
    #[inline(always)]
    pub(super) fn occupied(&self) -> Bitmap<'_> {
        self.bitmap(true).open()
    }

    pub(super) fn swap_bitmaps(&self) {
        self.swapped.fetch_xor(true, Relaxed);
    }

    /// # Safety
    ///
    /// The world is stopped, and no worker is running.
    pub unsafe fn clear_marks(&self, span: Span) {
        // SAFETY: the caller's promise.
        unsafe { self.bitmap(false).clear(span) }
    }

    /// # Safety
    ///
    /// As for [`Self::clear_marks`].
    pub(super) unsafe fn clear_occupied(&self, span: Span) {
        // SAFETY: the caller's promise.
        unsafe { self.bitmap(true).clear(span) }
    }

    /// # Safety
    ///
    /// As for [`Self::clear_marks`].
    pub unsafe fn clear_starts(&self, span: Span) {
        // SAFETY: the caller's promise.
        unsafe { self.start_bits.clear(span) }
    }

    /// Gives the pages of `span` back to the system.
    ///
    /// # Safety
    ///
    /// `span` holds no object.
    pub unsafe fn release(&self, span: Span) {
        // SAFETY: the caller's promise.
        unsafe { self.reservation.release(span) }
    }

    /// Has a pointer into `span` that the collector missed fail at once, if `overwrite` is set or
    /// AddressSanitizer is watching.
    ///
    /// # Safety
    ///
    /// `span` holds no object, and has been touched.
    pub unsafe fn poison(&self, span: Span, overwrite: bool) {
        if overwrite && !span.is_empty() {
            sanitizer::permit(span);
            // SAFETY: the caller's promise. The pattern reads as a forwarded header or a wild pointer.
            unsafe { span.start.cast::<u8>().write_bytes(0xDB, span.len()) }
        }
        sanitizer::forbid(span);
    }

    fn prefault(&self, span: Span) {
        self.prefaulter.request(&self.reservation, span);
        if self.prefaults_tables && !self.is_young(span.start) {
            let [_, cards, starts, _, _, marks, other_marks] = self.with_tables(span);
            [cards, starts, marks, other_marks]
                .into_iter()
                .for_each(|table| self.prefaulter.request(&self.reservation, table));
        }
    }

    fn with_tables(&self, span: Span) -> [Span; 7] {
        [
            span,
            self.cards.memory_for(span),
            self.start_bits.memory_for(span),
            self.long_objects.memory_for(span),
            self.offsets.memory_for(span),
            self.bitmaps[0].memory_for(span),
            self.bitmaps[1].memory_for(span),
        ]
    }
}

/// The addresses reserved for one space, and how many of them are in use or were lately.
pub struct Extent {
    pub span: Span,
    touched: AtomicUsize,
    prefaultable: usize,
    prefaulted: AtomicUsize,
}

impl Extent {
    /// An upper bound on the space's resident size, apart from the pages faulted in ahead of it.
    pub fn touched(&self) -> usize {
        self.touched.load(Relaxed)
    }

    /// Makes the space usable up to `end`.
    #[inline]
    pub fn touch(&self, memory: &Memory, end: Address) {
        // Acquire: pairs with `grow`, so that the pages are committed before they are used.
        if end - self.span.start > self.touched.load(Acquire) {
            self.grow(memory, end);
        }
    }

    #[cold]
    fn grow(&self, memory: &Memory, end: Address) {
        assert!(end <= self.span.end, "a space outgrew its reservation");
        let (before, is_big) = (self.touched(), end - self.span.start > HUGE_PAGE);
        if is_big && before <= HUGE_PAGE {
            memory.reservation.prefer_huge_pages(self.span);
        }
        if before <= HUGE_TABLES_FROM && end - self.span.start > HUGE_TABLES_FROM {
            let tables =
                memory.with_tables(Span { start: self.span.start + HUGE_TABLES_FROM, end: self.span.end });
            tables[1..].iter().for_each(|&table| memory.reservation.prefer_huge_pages(table));
        }
        let fresh = Span {
            start: self.span.start + before,
            end: end.align_up(if is_big { HUGE_PAGE } else { PAGE }),
        };
        if !fresh.is_empty() {
            memory.with_tables(fresh).into_iter().for_each(|span| memory.reservation.commit(span));
            self.touched.fetch_max(fresh.end - self.span.start, Release);
            let end = (self.span.start + self.prefaultable).min(fresh.end + PREFAULT_AHEAD);
            if before >= PREFAULT_FROM && end > fresh.end {
                let asked = self.prefaulted.swap(end - self.span.start, Relaxed);
                let start = fresh.end.max(self.span.start + asked).min(end);
                memory.prefault(Span { start, end });
            }
        }
    }

    /// Gives back what lies beyond the first `keep` bytes, with its share of the tables.
    ///
    /// # Safety
    ///
    /// The world is stopped. That part holds no object, and its cards, starts and marks are clear.
    pub unsafe fn trim(&self, memory: &Memory, keep: usize) {
        let (keep, touched) = (keep.next_multiple_of(HUGE_PAGE), self.touched());
        if keep < touched {
            let end = self.span.end.min(self.span.start + touched + PREFAULT_AHEAD);
            for span in memory.with_tables(Span { start: self.span.start + keep, end }) {
                // SAFETY: the tables that must stay zero are zero; the others are written before use.
                unsafe { memory.reservation.release(span) }
            }
            self.touched.store(keep, Relaxed);
            self.prefaulted.store(keep, Relaxed);
        }
    }
}
