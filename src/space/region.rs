//! A region, and the record that goes with it.

use std::ptr::NonNull;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU16, AtomicUsize};

use super::bitmap::{BLOCK, BLOCKS, Marks};
use super::holes::FreeCards;
use super::starts::Starts;
use super::table::{self, State};
use super::{CARD, CARDS, REGION};
use crate::object::{Header, Object};
use crate::os::{AHEAD, Address, Span, prefetch};
use crate::sync::AtomicU8;

/// A number that one thread at a time writes. Something else orders that with its reads, so it is relaxed.
#[derive(Default)]
pub(crate) struct Count(AtomicUsize);

impl Count {
    #[inline(always)]
    pub fn get(&self) -> usize {
        self.0.load(Relaxed)
    }

    #[inline(always)]
    pub fn set(&self, value: usize) {
        self.0.store(value, Relaxed);
    }
}

/// Everything that is known of one region. All zeros are a record, and a free region's marks, starts and
/// cards are clear. The other fields are set when it is taken, or before they are used.
#[repr(C, align(64))]
pub(crate) struct Record {
    /// Where compaction sends the objects before `split`, and those from there on, less their `offsets`.
    pub destinations: [AtomicPtr<u8>; 2],
    pub split: Count,
    /// Nothing was ever put beyond this many bytes, so the tables are clear from there.
    top: Count,
    /// The bytes of its objects that are not known to be dead.
    pub used: Count,
    /// The place of a candidate in the order of evacuation.
    pub rank: Count,
    /// The address of the large object that covers it.
    large: Count,
    /// Nonzero if one of its objects may have a destructor.
    destructors: Count,
    /// A large object's regions: how many come before this one, and how many there are.
    run: [Count; 2],
    /// One for the space that has it, and one for each batch of destructors that has yet to run in it.
    holders: AtomicUsize,
    /// Its place in the old generation's list, and in the order in which that got its regions.
    pub(super) index: Count,
    pub serial: Count,
    /// What the old generation counts as free in it, and the hole under which it is listed, if it is.
    pub(super) free: Count,
    pub(super) listed_hole: Count,
    pub(super) free_cards: FreeCards,
    /// During compaction, the live words before each block.
    pub offsets: [AtomicU16; BLOCKS],
    pub marks: Marks,
    pub starts: Starts,
    pub cards: [AtomicU8; CARDS],
}

/// One region of a heap, or the whole run of a large object by the region that has its header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Region {
    start: Address,
    record: Address,
}

impl std::ops::Deref for Region {
    type Target = Record;

    #[inline(always)]
    fn deref(&self) -> &Record {
        self.record()
    }
}

impl Region {
    /// Sorts before every region, as the bound of a search. It is not one.
    pub(super) const LOWEST: Self = Self { start: Address::NOWHERE, record: Address::NOWHERE };

    /// # Safety
    ///
    /// `position` is in a region, and the result is not used once that has gone back to its pool.
    #[inline(always)]
    pub unsafe fn containing(position: usize) -> Self {
        // SAFETY: the caller's promise.
        let record = Address::new(unsafe { table::record(Address::NOWHERE.with(position)) }.cast());
        // A record is in the same mapping as its region, and so lends it the right to that.
        Self { start: record.with(position & !(REGION - 1)), record }
    }

    #[inline(always)]
    pub fn of(object: Object) -> Self {
        // SAFETY: an object is in a region, for as long as it is one.
        unsafe { Self::containing(object.address().get()) }
    }

    #[inline(always)]
    pub fn record<'a>(self) -> &'a Record {
        // SAFETY: the promise made to `containing`. A record changes only through atomics.
        unsafe { NonNull::new_unchecked(self.record.cast::<Record>()).as_ref() }
    }

    /// Makes it the new, empty head of `run`.
    pub(super) fn begin(self, run: Span) {
        debug_assert_eq!(self.state(), State::NONE);
        [&self.top, &self.used, &self.large, &self.destructors, &self.free, &self.listed_hole]
            .iter()
            .for_each(|count| count.set(0));
        self.run[0].set((self.start - run.start) / REGION);
        self.run[1].set(run.len() / REGION);
        self.holders.store(1, Relaxed);
    }

    #[inline(always)]
    pub fn start(self) -> Address {
        self.start
    }

    /// All of its memory: more than one region's, for a large object.
    pub fn span(self) -> Span {
        let start = self.start.with(self.start.get() - self.run[0].get() * REGION);
        Span::at(start, self.run[1].get() * REGION)
    }

    /// The part of this one region that objects were ever put in.
    #[inline]
    pub fn filled(self) -> Span {
        Span::at(self.start, self.top.get())
    }

    #[inline]
    pub fn fill_to(self, end: Address) {
        self.top.set(self.top.get().max(end - self.start).min(REGION));
    }

    #[inline(always)]
    pub fn state(self) -> State {
        State::at(self.start.get())
    }

    pub fn set_state(self, state: State) {
        // SAFETY: every region of the run is registered, and goes with this one.
        self.run_starts().for_each(|start| unsafe { state.assign(start) });
    }

