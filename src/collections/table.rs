//! The hash table behind maps, sets and the weak tables.
//!
//! Entries lie in insertion order, each with its hash, so rebuilding runs no user code. Removing leaves
//! a gap, which the next rebuild closes. Up to eight entries are found by comparing one byte of each
//! hash, all in one word. A larger table has an index, probed linearly and at most half full.

use std::cell::RefMut;

use super::buffer::{Buffer, LEAST_CAPACITY};
use super::{KeyHash, SliceMut};
use crate::Trace;
use crate::cell::GcRefMut;
use crate::error::OutOfMemory;
use crate::mutator::Mutator;
use crate::trace::owned_bytes;

const SMALL: usize = 8;
const LOW_BITS: u64 = 0x0101_0101_0101_0101;
const HIGH_BITS: u64 = LOW_BITS << 7;

/// A word of the index holds the top of a hash, above an entry's place plus one, or is one of these.
const NEVER_USED: u32 = 0;
const REMOVED: u32 = u32::MAX;
/// The index is twice as long, and a hash has 31 bits that vary.
const MOST_ENTRIES: usize = 1 << 30;

#[derive(Trace)]
pub(super) struct Hashed<T> {
    hash: KeyHash,
    pub item: T,
}

#[derive(Trace)]
pub(crate) struct Table<'gc, T> {
    entries: Buffer<'gc, Option<Hashed<T>>>,
    index: Buffer<'gc, u32>,
    /// With an index, the number of items. Without, the top byte of each entry's hash, or zero for a gap.
    summary: u64,
}

#[inline(always)]
fn top_byte(hash: KeyHash) -> u64 {
    u64::from(hash.get() >> 24)
}

impl<'gc, T> Table<'gc, T> {
    #[inline(always)]
    pub const fn new() -> Self {
        Self { entries: Buffer::new(), index: Buffer::new(), summary: 0 }
    }

    #[inline]
    pub fn len(&self) -> usize {
        if self.index.is_allocated() {
            self.summary as usize
        } else {
            (self.summary & HIGH_BITS).count_ones() as usize
        }
    }

    /// How many items it can have before it is rebuilt.
    pub fn capacity(&self) -> usize {
        self.len() + self.room()
    }

    #[inline(always)]
    fn room(&self) -> usize {
        self.entries.capacity() - self.entries.len()
    }

    /// The item with this hash that `matches`, and its place.
    #[inline(always)]
    pub fn find(&self, hash: KeyHash, mut matches: impl FnMut(&T) -> bool) -> Option<(usize, &T)> {
        let entries = &*self.entries;
        let mut examine = |place: usize| {
            let entry = entries.get(place)?.as_ref()?;
            (entry.hash == hash && matches(&entry.item)).then_some((place, &entry.item))
        };
        if !self.index.is_allocated() {
            let differences = self.summary ^ (top_byte(hash) * LOW_BITS);
            let mut candidates = differences.wrapping_sub(LOW_BITS) & !differences & HIGH_BITS;
            while candidates != 0 {
                if let Some(found) = examine(candidates.trailing_zeros() as usize / 8) {
                    return Some(found);
                }
                candidates &= candidates - 1;
            }
            return None;
        }
        let index = &*self.index;
        let mask = index.len() - 1;
        let mut at = hash.get() as usize;
        loop {
            let word = index[at & mask];
            if (word ^ hash.get()) as usize <= mask
                && let Some(found) = examine((word as usize & mask).wrapping_sub(1))
            {
                return Some(found);
            }
            if word == NEVER_USED {
                return None;
            }
            at += 1;
        }
    }

    /// The first item at `cursor` or after it. The cursor moves past it.
    #[inline]
    pub fn advance(&self, cursor: &mut usize) -> Option<&T> {
        loop {
            let entry = self.entries.get(*cursor)?;
            *cursor += 1;
            if let Some(entry) = entry {
                return Some(&entry.item);
            }
        }
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.entries.iter().flatten().map(|entry| &entry.item)
    }

    /// Removes the item with this hash that `matches`.
    #[inline]
    pub fn remove(&mut self, hash: KeyHash, matches: impl FnMut(&T) -> bool) -> Option<T> {
        let (place, _) = self.find(hash, matches)?;
        self.remove_at(place)
    }

