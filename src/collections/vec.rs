//! A growable array.

use std::cell::{BorrowError, BorrowMutError, Ref};
use std::fmt;
use std::ops::{Bound, RangeBounds};

use super::buffer::Buffer;
use super::{Guarded, SliceMut, VecIter};
use crate::Trace;
use crate::error::{OutOfMemory, or_panic};
use crate::intake::Intake;
use crate::mutator::Mutator;

/// A `Vec` whose elements are in the heap, and which changes through a shared reference.
///
/// Use it as a field, or put it in a [`Gc`](crate::Gc) to share it. Once the vector is in the old
/// generation, a young collection scans only the elements near those that were written to. Until then it
/// scans them all in one pause, as it does after a `sort`.
///
/// ```
/// use tenure::{Gc, GcVec, Heap};
///
/// Heap::default().enter(|m| {
///     let words = Gc::new(m, GcVec::new());
///     words.push(m, Gc::from_str(m, "pear"));
///     words.push(m, Gc::from_str(m, "fig"));
///     words.borrow_mut(m).sort();
///     assert_eq!(&*words.get(0).unwrap(), "fig");
/// });
/// ```
///
/// # Panics
///
/// Borrows are checked as in a `RefCell`. The vector is *borrowed* while a guard or an iterator of it is
/// alive, and *mutably borrowed* while the guard is from [`borrow_mut`](Self::borrow_mut), or during the
/// callback of [`retain`](Self::retain). A method that panics when the heap is out of memory has a `try_`
/// form, which returns that error instead but checks borrows in the same way.
#[derive(Trace)]
pub struct GcVec<'gc, T>(pub(super) Guarded<Buffer<'gc, T>>);

impl<'gc, T> GcVec<'gc, T> {
    /// An empty vector. It allocates nothing.
    ///
    /// ```
    /// # use tenure::{Gc, GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let names = m.root(GcVec::<Gc<str>>::new()); // A root needs the element type spelled out.
    /// assert!(names.borrow(m).is_empty());
    /// # });
    /// ```
    #[inline]
    #[must_use]
    pub const fn new() -> Self {
        Self(Guarded::new(Buffer::new()))
    }

    /// The number of elements.
    ///
    /// # Panics
    ///
    /// If the vector is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn len(&self) -> usize {
        self.0.read().len()
    }

    /// Whether there are no elements.
    ///
    /// # Panics
    ///
    /// If the vector is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// How many elements it can hold without allocating.
    ///
    /// # Panics
    ///
    /// If the vector is mutably borrowed.
    #[track_caller]
    pub fn capacity(&self) -> usize {
        self.0.read().capacity()
    }

    /// Borrows the elements as a slice.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let numbers = GcVec::from_iter(m, [1, 2, 3]);
    /// assert_eq!(numbers.borrow()[1..], [2, 3]);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the vector is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn borrow(&self) -> Ref<'_, [T]> {
        Ref::map(self.0.read(), |buffer| &**buffer)
    }

    /// Like [`borrow`](Self::borrow), but fails if the vector is borrowed mutably.
    pub fn try_borrow(&self) -> Result<Ref<'_, [T]>, BorrowError> {
        Ok(Ref::map(self.0.try_read()?, |buffer| &**buffer))
    }

    /// Removes the last element.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let numbers = GcVec::from_iter(m, [1, 2, 3]);
    /// assert_eq!((numbers.pop(), numbers.len()), (Some(3), 2));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the vector is borrowed.
    #[inline]
    #[track_caller]
    pub fn pop(&self) -> Option<T> {
        // SAFETY: popping runs no user code.
        unsafe { self.0.write_briefly() }.pop()
    }

    /// Drops the elements after the first `length`.
    ///
    /// # Panics
    ///
    /// If the vector is borrowed.
    #[inline]
    #[track_caller]
    pub fn truncate(&self, length: usize) {
        self.0.write().truncate(length);
    }

    /// Drops every element, and keeps the capacity.
    ///
    /// # Panics
    ///
    /// If the vector is borrowed.
    #[track_caller]
    pub fn clear(&self) {
        self.truncate(0);
    }

    /// Whether some element equals `value`.
    ///
    /// # Panics
    ///
    /// If the vector is mutably borrowed.
    #[track_caller]
    pub fn contains(&self, value: &T) -> bool
    where
        T: PartialEq,
    {
        self.borrow().contains(value)
    }
}

