//! A hash map.

use std::borrow::Borrow;
use std::cell::BorrowError;
use std::fmt;
use std::hash::Hash;
use std::mem::needs_drop;

use super::table::MOST_ENTRIES;
use super::{Entry, Guarded, KeyHash, MapIter, MapMut, MapRef, Table};
use crate::Trace;
use crate::cell::GcRefMut;
use crate::error::{OutOfMemory, or_panic};
use crate::intake::Intake;
use crate::mutator::Mutator;

/// Reading more entries than this would take hours, even if they all had one key. The endless iterators
/// of the standard library promise `usize::MAX`.
const MOST_READ: usize = crate::os::capped(1 << 40) - 1;

/// A hash map whose entries are in the heap, and which changes through a shared reference.
///
/// It iterates in insertion order. A [`Gc`](crate::Gc) key goes by value; wrap it in
/// [`ByIdentity`](crate::ByIdentity) to go by identity. Keys are hashed with a random secret, once: no
/// `Hash` or `Eq` runs when the map grows or the heap is collected.
///
/// ```
/// use tenure::{Gc, GcMap, Heap};
///
/// Heap::default().enter(|m| {
///     let counts = GcMap::new();
///     for word in ["to", "be", "or", "not", "to", "be"] {
///         *counts.entry(m, Gc::from_str(m, word)).or_insert(0) += 1;
///     }
///     assert_eq!(counts.get("be"), Some(2));
///     assert_eq!(format!("{counts:?}"), r#"{"to": 2, "be": 2, "or": 1, "not": 1}"#);
/// });
/// ```
///
/// # Panics
///
/// Borrows are checked as in a `RefCell`. The map is *borrowed* while a guard, an [`Entry`] or an iterator of
/// it is alive, and *mutably borrowed* while that can change it, or during the callback of
/// [`retain`](Self::retain). A method that panics when the heap is out of memory has a `try_` form, which
/// returns that error instead but checks borrows in the same way. A map of 2³⁰ entries counts as out of
/// memory.
#[derive(Trace)]
pub struct GcMap<'gc, K, V>(pub(super) Guarded<Table<'gc, (K, V)>>);

impl<K, V> Table<'_, (K, V)> {
    /// The place of `key` and its entry.
    #[inline(always)]
    pub(super) fn look_up<Q: ?Sized + Eq>(&self, hash: KeyHash, key: &Q) -> Option<(usize, &(K, V))>
    where
        K: Borrow<Q>,
    {
        self.find(hash, |entry| entry.0.borrow() == key)
    }
}

impl<'gc, K, V> GcMap<'gc, K, V> {
    /// An empty map. It allocates nothing.
    ///
    /// ```
    /// # use tenure::{Gc, GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let ages = m.root(GcMap::<Gc<str>, u32>::new()); // A root needs the types spelled out.
    /// assert!(ages.borrow(m).is_empty());
    /// # });
    /// ```
    #[inline]
    #[must_use]
    pub const fn new() -> Self {
        Self(Guarded::new(Table::new()))
    }