    #[inline]
    pub fn remove_at(&mut self, place: usize) -> Option<T> {
        let Hashed { hash, item } = self.entries.take(place)?;
        if self.index.is_allocated() {
            let word = self.index_word(hash, place);
            *self.probe(hash, |seen| seen == word) = REMOVED;
            self.summary -= 1;
        } else {
            self.summary &= !(0xFF << (place * 8));
        }
        Some(item)
    }

    /// Removes the items that `keep` refuses. It is given their places.
    pub fn retain(&mut self, mut keep: impl FnMut(&mut Self, usize) -> bool) {
        for place in 0..self.entries.len() {
            if self.entries[place].is_some() && !keep(self, place) {
                self.remove_at(place);
            }
        }
    }

    /// Removes the dead items if their `count` is a fair part of the table, and says whether it did.
    /// One pass in order and a new index then miss the cache far less than removing them one by one.
    pub fn sweep_if_many(&mut self, count: usize, is_dead: impl Fn(&T) -> bool) -> bool {
        let is_many = count > self.entries.capacity() / 16;
        if is_many {
            let mut used = 0;
            for place in 0..self.entries.len() {
                match &self.entries[place] {
                    Some(entry) if is_dead(&entry.item) => drop(self.entries.take(place)),
                    Some(_) => used = place + 1,
                    None => {}
                }
            }
            self.entries.truncate(used);
            self.reindex();
        }
        is_many
    }

    fn reindex(&mut self) {
        self.summary = 0;
        self.index.zero();
        for place in 0..self.entries.len() {
            if let Some(entry) = &self.entries[place] {
                self.enter(entry.hash, place);
            }
        }
    }

    pub fn drain(&mut self) -> Vec<T> {
        let items =
            (0..self.entries.len()).filter_map(|place| Some(self.entries.take(place)?.item)).collect();
        self.clear();
        items
    }

    pub fn clear(&mut self) {
        if !self.entries.is_empty() {
            self.summary = 0;
            self.index.zero();
            self.entries.truncate(0);
        }
    }

    #[inline(always)]
    fn index_word(&self, hash: KeyHash, place: usize) -> u32 {
        hash.get() & !(self.index.len() as u32 - 1) | (place as u32 + 1)
    }

    /// The first word on the path of `hash` that is `wanted`. There is one.
    #[inline(always)]
    fn probe(&mut self, hash: KeyHash, wanted: impl Fn(u32) -> bool) -> &mut u32 {
        let index = self.index.numbers();
        let mask = index.len() - 1;
        let mut at = hash.get() as usize;
        while !wanted(index[at & mask]) {
            at += 1;
        }
        &mut index[at & mask]
    }

    /// Makes the entry at `place` findable.
    #[inline(always)]
    fn enter(&mut self, hash: KeyHash, place: usize) {
        if self.index.is_allocated() {
            let word = self.index_word(hash, place);
            *self.probe(hash, |seen| seen == NEVER_USED || seen == REMOVED) = word;
            self.summary += 1;
        } else {
            self.summary |= top_byte(hash) << (place * 8);
        }
    }
}

impl<T> std::ops::Index<usize> for Table<'_, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, place: usize) -> &T {
        &self.entries[place].as_ref().expect("there is an item at this place").item
    }
}

#[inline(always)]
fn item_mut<T>(entry: &mut Option<Hashed<T>>) -> &mut T {
    &mut entry.as_mut().expect("there is an item at this place").item
}

impl<'gc, T: Trace> Table<'gc, T> {
    /// Adds an item without looking for an equal one, and returns its place.
    #[inline(always)]
    pub fn add(&mut self, m: &'gc Mutator, hash: KeyHash, item: T) -> Result<usize, OutOfMemory> {
        self.reserve(m, 1)?;
        let place = self.entries.len();
        self.entries.push(m, Some(Hashed { hash, item }))?;
        self.enter(hash, place);
        Ok(place)
    }

