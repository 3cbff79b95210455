//! A hash set.

use std::borrow::Borrow;
use std::fmt;
use std::hash::Hash;
use std::iter::FusedIterator;

use super::{GcMap, MapIter, MapRef, MapView, view_of};
use crate::Trace;
use crate::error::{OutOfMemory, or_panic};
use crate::mutator::Mutator;

/// A hash set whose values are in the heap. It keeps their order, and checks borrows, as a [`GcMap`] does.
///
/// ```
/// use tenure::collections::ByIdentity;
/// use tenure::{Gc, GcSet, Heap};
///
/// Heap::default().enter(|m| {
///     let (one, twin) = (Gc::new(m, 1), Gc::new(m, 1));
///     assert_eq!(GcSet::from_iter(m, [one, twin]).len(), 1);
///     assert_eq!(GcSet::from_iter(m, [one, twin].map(ByIdentity)).len(), 2);
/// });
/// ```
#[derive(Trace)]
pub struct GcSet<'gc, T>(pub(super) GcMap<'gc, T, ()>);

impl<'gc, T> GcSet<'gc, T> {
    /// An empty set. It allocates nothing.
    #[inline]
    #[must_use]
    pub const fn new() -> Self {
        Self(GcMap::new())
    }

    /// The number of values.
    ///
    /// # Panics
    ///
    /// If the set is mutably borrowed.
    #[track_caller]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no values.
    ///
    /// # Panics
    ///
    /// If the set is mutably borrowed.
    #[track_caller]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// How many values it can hold without allocating, if none is removed meanwhile.
    ///
    /// # Panics
    ///
    /// If the set is mutably borrowed.
    #[track_caller]
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    /// Borrows the set, to read its values by reference.
    ///
    /// # Panics
    ///
    /// If the set is mutably borrowed.
    #[track_caller]
    pub fn borrow(&self) -> SetRef<'_, 'gc, T> {
        SetRef(self.0.borrow())
    }

    /// Whether some value equals `value`.
    ///
    /// ```
    /// # use tenure::{Gc, GcSet, Heap};
    /// # Heap::default().enter(|m| {
    /// let names = GcSet::from_iter(m, [Gc::from_str(m, "Ada")]);
    /// assert!(names.contains("Ada"));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the set is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn contains<Q: ?Sized + Hash + Eq>(&self, value: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.0.contains_key(value)
    }

    /// A clone of the stored value that equals `value`.
    ///
    /// # Panics
    ///
    /// If the set is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn get<Q: ?Sized + Hash + Eq>(&self, value: &Q) -> Option<T>
    where
        T: Borrow<Q> + Clone,
    {
        self.borrow().get(value).cloned()
    }

    /// Removes `value`, and says whether it was there.
    ///
    /// ```
    /// # use tenure::{GcSet, Heap};
    /// # Heap::default().enter(|m| {
    /// let primes = GcSet::from_iter(m, [2, 3, 5]);
    /// assert!(primes.remove(&2) && !primes.remove(&4));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the set is borrowed.
    #[inline]
    #[track_caller]
    pub fn remove<Q: ?Sized + Hash + Eq>(&self, value: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.take(value).is_some()
    }

    /// Removes the stored value that equals `value`, and returns it.
    ///
    /// # Panics
    ///
    /// If the set is borrowed.
    #[inline]
    #[track_caller]
    pub fn take<Q: ?Sized + Hash + Eq>(&self, value: &Q) -> Option<T>
    where
        T: Borrow<Q>,
    {
        Some(self.0.remove_entry(value)?.0)
    }

    /// Removes the oldest value, in amortised constant time.
    ///
    /// # Panics
    ///
    /// If the set is borrowed.
    #[doc(alias = "pop_front")]
    #[inline]
    #[track_caller]
    pub fn pop_first(&self) -> Option<T> {
        Some(self.0.pop_first()?.0)
    }

    /// Removes the newest value, in amortised constant time.
    ///
    /// # Panics
    ///
    /// If the set is borrowed.
    #[doc(alias = "pop", alias = "pop_back")]
    #[inline]
    #[track_caller]
    pub fn pop_last(&self) -> Option<T> {
        Some(self.0.pop_last()?.0)
    }

    /// Keeps the values that `keep` accepts.
    ///
    /// # Panics
    ///
    /// If the set is borrowed.
    #[track_caller]
    pub fn retain(&self, mut keep: impl FnMut(&T) -> bool) {
        self.0.0.write().retain(|table, place| keep(&table[place].0));
    }

    /// Drops every value, and keeps the capacity.
    ///
    /// # Panics
    ///
    /// If the set is borrowed.
    #[track_caller]
    pub fn clear(&self) {
        self.0.clear();
    }

    /// Removes every value at once, and yields them.
    ///
    /// # Panics
    ///
    /// If the set is borrowed.
    #[track_caller]
    pub fn drain(&self) -> impl ExactSizeIterator<Item = T> + use<T> {
        self.0.drain().map(|(value, ())| value)
    }

    /// Clones of the values, in insertion order. The iterator borrows the set.
    ///
    /// ```
    /// # use tenure::{GcSet, Heap};
    /// # Heap::default().enter(|m| {
    /// let primes = GcSet::from_iter(m, [2, 3, 5]);
    /// assert!(primes.iter().eq([2, 3, 5]));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the set is mutably borrowed.
    #[track_caller]
    pub fn iter(&self) -> SetIter<'_, 'gc, T> {
        SetIter(self.0.iter())
    }

    /// A clone of the next value from `cursor`, as in [`GcMap::next_entry`].
    ///
    /// # Panics
    ///
    /// If the set is mutably borrowed.
    #[track_caller]
    pub fn next_value(&self, cursor: &mut usize) -> Option<T>
    where
        T: Clone,
    {
        Some(self.0.next_entry(cursor)?.0)
    }
}