    /// The number of entries.
    ///
    /// # Panics
    ///
    /// If the map is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn len(&self) -> usize {
        self.0.read().len()
    }

    /// Whether there are no entries.
    ///
    /// # Panics
    ///
    /// If the map is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many entries it can hold without allocating, if none is removed meanwhile.
    ///
    /// # Panics
    ///
    /// If the map is mutably borrowed.
    #[track_caller]
    pub fn capacity(&self) -> usize {
        self.0.read().capacity()
    }

    /// Borrows the map, to read keys and values by reference.
    ///
    /// ```
    /// # use tenure::{GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let names = GcMap::from_iter(m, [(1, String::from("Ada"))]);
    /// assert_eq!(names.borrow().get(&1).map(String::len), Some(3));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn borrow(&self) -> MapRef<'_, 'gc, K, V> {
        MapRef(self.0.read())
    }

    /// Like [`borrow`](Self::borrow), but fails if the map is borrowed mutably.
    pub fn try_borrow(&self) -> Result<MapRef<'_, 'gc, K, V>, BorrowError> {
        self.0.try_read().map(MapRef)
    }

    /// A clone of the value of `key`.
    ///
    /// ```
    /// # use tenure::{Gc, GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let ages = GcMap::from_iter(m, [(Gc::from_str(m, "Ada"), 36)]);
    /// assert_eq!((ages.get("Ada"), ages.get("Alan")), (Some(36), None));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn get<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
        V: Clone,
    {
        self.borrow().get(key).cloned()
    }

    /// Whether `key` has a value.
    ///
    /// ```
    /// # use tenure::{GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let ages = GcMap::from_iter(m, [("Ada", 36), ("Alan", 41)]);
    /// assert!(ages.contains_key("Ada") && !ages.contains_key("Grace"));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn contains_key<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.borrow().get(key).is_some()
    }

    /// Removes `key`, and returns its value. The other entries keep their order.
    ///
    /// ```
    /// # use tenure::{GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let ages = GcMap::from_iter(m, [("Ada", 36), ("Alan", 41)]);
    /// assert_eq!((ages.remove("Ada"), ages.len()), (Some(36), 1));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[inline]
    #[track_caller]
    pub fn remove<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        Some(self.remove_entry(key)?.1)
    }

    /// Removes `key`, and returns the stored key with its value.
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[inline]
    #[track_caller]
    pub fn remove_entry<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> Option<(K, V)>
    where
        K: Borrow<Q>,
    {
        let hash = KeyHash::of(key);
        self.0.write().remove(hash, |entry| entry.0.borrow() == key)
    }

    /// Removes the oldest entry, in amortised constant time.
    ///
    /// ```
    /// use tenure::{GcMap, Heap};
    ///
    /// Heap::default().enter(|m| {
    ///     let cache = GcMap::from_iter(m, [('a', 1), ('b', 2), ('c', 3)]);
    ///     assert_eq!((cache.pop_first(), cache.pop_last()), (Some(('a', 1)), Some(('c', 3))));
    /// });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[doc(alias = "pop_front")]
    #[inline]
    #[track_caller]
    pub fn pop_first(&self) -> Option<(K, V)> {
        self.0.write().pop_first()
    }

    /// Removes the newest entry, in amortised constant time.
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[doc(alias = "pop", alias = "pop_back")]
    #[inline]
    #[track_caller]
    pub fn pop_last(&self) -> Option<(K, V)> {
        self.0.write().pop_last()
    }

    /// Drops every entry, and keeps the capacity.
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[track_caller]
    pub fn clear(&self) {
        self.0.write().clear();
    }

    /// Removes every entry at once, and yields them.
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[track_caller]
    pub fn drain(&self) -> std::vec::IntoIter<(K, V)> {
        self.0.write().drain().into_iter()
    }

    /// Clones of the entries, in insertion order. The iterator borrows the map.
    ///
    /// ```
    /// # use tenure::{GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let ages = GcMap::from_iter(m, [("Ada", 36), ("Alan", 41)]);
    /// assert!(ages.iter().eq([("Ada", 36), ("Alan", 41)]));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is mutably borrowed.
    #[track_caller]
    pub fn iter(&self) -> MapIter<'_, 'gc, K, V> {
        MapIter::new(self.0.read())
    }

    /// Clones of the keys. The iterator borrows the map.
    ///
    /// # Panics
    ///
    /// If the map is mutably borrowed.
    #[track_caller]
    pub fn keys(&self) -> impl ExactSizeIterator<Item = K>
    where
        K: Clone,
    {
        self.iter().project(|(key, _)| key.clone())
    }

    /// Clones of the values. The iterator borrows the map.
    ///
    /// # Panics
    ///
    /// If the map is mutably borrowed.
    #[track_caller]
    pub fn values(&self) -> impl ExactSizeIterator<Item = V>
    where
        V: Clone,
    {
        self.iter().project(|(_, value)| value.clone())
    }

    /// Returns a clone of the first entry at or after `cursor`, and moves the cursor past it.
    ///
    /// Start from zero. A cursor borrows nothing, so a walk can go on across safepoints, removals and changes
    /// of value. After a new key is added or the capacity is changed, it may miss entries.
    ///
    /// ```
    /// # use tenure::{GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let ages = m.root(GcMap::from_iter(m, [("Ada", 36), ("Alan", 41)]));
    /// let (mut cursor, mut total) = (0, 0);
    /// while let Some((_, age)) = ages.borrow(m).next_entry(&mut cursor) {
    ///     total += age;
    ///     m.safepoint();
    /// }
    /// assert_eq!(total, 77);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is mutably borrowed.
    #[track_caller]
    pub fn next_entry(&self, cursor: &mut usize) -> Option<(K, V)>
    where
        K: Clone,
        V: Clone,
    {
        self.0.read().advance(cursor).cloned()
    }
}

