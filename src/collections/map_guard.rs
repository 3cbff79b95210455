//! The guards and the iterator of a map.

use std::borrow::Borrow;
use std::cell::Ref;
use std::fmt;
use std::hash::Hash;
use std::iter::FusedIterator;
use std::ops::Deref;

use super::table::Hashed;
use super::{KeyHash, SliceMut, Table, view_of};
use crate::trace::Trace;

/// A shared borrow of a [`GcMap`](super::GcMap). It dereferences to a [`MapView`].
pub struct MapRef<'a, 'gc, K, V>(pub(super) Ref<'a, Table<'gc, (K, V)>>);

impl<'gc, K, V> Deref for MapRef<'_, 'gc, K, V> {
    type Target = MapView<'gc, K, V>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        MapView::of(&self.0)
    }
}

/// The entries of a [`GcMap`](super::GcMap), to read by reference: what a slice is to a vector.
#[repr(transparent)]
pub struct MapView<'gc, K, V>(Table<'gc, (K, V)>);

view_of!(pub(super) impl['gc, K, V] MapView<'gc, K, V>: Table<'gc, (K, V)>);

impl<K, V> MapView<'_, K, V> {
    /// The number of entries.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no entries.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Whether `key` has a value.
    #[inline]
    pub fn contains_key<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> bool
    where
        K: Borrow<Q>,
    {
        self.get(key).is_some()
    }

    /// The value of `key`.
    #[inline]
    pub fn get<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> Option<&V>
    where
        K: Borrow<Q>,
    {
        Some(self.get_key_value(key)?.1)
    }

    /// The stored key that equals `key`, and its value.
    #[inline]
    pub fn get_key_value<Q: ?Sized + Hash + Eq>(&self, key: &Q) -> Option<(&K, &V)>
    where
        K: Borrow<Q>,
    {
        let (_, (key, value)) = self.0.look_up(KeyHash::of(key), key)?;
        Some((key, value))
    }

    /// The entries, in insertion order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (&K, &V)> + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    /// The keys, in insertion order.
    pub fn keys(&self) -> impl DoubleEndedIterator<Item = &K> + Clone {
        self.iter().map(|(key, _)| key)
    }

    /// The values, in insertion order.
    pub fn values(&self) -> impl DoubleEndedIterator<Item = &V> + Clone {
        self.iter().map(|(_, value)| value)
    }
}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for MapRef<'_, '_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        MapView::fmt(self, f)
    }
}

impl<K: fmt::Debug, V: fmt::Debug> fmt::Debug for MapView<'_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

/// A mutable borrow of all the values of a [`GcMap`](super::GcMap).
pub struct MapMut<'a, 'gc, K: Trace, V: Trace> {
    pub(super) entries: SliceMut<'a, 'gc, Option<Hashed<(K, V)>>>,
    pub(super) front: usize,
}

impl<K: Trace, V: Trace> MapMut<'_, '_, K, V> {
    /// The entries, in insertion order.
    pub fn iter_mut(&mut self) -> impl DoubleEndedIterator<Item = (&K, &mut V)> {
        self.entries[self.front..].iter_mut().flatten().map(|entry| (&entry.item.0, &mut entry.item.1))
    }

    /// The values, in insertion order.
    pub fn values_mut(&mut self) -> impl DoubleEndedIterator<Item = &mut V> {
        self.iter_mut().map(|(_, value)| value)
    }
}

impl<K: Trace, V: Trace> fmt::Debug for MapMut<'_, '_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MapMut").finish_non_exhaustive()
    }
}

/// Clones of the entries of a [`GcMap`](super::GcMap), which it borrows.
pub struct MapIter<'a, 'gc, K, V> {
    table: Ref<'a, Table<'gc, (K, V)>>,
    cursor: usize,
    remaining: usize,
}

impl<'a, 'gc, K, V> MapIter<'a, 'gc, K, V> {
    pub(super) fn new(table: Ref<'a, Table<'gc, (K, V)>>) -> Self {
        Self { remaining: table.len(), cursor: 0, table }
    }

    #[inline]
    fn next_entry(&mut self) -> Option<&(K, V)> {
        self.remaining = self.remaining.checked_sub(1)?;
        self.table.advance(&mut self.cursor)
    }

    /// Yields what `part` makes of each entry, so that the rest need not be cloned.
    pub(super) fn project<P>(mut self, part: impl Fn(&(K, V)) -> P) -> impl ExactSizeIterator<Item = P> {
        (0..self.remaining).map(move |_| part(self.next_entry().expect("the entries were counted")))
    }
}

impl<K: Clone, V: Clone> Iterator for MapIter<'_, '_, K, V> {
    type Item = (K, V);

    #[inline]
    fn next(&mut self) -> Option<(K, V)> {
        self.next_entry().cloned()
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.remaining, Some(self.remaining))
    }
}

impl<K: Clone, V: Clone> ExactSizeIterator for MapIter<'_, '_, K, V> {}
impl<K: Clone, V: Clone> FusedIterator for MapIter<'_, '_, K, V> {}

impl<K, V> fmt::Debug for MapIter<'_, '_, K, V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MapIter").field("remaining", &self.remaining).finish_non_exhaustive()
    }
}