    /// Replaces the part of an item that `part` picks, which must change nothing itself.
    #[inline(always)]
    pub fn replace<P: Trace>(
        &mut self,
        m: &Mutator,
        place: usize,
        part: impl FnOnce(&mut T) -> &mut P,
        value: P,
    ) -> P {
        self.entries.replace_part(m, place, |entry| part(item_mut(entry)), value)
    }

    /// Lends the part of an item that `part` picks, for as long as `this` is borrowed.
    #[inline(always)]
    pub(super) fn into_part<'a, P: Trace>(
        this: RefMut<'a, Self>,
        m: &'a Mutator,
        place: usize,
        part: impl FnOnce(&mut T) -> &mut P,
    ) -> GcRefMut<'a, P> {
        let position = this.entries.position(place);
        // SAFETY: the guard passes the barrier for the part.
        let part =
            RefMut::map(this, |table| part(item_mut(unsafe { &mut table.entries.without_barrier()[place] })));
        GcRefMut::at(m, position, part)
    }

    /// Lends the item at `place` to `visit`.
    pub(super) fn visit<R>(&mut self, m: &Mutator, place: usize, visit: impl FnOnce(&mut T) -> R) -> R {
        let position = self.entries.position(place);
        let item = item_mut(&mut self.entries.lend(m, place..place + 1)[0]);
        let owned = owned_bytes::<T, false>(item);
        let result = visit(item);
        m.recharge(position, owned, owned_bytes::<T, false>(item));
        result
    }

    /// Lends every entry. The caller leaves gaps and hashes as they are.
    pub(super) fn into_entries<'a>(
        this: RefMut<'a, Self>,
        m: &'a Mutator,
    ) -> SliceMut<'a, 'gc, Option<Hashed<T>>> {
        SliceMut::new(m, RefMut::map(this, |table| &mut table.entries))
    }

    #[inline(always)]
    pub fn reserve(&mut self, m: &'gc Mutator, additional: usize) -> Result<(), OutOfMemory> {
        if additional > self.room() { self.make_room(m, additional) } else { Ok(()) }
    }

    /// Leaves at least half free, so that rebuilding takes amortised constant time. A table that is
    /// nearly all gaps shrinks, but by halves, in case it is about to fill again.
    #[inline(never)]
    fn make_room(&mut self, m: &'gc Mutator, additional: usize) -> Result<(), OutOfMemory> {
        let (items, capacity) = (self.len(), self.entries.capacity());
        let needed = items.saturating_add(additional.max(items)).max(LEAST_CAPACITY);
        self.rebuild(m, needed.max(if needed < capacity / 8 { capacity / 2 } else { capacity }))
    }

    pub fn shrink_to_fit(&mut self, m: &'gc Mutator) -> Result<(), OutOfMemory> {
        self.rebuild(m, self.len())
    }

    /// Closes the gaps, with room for at least `capacity` entries. A failure changes nothing.
    #[inline]
    fn rebuild(&mut self, m: &'gc Mutator, capacity: usize) -> Result<(), OutOfMemory> {
        if capacity > MOST_ENTRIES {
            return Err(OutOfMemory::too_many_entries(MOST_ENTRIES));
        }
        let capacity = if capacity == 0 { 0 } else { capacity.next_power_of_two() };
        if capacity == self.entries.capacity() {
            self.close_gaps(m);
        } else {
            let entries = Buffer::with_capacity(m, capacity)?;
            let index = Buffer::with_capacity(m, if capacity > SMALL { 2 * capacity } else { 0 })?;
            self.close_gaps(m);
            self.entries.move_into(m, entries);
            self.index.truncate(0);
            self.index.move_into(m, index);
        }
        self.reindex();
        Ok(())
    }

    fn close_gaps(&mut self, m: &Mutator) {
        let (items, used) = (self.len(), self.entries.len());
        if items == used {
            return;
        }
        // Only the places that are filled pass the barrier: the rest may be most of the table.
        let mut filled = 0;
        for place in 0..used {
            if self.entries[place].is_some() {
                if filled != place {
                    let entry = self.entries.take(place);
                    self.entries.lend(m, filled..filled + 1)[0] = entry;
                }
                filled += 1;
            }
        }
        self.entries.truncate(items);
    }
}