impl<'gc, K: Trace, V: Trace> GcMap<'gc, K, V> {
    /// An empty map with room for `capacity` entries.
    ///
    /// # Panics
    ///
    /// If the heap is out of memory.
    #[track_caller]
    pub fn with_capacity(m: &'gc Mutator, capacity: usize) -> Self {
        or_panic(Self::try_with_capacity(m, capacity))
    }

    /// Like [`with_capacity`](Self::with_capacity).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory.
    #[track_caller]
    pub fn try_with_capacity(m: &'gc Mutator, capacity: usize) -> Result<Self, OutOfMemory> {
        let map = Self::new();
        map.try_reserve(m, capacity)?;
        Ok(map)
    }

    /// Makes room for `additional` more entries.
    ///
    /// # Panics
    ///
    /// If the map is borrowed, or the heap is out of memory.
    #[track_caller]
    pub fn reserve(&self, m: &'gc Mutator, additional: usize) {
        or_panic(self.try_reserve(m, additional));
    }

    /// Like [`reserve`](Self::reserve).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory, or the map would pass 2³⁰ entries. The map is unchanged.
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[track_caller]
    pub fn try_reserve(&self, m: &'gc Mutator, additional: usize) -> Result<(), OutOfMemory> {
        self.0.write().reserve(m, additional)
    }

    /// Gives up what capacity it can, unless the heap has no room for the smaller copy.
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[track_caller]
    pub fn shrink_to_fit(&self, m: &'gc Mutator) {
        self.0.write().shrink_to_fit(m).ok();
    }

    /// Borrows the map mutably, to change all of its values in place.
    ///
    /// ```
    /// # use tenure::{GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let ages = GcMap::from_iter(m, [("Ada", 36), ("Alan", 41)]);
    /// ages.borrow_mut(m).values_mut().for_each(|age| *age += 1);
    /// assert!(ages.values().eq([37, 42]));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[track_caller]
    pub fn borrow_mut<'a>(&'a self, m: &'a Mutator) -> MapMut<'a, 'gc, K, V> {
        let table = self.0.write();
        MapMut { front: table.front(), entries: Table::into_entries(table, m) }
    }

    /// Borrows the value of `key` mutably. The whole map stays mutably borrowed meanwhile.
    ///
    /// ```
    /// # use tenure::{GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let ages = GcMap::from_iter(m, [("Ada", 36), ("Alan", 41)]);
    /// *ages.get_mut(m, "Ada").unwrap() += 1;
    /// assert_eq!(ages.get("Ada"), Some(37));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[inline]
    #[track_caller]
    pub fn get_mut<'a, Q: ?Sized + Hash + Eq>(&'a self, m: &'a Mutator, key: &Q) -> Option<GcRefMut<'a, V>>
    where
        K: Borrow<Q>,
    {
        let (hash, table) = (KeyHash::of(key), self.0.write());
        let (place, _) = table.look_up(hash, key)?;
        Some(Table::into_part(table, m, place, |entry| &mut entry.1))
    }

    /// Keeps the entries that `keep` accepts.
    ///
    /// ```
    /// # use tenure::{GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let ages = GcMap::from_iter(m, [("Ada", 36), ("Alan", 41)]);
    /// ages.retain(m, |_, age| *age > 40);
    /// assert!(ages.keys().eq(["Alan"]));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[track_caller]
    pub fn retain(&self, m: &Mutator, mut keep: impl FnMut(&K, &mut V) -> bool) {
        self.0.write().retain(|table, place| table.visit(m, place, |(key, value)| keep(key, value)));
    }
}

impl<'gc, K: Trace + Hash + Eq, V: Trace> GcMap<'gc, K, V> {
    /// A map of `entries`. A repeated key gets its last value.
    ///
    /// ```
    /// # use tenure::{GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let lengths = GcMap::from_iter(m, ["to", "be", "to"].map(|word| (word, word.len())));
    /// assert_eq!(lengths.len(), 2);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// Where [`try_from_iter`](Self::try_from_iter) returns an error.
    #[track_caller]
    pub fn from_iter(m: &'gc Mutator, entries: impl IntoIterator<Item = (K, V)>) -> Self {
        or_panic(Self::try_from_iter(m, entries))
    }

    /// Like [`from_iter`](Self::from_iter).
    ///
    /// # Errors
    ///
    /// As for [`try_extend`](Self::try_extend).
    #[track_caller]
    pub fn try_from_iter(
        m: &'gc Mutator,
        entries: impl IntoIterator<Item = (K, V)>,
    ) -> Result<Self, OutOfMemory> {
        let map = Self::new();
        map.try_extend(m, entries)?;
        Ok(map)
    }