impl<T: Hash + Eq> GcSet<'_, T> {
    /// Whether `other` has every value of this set.
    ///
    /// # Panics
    ///
    /// If either set is mutably borrowed.
    pub fn is_subset(&self, other: &Self) -> bool {
        self.len() <= other.len() && self.borrow().iter().all(|value| other.contains(value))
    }

    /// Whether this set has every value of `other`.
    ///
    /// # Panics
    ///
    /// If either set is mutably borrowed.
    pub fn is_superset(&self, other: &Self) -> bool {
        other.is_subset(self)
    }

    /// Whether the two have no value in common.
    ///
    /// # Panics
    ///
    /// If either set is mutably borrowed.
    pub fn is_disjoint(&self, other: &Self) -> bool {
        let (small, large) = if self.len() <= other.len() { (self, other) } else { (other, self) };
        !small.borrow().iter().any(|value| large.contains(value))
    }
}

impl<T: Hash + Eq + Clone> GcSet<'_, T> {
    /// Clones of the values that `other` has too.
    ///
    /// ```
    /// # use tenure::{GcSet, Heap};
    /// # Heap::default().enter(|m| {
    /// let primes = GcSet::from_iter(m, [2, 3, 5]);
    /// assert!(primes.intersection(&GcSet::from_iter(m, 3..9)).eq([3, 5]));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If either set is mutably borrowed.
    pub fn intersection(&self, other: &Self) -> impl Iterator<Item = T> {
        self.iter().filter(|value| other.contains(value))
    }

    /// Clones of the values that `other` lacks.
    ///
    /// # Panics
    ///
    /// If either set is mutably borrowed.
    pub fn difference(&self, other: &Self) -> impl Iterator<Item = T> {
        self.iter().filter(|value| !other.contains(value))
    }

    /// Clones of the values that just one of the two has.
    ///
    /// # Panics
    ///
    /// If either set is mutably borrowed.
    pub fn symmetric_difference(&self, other: &Self) -> impl Iterator<Item = T> {
        self.difference(other).chain(other.difference(self))
    }

    /// Clones of the values of both, each once.
    ///
    /// # Panics
    ///
    /// If either set is mutably borrowed.
    pub fn union(&self, other: &Self) -> impl Iterator<Item = T> {
        self.iter().chain(other.difference(self))
    }
}

impl<'gc, T: Trace + Hash + Eq> GcSet<'gc, T> {
    /// An empty set with room for `capacity` values.
    ///
    /// # Panics
    ///
    /// If the heap is out of memory.
    #[track_caller]
    pub fn with_capacity(m: &'gc Mutator, capacity: usize) -> Self {
        Self(GcMap::with_capacity(m, capacity))
    }

    /// Like [`with_capacity`](Self::with_capacity).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory.
    #[track_caller]
    pub fn try_with_capacity(m: &'gc Mutator, capacity: usize) -> Result<Self, OutOfMemory> {
        GcMap::try_with_capacity(m, capacity).map(Self)
    }

    /// A set of `values`.
    ///
    /// # Panics
    ///
    /// Where [`try_from_iter`](Self::try_from_iter) returns an error.
    #[track_caller]
    pub fn from_iter(m: &'gc Mutator, values: impl IntoIterator<Item = T>) -> Self {
        or_panic(Self::try_from_iter(m, values))
    }

    /// Like [`from_iter`](Self::from_iter).
    ///
    /// # Errors
    ///
    /// As for [`GcMap::try_extend`].
    #[track_caller]
    pub fn try_from_iter(m: &'gc Mutator, values: impl IntoIterator<Item = T>) -> Result<Self, OutOfMemory> {
        GcMap::try_from_iter(m, values.into_iter().map(|value| (value, ()))).map(Self)
    }

    /// Makes room for `additional` more values.
    ///
    /// # Panics
    ///
    /// If the set is borrowed, or the heap is out of memory.
    #[track_caller]
    pub fn reserve(&self, m: &'gc Mutator, additional: usize) {
        self.0.reserve(m, additional);
    }