    fn run_starts(self) -> impl Iterator<Item = Address> {
        let span = self.span();
        (0..span.len() / REGION).map(move |index| span.start + index * REGION)
    }

    /// Makes the run that of one object at `place`, which is in this region.
    pub(super) fn hold_large(self, place: Span) {
        self.large.set(place.start.get());
        self.used.set(place.len());
        self.fill_to(place.end);
    }

    /// Lets each of a large object's cards lead to it. Until then, the rest of its records stay untouched.
    pub fn link_run(self) {
        for start in self.run_starts() {
            // SAFETY: it is a region of this run.
            unsafe { Self::containing(start.get()) }.large.set(self.large.get());
        }
    }

    /// # Safety
    ///
    /// This is the head of a run whose object is whole, or is in a run that was linked.
    #[inline]
    pub unsafe fn large_object(self) -> Object {
        // SAFETY: the caller's promise.
        unsafe { Object::at(self.start.with(self.large.get())) }
    }

    /// An old large object, unless filling it panicked. The world is stopped.
    pub fn whole_large_object(self) -> Option<Object> {
        // SAFETY: allocation in the old generation writes a header, which is absent until the object is whole.
        unsafe { (*self.large_place().start.cast::<Header>() != Header::ABSENT).then(|| self.large_object()) }
    }

    /// Where a large object is, or is to be.
    pub fn large_place(self) -> Span {
        Span::at(self.start.with(self.large.get()), self.used.get())
    }

    /// The bytes of its marked objects.
    pub fn marked_bytes(self) -> usize {
        if self.state().has(State::LARGE) {
            if self.marks.is_set(self.large_place().start) { self.used.get() } else { 0 }
        } else {
            self.marks.count(self.filled())
        }
    }

    /// Whether the object that has a word at `inside` is marked.
    ///
    /// # Safety
    ///
    /// It is an old object that holds pointers, or it starts there.
    #[inline]
    pub unsafe fn is_marked(inside: Address) -> bool {
        // SAFETY: the caller's promise; the run of such an object is linked.
        unsafe {
            let region = Self::containing(inside.get());
            let word =
                if region.state().has(State::LARGE) { region.large_object().address() } else { inside };
            Self::containing(word.get()).marks.is_set(word)
        }
    }

    pub fn clear_marks(self) {
        self.marks.clear(Span { start: self.start, end: self.filled().end.align_up(BLOCK) });
    }

    /// The objects that are not known to be dead, in an old region of small ones.
    pub fn objects(self) -> impl Iterator<Item = Object> {
        // SAFETY: only objects have a start, and the sweep takes those of the dead.
        self.record().starts.all(self.filled()).map(|start| unsafe { Object::at(start) })
    }

    /// The marked objects, in address order.
    ///
    /// # Safety
    ///
    /// The marks are those of a marking of the whole heap, and the objects stay as they are meanwhile.
    pub unsafe fn marked_objects(self) -> impl Iterator<Item = Object> {
        let mut rest = self.filled();
        std::iter::from_fn(move || {
            let start = self.marks.find(rest, |bits| bits);
            // SAFETY: every word of a small object is marked, so the next mark after one starts another.
            let object = (start < rest.end).then(|| unsafe { Object::at(start) })?;
            prefetch(start + AHEAD);
            rest.start = start + object.size();
            Some(object)
        })
    }

    /// Clears what a free region must not have.
    ///
    /// # Safety
    ///
    /// No other thread is using its record.
    pub unsafe fn clear_tables(self) {
        self.clear_marks();
        // A large object has no start, and clearing would make that page of the record resident.
        if self.large.get() == 0 {
            // SAFETY: the caller's promise.
            unsafe { self.starts.clear(self.filled()) }
        }
    }

    /// Clears its cards too, for the end of its heap.
    pub(super) fn clear_cards(self) {
        self.cards[..self.top.get().div_ceil(CARD)].iter().for_each(|card| card.store(0, Relaxed));
    }

    pub fn may_have_destructors(self) -> bool {
        self.destructors.get() != 0
    }

    pub fn set_may_have_destructors(self, may: bool) {
        self.destructors.set(may.into());
    }

    /// Keeps its dead objects where they are until a matching [`Pool::release`](super::Pool::release).
    pub fn hold(self) {
        self.holders.fetch_add(1, Relaxed);
    }

    /// Whether destructors have yet to run in it.
    pub fn is_held(self) -> bool {
        // Acquire: pairs with `let_go`, so that they have finished with its memory.
        self.holders.load(Acquire) > 1
    }

    /// Returns whether that was the last holder.
    pub(super) fn let_go(self) -> bool {
        self.holders.fetch_sub(1, AcqRel) == 1
    }
}

impl Object {
    #[inline(always)]
    pub fn is_marked(self) -> bool {
        Region::of(self).marks.is_set(self.address())
    }

    /// Whether a cycle has found it unreachable, and has yet to sweep it away.
    #[inline]
    pub fn awaits_sweep(self) -> bool {
        State::of(self).has(State::UNSWEPT) && !self.is_marked()
    }
}