    /// Gives `key` this value, and returns the one it had. A key that is there keeps its place.
    ///
    /// ```
    /// # use tenure::{Gc, GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let ages = GcMap::new();
    /// assert_eq!(ages.insert(m, Gc::from_str(m, "Ada"), 36), None);
    /// assert_eq!(ages.insert(m, Gc::from_str(m, "Ada"), 37), Some(36));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is borrowed, or the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn insert(&self, m: &'gc Mutator, key: K, value: V) -> Option<V> {
        or_panic(self.try_insert(m, key, value))
    }

    /// Like [`insert`](Self::insert).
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
    pub fn try_insert(&self, m: &'gc Mutator, key: K, value: V) -> Result<Option<V>, OutOfMemory> {
        Ok(self.put(m, (key, value))?.map(|(_, old)| old))
    }

    /// The place of `key`, to fill or change with one lookup. It borrows the map mutably.
    ///
    /// ```
    /// # use tenure::{GcMap, Heap};
    /// # Heap::default().enter(|m| {
    /// let counts = GcMap::new();
    /// *counts.entry(m, 'a').or_insert(0) += 1;
    /// assert_eq!(counts.get(&'a'), Some(1));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[inline]
    #[track_caller]
    pub fn entry(&self, m: &'gc Mutator, key: K) -> Entry<'_, 'gc, K, V> {
        let hash = KeyHash::of(&key);
        Entry::new(m, self.0.write(), hash, key)
    }

    /// Inserts `entries`.
    ///
    /// # Panics
    ///
    /// If the map is borrowed, or where [`try_extend`](Self::try_extend) returns an error.
    #[track_caller]
    pub fn extend(&self, m: &'gc Mutator, entries: impl IntoIterator<Item = (K, V)>) {
        or_panic(self.try_extend(m, entries));
    }

    /// Like [`extend`](Self::extend).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory, or the size hint promises over 2⁴⁰ entries. It also fails once the
    /// entries in the map, with what they own outside the heap, pass the maximum heap size, unless the hint
    /// has an upper bound that fits the heap. The entries inserted until then stay.
    ///
    /// # Panics
    ///
    /// If the map is borrowed.
    #[track_caller]
    pub fn try_extend(
        &self,
        m: &'gc Mutator,
        entries: impl IntoIterator<Item = (K, V)>,
    ) -> Result<(), OutOfMemory> {
        let entries = entries.into_iter();
        if entries.size_hint().0 > MOST_READ {
            return Err(OutOfMemory::too_many_entries(MOST_ENTRIES));
        }
        // It reserves nothing: the keys may be few, however many the entries.
        let mut intake = Intake::new(m, &entries);
        for mut entry in entries {
            // Even an entry of size zero takes room in the table.
            if !needs_drop::<(K, V)>() {
                self.put(m, entry)?;
                continue;
            }
            intake.admit(&mut entry)?;
            self.put(m, entry)?.into_iter().for_each(|displaced| intake.discard(displaced));
        }
        Ok(())
    }

    /// If the key was there, returns the spare key with the old value.
    #[inline(always)]
    #[track_caller]
    fn put(&self, m: &'gc Mutator, (key, value): (K, V)) -> Result<Option<(K, V)>, OutOfMemory> {
        let (hash, mut table) = (KeyHash::of(&key), self.0.write());
        match table.look_up(hash, &key) {
            Some((place, _)) => Ok(Some((key, table.replace(m, place, |entry| &mut entry.1, value)))),
            None => table.add(m, hash, (key, value)).map(|_| None),
        }
    }
}

impl<K, V> Default for GcMap<'_, K, V> {
    fn default() -> Self {
        Self::new()
    }
}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for GcMap<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.debug(f, |table, f| f.debug_map().entries(table.iter().map(|(k, v)| (k, v))).finish())
    }
}

/// Order does not matter.
impl<K: Hash + Eq, V: PartialEq> PartialEq for GcMap<'_, K, V> {
    fn eq(&self, other: &Self) -> bool {
        let theirs = other.borrow();
        self.len() == other.len() && self.borrow().iter().all(|(key, value)| theirs.get(key) == Some(value))
    }
}

impl<K: Hash + Eq, V: Eq> Eq for GcMap<'_, K, V> {}

impl<'a, 'gc, K: Clone, V: Clone> IntoIterator for &'a GcMap<'gc, K, V> {
    type Item = (K, V);
    type IntoIter = MapIter<'a, 'gc, K, V>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}
