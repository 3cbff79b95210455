//! An object that holds a head and a slice. Plain slices and strings have an empty head.

use std::marker::PhantomData;
use std::mem::needs_drop;
use std::ptr;

use super::{Alignment, Body, Object, Scanner};
use crate::os::{Address, Span, WORD};
use crate::trace::{Shape, Trace, Visitor};

/// A header and a slice in one allocation: a string with its hash, a closure with its captures.
///
/// Made by [`Gc::with_header`](crate::Gc::with_header) and its relatives.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(C)]
pub struct HeaderSlice<H, T> {
    /// The part that is there once.
    pub header: H,
    /// The elements.
    pub slice: [T],
}

/// `| header | length | H | T … |`. Users know it as `N`.
pub(crate) struct Array<H, T, N: ?Sized>(PhantomData<(H, T)>, PhantomData<N>);

const CONTENTS: usize = 2 * WORD;

impl<H, T, N: ?Sized> Array<H, T, N> {
    /// Where the slice starts in a `HeaderSlice`.
    const SLICE: usize = size_of::<H>().next_multiple_of(align_of::<T>());

    pub const LAYOUT: Shape = Shape { fixed: CONTENTS + Self::SLICE, element: size_of::<T>() };

    /// The bytes that `length` elements take.
    #[inline(always)]
    pub fn footprint(length: usize) -> u128 {
        Self::LAYOUT.fixed as u128 + length as u128 * size_of::<T>() as u128
    }

    /// Writes everything but the header. `fill` gets the start of the slice.
    ///
    /// # Safety
    ///
    /// `object` has room for `length` elements. `fill` initialises them all, or none and panics.
    #[inline(always)]
    pub unsafe fn write(object: Address, head: H, length: usize, fill: impl FnOnce(*mut T)) {
        // SAFETY: the shape has room for what is written.
        unsafe {
            (object + WORD).cast::<usize>().write(length);
            fill((object + CONTENTS + Self::SLICE).cast());
            (object + CONTENTS).cast::<H>().write(head);
        }
    }

    /// # Safety
    ///
    /// `object` went through [`Self::write`].
    #[inline(always)]
    pub unsafe fn value(object: Address) -> *mut HeaderSlice<H, T> {
        // SAFETY: `write` put the length there.
        let length = unsafe { *(object + WORD).cast() };
        ptr::slice_from_raw_parts_mut((object + CONTENTS).cast::<T>(), length) as *mut HeaderSlice<H, T>
    }
}

// SAFETY: the head and each element are units of their own, reached through raw pointers; the length
// is part of neither.
unsafe impl<H: Trace, T: Trace, N: ?Sized + 'static> Body for Array<H, T, N> {
    const SHAPE: Shape = Self::LAYOUT;
    const NEEDS_TRACE: bool = H::NEEDS_TRACE || T::NEEDS_TRACE;
    const NEEDS_DROP: bool = needs_drop::<(H, T)>();
    const ALIGNMENT: Alignment = Alignment::of::<(H, T)>(CONTENTS);

    type Name = N;
    type Contents = (H, T);
    type Namesake = T;

    #[inline(always)]
    unsafe fn scan<S: Scanner>(object: Object, window: Span, scanner: &mut S) {
        // SAFETY: the caller has the units in `window` to itself, and only those are borrowed.
        unsafe {
            let value = Self::value(object.address());
            if window.start <= object.address() {
                scanner.unit(object.address());
                scanner.visit(&mut (*value).header);
            }
            if T::NEEDS_TRACE {
                let length = (&raw mut (*value).slice).len();
                for element in Self::SHAPE.elements_in(object.address(), length, window) {
                    scanner.unit(element);
                    scanner.visit(&mut *element.cast::<T>());
                }
            }
        }
    }

    unsafe fn drop(object: Object) {
        // SAFETY: the contents are there, and are not used again.
        unsafe { Self::value(object.address()).drop_in_place() }
    }
}

impl Shape {
    /// Those of the first `length` elements of `object` that start in `window`.
    #[inline(always)]
    pub(crate) fn elements_in(
        self,
        object: Address,
        length: usize,
        window: Span,
    ) -> impl Iterator<Item = Address> {
        let first = object + self.fixed;
        let index = |bound: Address| match self.element {
            0 => 0,
            element => bound.get().saturating_sub(first.get()).div_ceil(element).min(length),
        };
        (index(window.start)..index(window.end)).map(move |index| first + index * self.element)
    }
}