    /// Like [`reserve`](Self::reserve).
    ///
    /// # Errors
    ///
    /// As for [`GcMap::try_reserve`].
    ///
    /// # Panics
    ///
    /// If the set is borrowed.
    #[track_caller]
    pub fn try_reserve(&self, m: &'gc Mutator, additional: usize) -> Result<(), OutOfMemory> {
        self.0.try_reserve(m, additional)
    }

    /// Gives up what capacity it can, unless the heap has no room for the smaller copy.
    ///
    /// # Panics
    ///
    /// If the set is borrowed.
    #[track_caller]
    pub fn shrink_to_fit(&self, m: &'gc Mutator) {
        self.0.shrink_to_fit(m);
    }

    /// Adds `value` unless an equal one is there, and says whether it did.
    ///
    /// ```
    /// # use tenure::collections::ByIdentity;
    /// # use tenure::{Gc, GcSet, Heap};
    /// # Heap::default().enter(|m| {
    /// let (seen, node) = (GcSet::new(), Gc::new(m, 7));
    /// assert!(seen.insert(m, ByIdentity(node)));
    /// assert!(!seen.insert(m, ByIdentity(node)));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the set is borrowed, or the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn insert(&self, m: &'gc Mutator, value: T) -> bool {
        or_panic(self.try_insert(m, value))
    }

    /// Like [`insert`](Self::insert).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. The set is unchanged.
    ///
    /// # Panics
    ///
    /// If the set is borrowed.
    #[inline]
    #[track_caller]
    pub fn try_insert(&self, m: &'gc Mutator, value: T) -> Result<bool, OutOfMemory> {
        Ok(self.0.try_insert(m, value, ())?.is_none())
    }

    /// Inserts `values`.
    ///
    /// # Panics
    ///
    /// If the set is borrowed, or where [`try_extend`](Self::try_extend) returns an error.
    #[track_caller]
    pub fn extend(&self, m: &'gc Mutator, values: impl IntoIterator<Item = T>) {
        or_panic(self.try_extend(m, values));
    }

    /// Like [`extend`](Self::extend).
    ///
    /// # Errors
    ///
    /// As for [`GcMap::try_extend`]. The values inserted until then stay.
    ///
    /// # Panics
    ///
    /// If the set is borrowed.
    #[track_caller]
    pub fn try_extend(
        &self,
        m: &'gc Mutator,
        values: impl IntoIterator<Item = T>,
    ) -> Result<(), OutOfMemory> {
        self.0.try_extend(m, values.into_iter().map(|value| (value, ())))
    }
}

impl<T> Default for GcSet<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for GcSet<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.0.debug(f, |_, f| self.borrow().fmt(f))
    }
}

/// Order does not matter.
impl<T: Hash + Eq> PartialEq for GcSet<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: Hash + Eq> Eq for GcSet<'_, T> {}

impl<'a, 'gc, T: Clone> IntoIterator for &'a GcSet<'gc, T> {
    type Item = T;
    type IntoIter = SetIter<'a, 'gc, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

/// A shared borrow of a [`GcSet`]. It dereferences to a [`SetView`].
pub struct SetRef<'a, 'gc, T>(MapRef<'a, 'gc, T, ()>);

impl<'gc, T> std::ops::Deref for SetRef<'_, 'gc, T> {
    type Target = SetView<'gc, T>;

    #[inline(always)]
    fn deref(&self) -> &Self::Target {
        SetView::of(&self.0)
    }
}

/// The values of a [`GcSet`], to read by reference: what a slice is to a vector.
#[repr(transparent)]
pub struct SetView<'gc, T>(MapView<'gc, T, ()>);

view_of!(pub(super) impl['gc, T] SetView<'gc, T>: MapView<'gc, T, ()>);

impl<T> SetView<'_, T> {
    /// The number of values.
    #[inline]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether there are no values.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether some value equals `value`.
    #[inline]
    pub fn contains<Q: ?Sized + Hash + Eq>(&self, value: &Q) -> bool
    where
        T: Borrow<Q>,
    {
        self.0.contains_key(value)
    }

    /// The stored value that equals `value`.
    #[inline]
    pub fn get<Q: ?Sized + Hash + Eq>(&self, value: &Q) -> Option<&T>
    where
        T: Borrow<Q>,
    {
        Some(self.0.get_key_value(value)?.0)
    }

    /// The values, in insertion order.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &T> + Clone {
        self.0.keys()
    }
}

impl<T: fmt::Debug> fmt::Debug for SetRef<'_, '_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        SetView::fmt(self, f)
    }
}

impl<T: fmt::Debug> fmt::Debug for SetView<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_set().entries(self.iter()).finish()
    }
}

/// Clones of the values of a [`GcSet`], which it borrows.
#[derive(Debug)]
pub struct SetIter<'a, 'gc, T>(MapIter<'a, 'gc, T, ()>);

impl<T: Clone> Iterator for SetIter<'_, '_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        Some(self.0.next()?.0)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl<T: Clone> ExactSizeIterator for SetIter<'_, '_, T> {}
impl<T: Clone> FusedIterator for SetIter<'_, '_, T> {}