impl<T: Clone> GcVec<'_, T> {
    /// A clone of the element at `index`, if there is one.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let numbers = GcVec::from_iter(m, [1, 2, 3]);
    /// assert_eq!((numbers.get(0), numbers.get(3)), (Some(1), None));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the vector is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn get(&self, index: usize) -> Option<T> {
        // SAFETY: indexing runs no user code.
        unsafe { self.0.clone_part(|buffer| buffer.get(index)) }
    }

    /// A clone of the first element.
    ///
    /// # Panics
    ///
    /// If the vector is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn first(&self) -> Option<T> {
        self.get(0)
    }

    /// A clone of the last element.
    ///
    /// # Panics
    ///
    /// If the vector is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn last(&self) -> Option<T> {
        self.get(self.len().wrapping_sub(1))
    }

    /// Clones of the elements. The iterator borrows the vector.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let numbers = GcVec::from_iter(m, [1, 2, 3]);
    /// assert_eq!(numbers.iter().sum::<i32>(), 6);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the vector is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn iter(&self) -> VecIter<'_, T> {
        VecIter::new(self.borrow())
    }

    /// Clones the elements out of the heap.
    ///
    /// # Panics
    ///
    /// If the vector is mutably borrowed.
    #[track_caller]
    pub fn to_vec(&self) -> Vec<T> {
        self.borrow().to_vec()
    }
}

