//! Allocating strings and slices, with or without a header.

use std::{mem, ptr};

use super::{Gc, Pointee};
use crate::error::{OutOfMemory, or_panic};
use crate::heap::Placement;
use crate::intake::Intake;
use crate::mutator::Mutator;
use crate::object::{Array, HeaderSlice};
use crate::trace::{Trace, owned_bytes};

/// Makes the array that a `Gc<P>` expects.
///
/// # Safety
///
/// `P` is laid out as an array of `H` and `T`. `fill` initialises `length` elements, or none and panics.
#[inline(always)]
#[track_caller]
pub(super) unsafe fn allocate<'gc, P: ?Sized + Pointee, H: Trace, T: Trace>(
    m: &'gc Mutator,
    placement: Placement,
    mut head: H,
    length: usize,
    fill: impl FnOnce(*mut T),
) -> Result<Gc<'gc, P>, OutOfMemory> {
    m.check_size(Array::<H, T, ()>::footprint(length))?;
    // SAFETY: the size was checked, and the rest is the caller's promise.
    unsafe {
        let write = |place| {
            let mut owned = owned_bytes::<H, true>(&mut head);
            Array::<H, T, ()>::write(place, head, length, |elements| {
                fill(elements);
                if mem::needs_drop::<T>() {
                    owned += (0..length)
                        .map(|index| owned_bytes::<T, true>(&mut *elements.add(index)))
                        .sum::<usize>();
                }
            });
            owned
        };
        Ok(Gc::from_word(m.create::<Array<H, T, P::Rebound<'static>>>(placement, length, write)?))
    }
}

/// Writes `element(index)` to each of `length` places, or drops those it wrote if `element` panics.
///
/// # Safety
///
/// There is room for them.
#[inline(always)]
unsafe fn fill_with<T>(elements: *mut T, length: usize, mut element: impl FnMut(usize) -> T) {
    struct Written<T>(*mut T, usize);

    impl<T> Drop for Written<T> {
        fn drop(&mut self) {
            // SAFETY: that many were written, and the object will never be finished.
            unsafe { ptr::slice_from_raw_parts_mut(self.0, self.1).drop_in_place() }
        }
    }

    let mut written = Written(elements, 0);
    for index in 0..length {
        // SAFETY: the caller's promise.
        unsafe { elements.add(index).write(element(index)) }
        written.1 = index + 1;
    }
    mem::forget(written);
}

/// Clones `source` to `elements`.
///
/// # Safety
///
/// There is room for them, apart from `source`.
#[inline(always)]
unsafe fn fill_from<T: Clone>(elements: *mut T, source: &[T]) {
    // SAFETY: the caller's promise.
    unsafe { fill_with(elements, source.len(), |index| source[index].clone()) }
}

impl<'gc> Gc<'gc, str> {
    /// Copies `text` into the heap.
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let name = Gc::from_str(m, "Ada");
    /// assert_eq!(name.to_uppercase(), "ADA");
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn from_str(m: &'gc Mutator, text: &str) -> Self {
        or_panic(Self::try_from_str(m, text))
    }

    /// Like [`from_str`](Self::from_str).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn try_from_str(m: &'gc Mutator, text: &str) -> Result<Self, OutOfMemory> {
        // SAFETY: a `str` is an array of bytes, and these are all of them.
        unsafe {
            allocate(m, Placement::Usual, (), text.len(), |bytes: *mut u8| {
                bytes.copy_from_nonoverlapping(text.as_ptr(), text.len())
            })
        }
    }
}

impl<'gc, T: Trace> Gc<'gc, [T]> {
    /// Clones `elements` into the heap.
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let primes = Gc::from_slice(m, &[2, 3, 5]);
    /// assert_eq!(primes[2], 5);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn from_slice(m: &'gc Mutator, elements: &[T]) -> Self
    where
        T: Clone,
    {
        or_panic(Self::try_from_slice(m, elements))
    }

    /// Like [`from_slice`](Self::from_slice).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn try_from_slice(m: &'gc Mutator, elements: &[T]) -> Result<Self, OutOfMemory>
    where
        T: Clone,
    {
        // SAFETY: a slice is an array with an empty head, and `fill_from` writes all or nothing.
        unsafe { allocate(m, Placement::Usual, (), elements.len(), |place| fill_from(place, elements)) }
    }

