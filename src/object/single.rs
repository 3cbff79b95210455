//! An object that holds one sized value.

use std::marker::PhantomData;
use std::mem::needs_drop;

use super::{Body, Object, Scanner};
use crate::os::{Address, Span, WORD};
use crate::trace::{Shape, Trace, Visitor};

/// `| header | T |`, or `| header | Box<T> |` if sliding could not keep `T` aligned.
pub(crate) struct Single<T>(PhantomData<T>);

impl<T> Single<T> {
    const BOXED: bool = align_of::<T>() > WORD;
    pub const BOXED_BYTES: usize = if Self::BOXED { size_of::<T>() } else { 0 };
    pub const LAYOUT: Shape =
        Shape { fixed: WORD + if Self::BOXED { WORD } else { size_of::<T>() }, element: 0 };

    /// # Safety
    ///
    /// `object` has room for this kind of object.
    #[inline(always)]
    pub unsafe fn write(object: Address, value: T) {
        let body = object + WORD;
        // SAFETY: the shape has room for what is written, at an alignment of one word.
        unsafe {
            if Self::BOXED {
                body.cast::<*mut T>().write(Box::into_raw(Box::new(value)));
            } else {
                body.cast::<T>().write(value);
            }
        }
    }

    /// # Safety
    ///
    /// `object` went through [`Self::write`].
    #[inline(always)]
    pub unsafe fn value(object: Address) -> *mut T {
        let body = object + WORD;
        // SAFETY: `write` put the pointer there.
        if Self::BOXED { unsafe { body.cast::<*mut T>().read() } } else { body.cast() }
    }
}

// SAFETY: the object is one unit, which `T` traces.
unsafe impl<T: Trace> Body for Single<T> {
    const SHAPE: Shape = Self::LAYOUT;
    const NEEDS_TRACE: bool = T::NEEDS_TRACE || Self::BOXED;
    const NEEDS_DROP: bool = needs_drop::<T>() || Self::BOXED;

    type Name = T::Of<'static>;

    #[inline(always)]
    unsafe fn scan<S: Scanner>(object: Object, window: Span, scanner: &mut S) {
        if window.start <= object.address() {
            scanner.unit(object.address());
            if Self::BOXED {
                scanner.owns(size_of::<T>());
            }
            // SAFETY: the caller has the object to itself.
            scanner.visit(unsafe { &mut *Self::value(object.address()) });
        }
    }

    unsafe fn drop(object: Object) {
        // SAFETY: the value is there, boxed or not as `write` left it, and is not used again.
        unsafe {
            let value = Self::value(object.address());
            if Self::BOXED { drop(Box::from_raw(value)) } else { value.drop_in_place() }
        }
    }
}