impl<'gc, T: Trace> GcVec<'gc, T> {
    /// An empty vector with room for `capacity` elements.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// assert!(GcVec::<u8>::with_capacity(m, 100).capacity() >= 100);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn with_capacity(m: &'gc Mutator, capacity: usize) -> Self {
        or_panic(Self::try_with_capacity(m, capacity))
    }

    /// Like [`with_capacity`](Self::with_capacity).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn try_with_capacity(m: &'gc Mutator, capacity: usize) -> Result<Self, OutOfMemory> {
        Ok(Self(Guarded::new(Buffer::with_capacity(m, capacity)?)))
    }

    /// A vector of `values`.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let squares = GcVec::from_iter(m, (1..4).map(|n| n * n));
    /// assert_eq!(squares.to_vec(), [1, 4, 9]);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// Where [`try_from_iter`](Self::try_from_iter) returns an error.
    #[inline]
    #[track_caller]
    pub fn from_iter(m: &'gc Mutator, values: impl IntoIterator<Item = T>) -> Self {
        or_panic(Self::try_from_iter(m, values))
    }

    /// Like [`from_iter`](Self::from_iter).
    ///
    /// # Errors
    ///
    /// As for [`try_extend`](Self::try_extend).
    #[inline]
    #[track_caller]
    pub fn try_from_iter(m: &'gc Mutator, values: impl IntoIterator<Item = T>) -> Result<Self, OutOfMemory> {
        let values = values.into_iter();
        let vector = Self::try_with_capacity(m, values.size_hint().0)?;
        if Intake::<T>::HEAP_SUFFICES {
            vector.0.write().extend(m, values)?;
        } else {
            vector.try_extend(m, values)?;
        }
        Ok(vector)
    }

    /// Borrows the elements mutably, to index, sort or otherwise change them in place.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let numbers = GcVec::from_iter(m, [1, 2, 3]);
    /// numbers.borrow_mut(m)[0] = 9;
    /// numbers.borrow_mut(m).sort();
    /// assert_eq!(numbers.to_vec(), [2, 3, 9]);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the vector is borrowed.
    #[doc(alias = "sort", alias = "sort_by", alias = "reverse", alias = "iter_mut", alias = "get_mut")]
    #[inline]
    #[track_caller]
    pub fn borrow_mut<'a>(&'a self, m: &'a Mutator) -> SliceMut<'a, 'gc, T> {
        SliceMut::new(m, self.0.write())
    }

    /// Like [`borrow_mut`](Self::borrow_mut), but fails if the vector is borrowed.
    pub fn try_borrow_mut<'a>(&'a self, m: &'a Mutator) -> Result<SliceMut<'a, 'gc, T>, BorrowMutError> {
        Ok(SliceMut::new(m, self.0.try_write()?))
    }

    /// Makes room for `additional` more elements.
    ///
    /// # Panics
    ///
    /// If the vector is borrowed, or the heap is out of memory.
    #[track_caller]
    pub fn reserve(&self, m: &'gc Mutator, additional: usize) {
        or_panic(self.try_reserve(m, additional));
    }

    /// Like [`reserve`](Self::reserve).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. The vector is unchanged.
    ///
    /// # Panics
    ///
    /// If the vector is borrowed.
    #[inline]
    #[track_caller]
    pub fn try_reserve(&self, m: &'gc Mutator, additional: usize) -> Result<(), OutOfMemory> {
        self.0.write().reserve(m, additional)
    }

    /// Gives up the unused capacity, unless the heap has no room for the smaller copy.
    ///
    /// # Panics
    ///
    /// If the vector is borrowed.
    #[track_caller]
    pub fn shrink_to_fit(&self, m: &'gc Mutator) {
        let mut buffer = self.0.write();
        if buffer.len() < buffer.capacity()
            && let Ok(exact) = Buffer::with_capacity(m, buffer.len())
        {
            buffer.move_into(m, exact);
        }
    }

    /// Appends `value`.
    ///
    /// ```
    /// # use tenure::{Gc, GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let names = GcVec::new();
    /// names.push(m, Gc::from_str(m, "Ada"));
    /// assert_eq!(names.last().unwrap(), "Ada");
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the vector is borrowed, or the heap is out of memory.
    #[inline(always)]
    #[track_caller]
    pub fn push(&self, m: &'gc Mutator, value: T) {
        or_panic(self.try_push(m, value));
    }

    /// Like [`push`](Self::push).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. The vector is unchanged.
    ///
    /// # Panics
    ///
    /// If the vector is borrowed.
    #[inline(always)]
    #[track_caller]
    pub fn try_push(&self, m: &'gc Mutator, value: T) -> Result<(), OutOfMemory> {
        // SAFETY: pushing where there is room runs no user code. Growing has a borrow of its own, which
        // sets the flag, and is over before a value that does not fit is dropped.
        unsafe {
            let mut buffer = self.0.write_briefly();
            if buffer.is_full(m) {
                self.0.write().grow(m, 1)?;
                buffer = self.0.write_briefly();
            }
            buffer.push_unchecked(m, value);
        }
        Ok(())
    }

    /// Stores `value` at `index`, and returns what was there.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let numbers = GcVec::from_iter(m, [1, 2, 3]);
    /// assert_eq!(numbers.set(m, 0, 9), 1);
    /// assert_eq!(numbers.to_vec(), [9, 2, 3]);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If `index` is out of bounds, or the vector is borrowed.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, m: &Mutator, index: usize, value: T) -> T {
        // SAFETY: replacing within bounds runs no user code. The borrow is over before a panic runs the
        // hook and drops `value`.
        let buffer = unsafe { self.0.write_briefly() };
        let length = buffer.len();
        if index >= length {
            out_of_bounds(index, length);
        }
        buffer.replace(m, index, value)
    }

    /// Exchanges two elements.
    ///
    /// # Panics
    ///
    /// If an index is out of bounds, or the vector is borrowed.
    #[inline]
    #[track_caller]
    pub fn swap(&self, m: &Mutator, a: usize, b: usize) {
        self.borrow_mut(m).swap(a, b);
    }

    /// Puts `value` at `index`, and shifts the later elements up.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let numbers = GcVec::from_iter(m, [1, 2, 3]);
    /// numbers.insert(m, 1, 9);
    /// assert_eq!(numbers.to_vec(), [1, 9, 2, 3]);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If `index` is greater than the length, the vector is borrowed, or the heap is out of memory.
    #[track_caller]
    pub fn insert(&self, m: &'gc Mutator, index: usize, value: T) {
        or_panic(self.try_insert(m, index, value));
    }

    /// Like [`insert`](Self::insert).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. The vector is unchanged.
    ///
    /// # Panics
    ///
    /// If `index` is greater than the length, or the vector is borrowed.
    #[track_caller]
    pub fn try_insert(&self, m: &'gc Mutator, index: usize, value: T) -> Result<(), OutOfMemory> {
        let mut buffer = self.0.write();
        let length = buffer.len();
        assert!(index <= length, "cannot insert at index {index} of a vector of length {length}");
        // Reserving first lets go of the vector before a value that does not fit is dropped.
        buffer.reserve(m, 1)?;
        buffer.push(m, value)?;
        buffer.lend(m, index..length + 1).rotate_right(1);
        Ok(())
    }

    /// Removes the element at `index`, and shifts the later ones down.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let numbers = GcVec::from_iter(m, [1, 2, 3]);
    /// assert_eq!(numbers.remove(m, 0), 1);
    /// assert_eq!(numbers.to_vec(), [2, 3]);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If `index` is out of bounds, or the vector is borrowed.
    #[track_caller]
    pub fn remove(&self, m: &Mutator, index: usize) -> T {
        let mut buffer = self.0.write();
        let length = check_removal(index, buffer.len());
        buffer.lend(m, index..length).rotate_left(1);
        buffer.pop().expect("the index was checked")
    }

    /// Removes the element at `index`, and puts the last one in its place.
    ///
    /// # Panics
    ///
    /// If `index` is out of bounds, or the vector is borrowed.
    #[inline]
    #[track_caller]
    pub fn swap_remove(&self, m: &Mutator, index: usize) -> T {
        let mut buffer = self.0.write();
        check_removal(index, buffer.len());
        let last = buffer.pop().expect("the index was checked");
        if index == buffer.len() { last } else { buffer.replace(m, index, last) }
    }

    /// Removes the elements in `range` at once, and yields them.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let numbers = GcVec::from_iter(m, [1, 2, 3]);
    /// assert!(numbers.drain(m, 1..).eq([2, 3]));
    /// assert_eq!(numbers.to_vec(), [1]);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the range is out of bounds, or the vector is borrowed.
    #[track_caller]
    pub fn drain(&self, m: &Mutator, range: impl RangeBounds<usize>) -> std::vec::IntoIter<T> {
        let mut buffer = self.0.write();
        let (start, end) = (range.start_bound().cloned(), range.end_bound().cloned());
        let (length, count) = (buffer.len(), buffer[(start, end)].len());
        let tail = buffer[(start, Bound::Unbounded)].len();
        if count > 0 && count < tail {
            buffer.lend(m, length - tail..length).rotate_left(count);
        }
        let mut drained: Vec<T> = (0..count).map(|_| buffer.pop().expect("the range was checked")).collect();
        drained.reverse();
        drained.into_iter()
    }

    /// Keeps the elements that `keep` accepts, in order. If `keep` panics, none is lost.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let numbers = GcVec::from_iter(m, [1, 2, 3]);
    /// numbers.retain(m, |number| number % 2 == 1);
    /// assert_eq!(numbers.to_vec(), [1, 3]);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the vector is borrowed.
    #[track_caller]
    pub fn retain(&self, m: &Mutator, mut keep: impl FnMut(&T) -> bool) {
        let mut buffer = self.0.write();
        let Some(first) = buffer.iter().position(|element| !keep(element)) else { return };
        let length = buffer.len();
        let (rest, mut kept) = (buffer.lend(m, first..length), 0);
        for index in 1..rest.len() {
            if keep(&rest[index]) {
                rest.swap(kept, index);
                kept += 1;
            }
        }
        buffer.truncate(first + kept);
    }

    /// Appends `values`.
    ///
    /// ```
    /// # use tenure::{GcVec, Heap};
    /// # Heap::default().enter(|m| {
    /// let numbers = GcVec::from_iter(m, [1, 2, 3]);
    /// numbers.extend(m, 4..6);
    /// assert_eq!(numbers.to_vec(), [1, 2, 3, 4, 5]);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the vector is borrowed, or where [`try_extend`](Self::try_extend) returns an error.
    #[inline]
    #[track_caller]
    pub fn extend(&self, m: &'gc Mutator, values: impl IntoIterator<Item = T>) {
        or_panic(self.try_extend(m, values));
    }

    /// Like [`extend`](Self::extend).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory, or `values` passes the limits of
    /// [`Gc::try_from_iter`](crate::Gc::try_from_iter). The values appended until then stay.
    ///
    /// # Panics
    ///
    /// If the vector is borrowed.
    #[inline]
    #[track_caller]
    pub fn try_extend(
        &self,
        m: &'gc Mutator,
        values: impl IntoIterator<Item = T>,
    ) -> Result<(), OutOfMemory> {
        let values = values.into_iter();
        let mut intake = Intake::of_all(m, &values)?;
        self.try_reserve(m, values.size_hint().0)?;
        // The vector is not borrowed between values, so the iterator may read it.
        for mut value in values {
            if !Intake::<T>::HEAP_SUFFICES {
                intake.admit(&mut value)?;
            }
            self.try_push(m, value)?;
        }
        Ok(())
    }

    /// Appends clones of `values`.
    ///
    /// # Panics
    ///
    /// If the vector is borrowed, or the heap is out of memory.
    #[track_caller]
    pub fn extend_from_slice(&self, m: &'gc Mutator, values: &[T])
    where
        T: Clone,
    {
        or_panic(self.try_extend_from_slice(m, values));
    }

    /// Like [`extend_from_slice`](Self::extend_from_slice).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. The vector is unchanged.
    ///
    /// # Panics
    ///
    /// If the vector is borrowed.
    #[track_caller]
    pub fn try_extend_from_slice(&self, m: &'gc Mutator, values: &[T]) -> Result<(), OutOfMemory>
    where
        T: Clone,
    {
        self.0.write().extend(m, values.iter().cloned())
    }

    /// Truncates the vector to `length`, or fills it up to that with clones of `value`.
    ///
    /// # Panics
    ///
    /// If the vector is borrowed, or the heap is out of memory.
    #[track_caller]
    pub fn resize(&self, m: &'gc Mutator, length: usize, value: T)
    where
        T: Clone,
    {
        or_panic(self.try_resize(m, length, value));
    }

    /// Like [`resize`](Self::resize).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. The vector is unchanged.
    ///
    /// # Panics
    ///
    /// If the vector is borrowed.
    #[track_caller]
    pub fn try_resize(&self, m: &'gc Mutator, length: usize, value: T) -> Result<(), OutOfMemory>
    where
        T: Clone,
    {
        self.truncate(length);
        let filling = std::iter::repeat_n(value, length - self.len());
        self.0.write().extend(m, filling)
    }

    /// Moves the elements of `other`, which is another vector, to the end of this one.
    ///
    /// # Panics
    ///
    /// If both are the same vector, either is borrowed, or the heap is out of memory.
    #[track_caller]
    pub fn append(&self, m: &'gc Mutator, other: &Self) {
        or_panic(self.try_append(m, other));
    }

    /// Like [`append`](Self::append).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. Both vectors are unchanged.
    ///
    /// # Panics
    ///
    /// If both are the same vector, or either is borrowed.
    #[track_caller]
    pub fn try_append(&self, m: &'gc Mutator, other: &Self) -> Result<(), OutOfMemory> {
        let (mut buffer, mut source) = (self.0.write(), other.0.write());
        buffer.reserve(m, source.len())?;
        buffer.take_tail(m, &mut source, 0);
        Ok(())
    }

    /// Moves the elements from `index` on to a new vector.
    ///
    /// # Panics
    ///
    /// If `index` is greater than the length, the vector is borrowed, or the heap is out of memory.
    #[must_use = "use `truncate` if the rest is not needed"]
    #[track_caller]
    pub fn split_off(&self, m: &'gc Mutator, index: usize) -> Self {
        or_panic(self.try_split_off(m, index))
    }

    /// Like [`split_off`](Self::split_off).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. The vector is unchanged.
    ///
    /// # Panics
    ///
    /// If `index` is greater than the length, or the vector is borrowed.
    #[track_caller]
    pub fn try_split_off(&self, m: &'gc Mutator, index: usize) -> Result<Self, OutOfMemory> {
        let mut buffer = self.0.write();
        let mut tail = Buffer::with_capacity(m, buffer[index..].len())?;
        tail.take_tail(m, &mut buffer, index);
        Ok(Self(Guarded::new(tail)))
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn out_of_bounds(index: usize, length: usize) -> ! {
    panic!("index out of bounds: the len is {length} but the index is {index}")
}

#[inline(always)]
#[track_caller]
fn check_removal(index: usize, length: usize) -> usize {
    assert!(index < length, "cannot remove index {index} from a vector of length {length}");
    length
}

impl<T> Default for GcVec<'_, T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: fmt::Debug> fmt::Debug for GcVec<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.debug(f, |buffer, f| buffer.fmt(f))
    }
}

impl<T: PartialEq> PartialEq for GcVec<'_, T> {
    fn eq(&self, other: &Self) -> bool {
        *self.borrow() == *other.borrow()
    }
}

impl<T: Eq> Eq for GcVec<'_, T> {}