    /// A slice of `element(0)`, `element(1)` and so on. `element` may allocate.
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let squares = Gc::from_fn(m, 4, |index| index * index);
    /// assert_eq!(*squares, [0, 1, 4, 9]);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn from_fn(m: &'gc Mutator, length: usize, element: impl FnMut(usize) -> T) -> Self {
        or_panic(Self::try_from_fn(m, length, element))
    }

    /// Like [`from_fn`](Self::from_fn).
    ///
    /// ```
    /// # use tenure::error::OutOfMemoryKind;
    /// # use tenure::{Gc, Heap};
    /// Heap::new("-Xmx8m".parse()?)?.enter(|m| {
    ///     let error = Gc::try_from_fn(m, 1 << 30, |_| 0_u8).unwrap_err();
    ///     assert_eq!(error.kind(), OutOfMemoryKind::RequestTooLarge);
    /// });
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. `element` has not been called then.
    #[inline]
    #[track_caller]
    pub fn try_from_fn(
        m: &'gc Mutator,
        length: usize,
        element: impl FnMut(usize) -> T,
    ) -> Result<Self, OutOfMemory> {
        // SAFETY: a slice is an array with an empty head, and `fill_with` writes all or nothing.
        unsafe { allocate(m, Placement::Usual, (), length, |place| fill_with(place, length, element)) }
    }

    /// Like [`from_fn`](Self::from_fn), for a slice that never moves: see [`Gc::new_fixed`].
    ///
    /// Foreign code may write to it only through cells or atomics.
    ///
    /// ```
    /// use std::cell::Cell;
    /// use tenure::{Gc, Heap};
    ///
    /// Heap::default().enter(|m| {
    ///     let buffer = m.root(Gc::from_fn_fixed(m, 4096, |_| Cell::new(0_u8)));
    ///     let for_c: *mut u8 = buffer.get(m).as_ptr().cast_mut().cast();
    ///     m.collect_full();
    ///     assert_eq!(buffer.get(m)[0].as_ptr(), for_c);
    /// });
    /// ```
    ///
    /// # Panics
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn from_fn_fixed(m: &'gc Mutator, length: usize, element: impl FnMut(usize) -> T) -> Self {
        or_panic(Self::try_from_fn_fixed(m, length, element))
    }

    /// Like [`from_fn_fixed`](Self::from_fn_fixed).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory. `element` has not been called then.
    #[inline]
    #[track_caller]
    pub fn try_from_fn_fixed(
        m: &'gc Mutator,
        length: usize,
        element: impl FnMut(usize) -> T,
    ) -> Result<Self, OutOfMemory> {
        // SAFETY: as in `try_from_fn`.
        unsafe { allocate(m, Placement::Fixed, (), length, |place| fill_with(place, length, element)) }
    }

    /// Moves `elements` into the heap, by way of a `Vec`. Where the length is known,
    /// [`from_fn`](Self::from_fn) is faster.
    ///
    /// ```
    /// use tenure::{Gc, Heap};
    ///
    /// Heap::default().enter(|m| {
    ///     let words = Gc::from_iter(m, "to be".split(' ').map(|word| Gc::from_str(m, word)));
    ///     assert_eq!(*words, ["to", "be"]);
    /// });
    /// ```
    ///
    /// # Panics
    ///
    /// If the heap is out of memory, or `elements` is [too long for it](Self::try_from_iter).
    #[doc(alias = "from_vec")]
    #[track_caller]
    pub fn from_iter(m: &'gc Mutator, elements: impl IntoIterator<Item = T>) -> Self {
        or_panic(Self::try_from_iter(m, elements))
    }

    /// Like [`from_iter`](Self::from_iter).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory, or the elements take more than the maximum heap size, so an endless
    /// iterator gives an error. If its size hint already shows that, it is not read at all. An element counts
    /// as at least one byte. What the elements own outside the heap counts too, unless the hint has an upper
    /// bound that fits the heap.
    #[track_caller]
    pub fn try_from_iter(
        m: &'gc Mutator,
        elements: impl IntoIterator<Item = T>,
    ) -> Result<Self, OutOfMemory> {
        let elements = elements.into_iter();
        let (mut intake, mut staged) = (Intake::of_all(m, &elements)?, Vec::new());
        for mut element in elements {
            intake.admit(&mut element)?;
            staged.push(element);
        }
        let mut staged = staged.into_iter();
        Self::try_from_fn(m, staged.len(), |_| staged.next().expect("they were counted"))
    }
}

impl<'gc, H: Trace, T: Trace> Gc<'gc, HeaderSlice<H, T>> {
    /// Puts `header` and clones of `elements` in one object.
    ///
    /// ```
    /// use tenure::{Gc, Heap};
    ///
    /// Heap::default().enter(|m| {
    ///     let row = Gc::with_header(m, "primes", &[2, 3, 5]);
    ///     assert_eq!((row.header, &row.slice), ("primes", &[2, 3, 5][..]));
    /// });
    /// ```
    ///
    /// # Panics
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn with_header(m: &'gc Mutator, header: H, elements: &[T]) -> Self
    where
        T: Clone,
    {
        or_panic(Self::try_with_header(m, header, elements))
    }

    /// Like [`with_header`](Self::with_header).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn try_with_header(m: &'gc Mutator, header: H, elements: &[T]) -> Result<Self, OutOfMemory>
    where
        T: Clone,
    {
        // SAFETY: `fill_from` writes all or nothing.
        unsafe { allocate(m, Placement::Usual, header, elements.len(), |place| fill_from(place, elements)) }
    }

    /// Puts `header` and `element(0)`, `element(1)` and so on in one object.
    ///
    /// # Panics
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn with_header_from_fn(
        m: &'gc Mutator,
        header: H,
        length: usize,
        element: impl FnMut(usize) -> T,
    ) -> Self {
        or_panic(Self::try_with_header_from_fn(m, header, length, element))
    }

    /// Like [`with_header_from_fn`](Self::with_header_from_fn).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn try_with_header_from_fn(
        m: &'gc Mutator,
        header: H,
        length: usize,
        element: impl FnMut(usize) -> T,
    ) -> Result<Self, OutOfMemory> {
        // SAFETY: `fill_with` writes all or nothing.
        unsafe { allocate(m, Placement::Usual, header, length, |place| fill_with(place, length, element)) }
    }
}
