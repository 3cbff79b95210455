//! An object that holds a head and a slice. Plain slices and strings have an empty head.

use std::alloc::{self, Layout};
use std::marker::PhantomData;
use std::mem::{self, needs_drop};
use std::ptr;

use super::{Body, Object, Scanner};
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

/// `| header | length | H | T … |`, or `| header | length | pointer |` if sliding could not keep the
/// contents aligned. Users know it as `N`.
pub(crate) struct Array<H, T, N: ?Sized>(PhantomData<(H, T)>, PhantomData<N>);

const CONTENTS: usize = 2 * WORD;

impl<H, T, N: ?Sized> Array<H, T, N> {
    const ALIGN: usize = align_of::<(H, T)>();
    const BOXED: bool = Self::ALIGN > WORD;
    /// Where the slice starts in a `HeaderSlice`.
    const SLICE: usize = size_of::<H>().next_multiple_of(align_of::<T>());

    pub const LAYOUT: Shape = if Self::BOXED {
        Shape { fixed: CONTENTS + WORD, element: 0 }
    } else {
        Shape { fixed: CONTENTS + Self::SLICE, element: size_of::<T>() }
    };

    #[inline(always)]
    pub fn boxed_bytes(length: usize) -> usize {
        if Self::BOXED { Self::boxed_layout(length).size() } else { 0 }
    }

    /// The bytes that `length` elements take, in the heap or beside it.
    #[inline(always)]
    pub fn footprint(length: usize) -> u128 {
        (CONTENTS + Self::SLICE) as u128 + length as u128 * size_of::<T>() as u128
    }

    fn boxed_layout(length: usize) -> Layout {
        let size = (Self::SLICE + length * size_of::<T>()).max(1).next_multiple_of(Self::ALIGN);
        Layout::from_size_align(size, Self::ALIGN).expect("the footprint was checked")
    }

    /// Writes everything but the header. `fill` gets the start of the slice.
    ///
    /// # Safety
    ///
    /// `object` has room for `length` elements. `fill` initialises them all, or none and panics.
    #[inline(always)]
    pub unsafe fn write(object: Address, head: H, length: usize, fill: impl FnOnce(*mut T)) {
        // SAFETY: the shape or the box has room for what is written.
        unsafe {
            (object + WORD).cast::<usize>().write(length);
            if Self::BOXED {
                let layout = Self::boxed_layout(length);
                let block = alloc::alloc(layout);
                if block.is_null() {
                    alloc::handle_alloc_error(layout);
                }
                (object + CONTENTS).cast::<*mut u8>().write(block);
            }
            let contents = Self::value(object).cast::<u8>();
            let on_panic = Self::BOXED.then(|| FreeOnDrop(contents, Self::boxed_layout(length)));
            fill(contents.add(Self::SLICE).cast());
            mem::forget(on_panic);
            contents.cast::<H>().write(head);
        }
    }

    /// # Safety
    ///
    /// `object` went through [`Self::write`].
    #[inline(always)]
    pub unsafe fn value(object: Address) -> *mut HeaderSlice<H, T> {
        // SAFETY: `write` put the length, and the pointer if there is one, in these places.
        unsafe {
            let body = object + CONTENTS;
            let contents = if Self::BOXED { body.cast::<*mut T>().read() } else { body.cast() };
            ptr::slice_from_raw_parts_mut(contents, *(object + WORD).cast()) as *mut HeaderSlice<H, T>
        }
    }
}

struct FreeOnDrop(*mut u8, Layout);

impl Drop for FreeOnDrop {
    fn drop(&mut self) {
        // SAFETY: it is made only for a block that was allocated with this layout.
        unsafe { alloc::dealloc(self.0, self.1) }
    }
}

// SAFETY: the head and each element are units of their own, reached through raw pointers; the length
// is part of neither. Boxed or zero-sized elements belong to the head's unit.
unsafe impl<H: Trace, T: Trace, N: ?Sized + 'static> Body for Array<H, T, N> {
    const SHAPE: Shape = Self::LAYOUT;
    const NEEDS_TRACE: bool = H::NEEDS_TRACE || T::NEEDS_TRACE || Self::BOXED;
    const NEEDS_DROP: bool = needs_drop::<(H, T)>() || Self::BOXED;

    type Name = N;

    #[inline(always)]
    unsafe fn scan<S: Scanner>(object: Object, window: Span, scanner: &mut S) {
        // SAFETY: the caller has the units in `window` to itself, and only those are borrowed.
        unsafe {
            let value = Self::value(object.address());
            let slice = &raw mut (*value).slice;
            if window.start <= object.address() {
                scanner.unit(object.address());
                scanner.visit(&mut (*value).header);
                if Self::BOXED {
                    scanner.visit_owned(Self::boxed_bytes(slice.len()), &mut *slice);
                }
            }
            if T::NEEDS_TRACE {
                for element in Self::SHAPE.elements_in(object.address(), slice.len(), window) {
                    scanner.unit(element);
                    scanner.visit(&mut *element.cast::<T>());
                }
            }
        }
    }

    unsafe fn drop(object: Object) {
        // SAFETY: the contents are there, boxed or not as `write` left them, and are not used again.
        unsafe {
            let value = Self::value(object.address());
            let length = (&raw mut (*value).slice).len();
            let _block = Self::BOXED.then(|| FreeOnDrop(value.cast(), Self::boxed_layout(length)));
            value.drop_in_place();
        }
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
