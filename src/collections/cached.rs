//! Looking up one key many times, as an instruction that names a field does.

use std::cell::Cell;
use std::hash::Hash;

use super::{GcMap, KeyHash, Table};
use crate::error::{OutOfMemory, or_panic};
use crate::mutator::Mutator;
use crate::{Lockable, Trace};

/// A key with its hash, and the place where a [`GcMap`] last had it: an inline cache.
///
/// Maps that were filled in the same order have their keys in the same places, so one of these serves
/// every instance of a class. It gives the right answer for any map: if the key is not in the
/// remembered place, it is looked up as usual, but without hashing it again.
///
/// ```
/// use tenure::collections::CachedKey;
/// use tenure::{GcMap, Heap};
///
/// Heap::default().enter(|m| {
///     let points = [1, 2].map(|y| GcMap::from_iter(m, [('x', 0), ('y', y)]));
///     let y = CachedKey::new('y');
///     assert_eq!(points.map(|point| point.get_cached(&y)), [Some(1), Some(2)]);
/// });
/// ```
#[derive(Clone, Trace, Lockable)]
pub struct CachedKey<K> {
    key: K,
    hash: KeyHash,
    place: Cell<u32>,
}

impl<K: Hash> CachedKey<K> {
    /// Hashes `key`.
    #[inline]
    pub fn new(key: K) -> Self {
        Self { hash: KeyHash::of(&key), key, place: Cell::new(0) }
    }
}

impl<K> CachedKey<K> {
    /// The key itself.
    #[inline(always)]
    pub fn key(&self) -> &K {
        &self.key
    }

    #[inline(always)]
    fn find<'a, V>(&self, table: &'a Table<'_, (K, V)>) -> Option<(usize, &'a V)>
    where
        K: Eq,
    {
        let guess = self.place.get() as usize;
        if let Some((_, value)) = table.examine(guess, self.hash, |entry| entry.0 == self.key) {
            return Some((guess, value));
        }
        self.search(table)
    }

    /// Out of line, to leave an interpreter's loop its registers.
    #[cold]
    #[inline(never)]
    fn search<'a, V>(&self, table: &'a Table<'_, (K, V)>) -> Option<(usize, &'a V)>
    where
        K: Eq,
    {
        let (place, (_, value)) = table.look_up(self.hash, &self.key)?;
        self.place.set(place as u32);
        Some((place, value))
    }
}

impl<K: std::fmt::Debug> std::fmt::Debug for CachedKey<K> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("CachedKey").field(&self.key).finish()
    }
}

impl<K: Eq, V: Clone> GcMap<'_, K, V> {
    /// Like [`get`](Self::get), for a key that is looked up again and again.
    ///
    /// # Panics
    ///
    /// If the map is mutably borrowed.
    #[inline(always)]
    #[track_caller]
    pub fn get_cached(&self, key: &CachedKey<K>) -> Option<V> {
        key.find(&self.0.read()).map(|(_, value)| value.clone())
    }
}

impl<'gc, K: Trace + Eq + Clone, V: Trace> GcMap<'gc, K, V> {
    /// Like [`insert`](Self::insert), for a key that is looked up again and again.
    ///
    /// # Panics
    ///
    /// If the map is borrowed, or the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn insert_cached(&self, m: &'gc Mutator, key: &CachedKey<K>, value: V) -> Option<V> {
        or_panic(self.try_insert_cached(m, key, value))
    }

    /// Like [`insert_cached`](Self::insert_cached).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. The map is unchanged.
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[inline]
    #[track_caller]
    pub fn try_insert_cached(
        &self,
        m: &'gc Mutator,
        key: &CachedKey<K>,
        value: V,
    ) -> Result<Option<V>, OutOfMemory> {
        let mut table = self.0.write();
        match key.find(&table) {
            Some((place, _)) => Ok(Some(table.replace(m, place, |entry| &mut entry.1, value))),
            None => table.add(m, key.hash, (key.key.clone(), value)).map(|_| None),
        }
    }
}
