//! One key's place in a map.

use std::cell::RefMut;
use std::fmt;

use super::{KeyHash, Table};
use crate::cell::GcRefMut;
use crate::error::{OutOfMemory, or_panic};
use crate::mutator::Mutator;
use crate::trace::Trace;

/// One key's place in a [`GcMap`](super::GcMap), filled or not. It borrows the map mutably.
#[must_use = "an entry inserts nothing by itself"]
pub struct Entry<'a, 'gc, K, V> {
    m: &'gc Mutator,
    table: RefMut<'a, Table<'gc, (K, V)>>,
    hash: KeyHash,
    key: K,
    place: Option<usize>,
}

impl<'a, 'gc, K: Trace + Eq, V: Trace> Entry<'a, 'gc, K, V> {
    #[inline]
    pub(super) fn new(m: &'gc Mutator, table: RefMut<'a, Table<'gc, (K, V)>>, hash: KeyHash, key: K) -> Self {
        Self { place: table.look_up(hash, &key).map(|(place, _)| place), m, table, hash, key }
    }

    /// The key that was asked for.
    pub fn key(&self) -> &K {
        &self.key
    }

    /// The key's value, if it has one.
    pub fn get(&self) -> Option<&V> {
        Some(&self.table[self.place?].1)
    }

    /// Changes the key's value, if it has one.
    #[inline]
    pub fn and_modify(mut self, change: impl FnOnce(&mut V)) -> Self {
        if let Some(place) = self.place {
            self.table.visit(self.m, place, |entry| change(&mut entry.1));
        }
        self
    }

    /// The key's value, which is `value` if it had none.
    ///
    /// # Panics
    ///
    /// If the key is new and the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn or_insert(self, value: V) -> GcRefMut<'a, V> {
        self.or_insert_with(|| value)
    }

    /// The key's value, which is the default if it had none.
    ///
    /// # Panics
    ///
    /// If the key is new and the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn or_default(self) -> GcRefMut<'a, V>
    where
        V: Default,
    {
        self.or_insert_with(V::default)
    }

    /// The key's value, which `make` gives if it had none.
    ///
    /// # Panics
    ///
    /// If the key is new and the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn or_insert_with(self, make: impl FnOnce() -> V) -> GcRefMut<'a, V> {
        or_panic(self.or_try_insert_with(make))
    }

    /// Like [`or_insert_with`](Self::or_insert_with).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. The map is unchanged.
    #[inline]
    #[track_caller]
    pub fn or_try_insert_with(mut self, make: impl FnOnce() -> V) -> Result<GcRefMut<'a, V>, OutOfMemory> {
        let place = match self.place {
            Some(place) => place,
            None => self.table.add(self.m, self.hash, (self.key, make()))?,
        };
        Ok(Table::into_part(self.table, self.m, place, |entry| &mut entry.1))
    }
}

impl<K: Trace + Eq + fmt::Debug, V: Trace + fmt::Debug> fmt::Debug for Entry<'_, '_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Entry").field("key", self.key()).field("value", &self.get()).finish()
    }
}
