//! An object that holds one sized value.

use std::marker::PhantomData;
use std::mem::needs_drop;

use super::{Alignment, Body, Object, Scanner};
use crate::os::{Address, Span, WORD};
use crate::trace::{Shape, Trace, Visitor};

/// `| header | T |`
pub(crate) struct Single<T>(PhantomData<T>);

impl<T> Single<T> {
    pub const LAYOUT: Shape = Shape { fixed: WORD + size_of::<T>(), element: 0 };

    #[inline(always)]
    pub fn value(object: Address) -> *mut T {
        (object + WORD).cast()
    }
}

// SAFETY: the object is one unit, which `T` traces.
unsafe impl<T: Trace> Body for Single<T> {
    const SHAPE: Shape = Self::LAYOUT;
    const NEEDS_TRACE: bool = T::NEEDS_TRACE;
    const NEEDS_DROP: bool = needs_drop::<T>();
    const ALIGNMENT: Alignment = Alignment::of::<T>(WORD);

    type Name = T::Of<'static>;
    type Contents = T;
    type Namesake = T;

    #[inline(always)]
    unsafe fn scan<S: Scanner>(object: Object, window: Span, scanner: &mut S) {
        if window.start <= object.address() {
            scanner.unit(object.address());
            // SAFETY: the caller has the object to itself.
            scanner.visit(unsafe { &mut *Self::value(object.address()) });
        }
    }

    unsafe fn drop(object: Object) {
        // SAFETY: the value is there, and is not used again.
        unsafe { Self::value(object.address()).drop_in_place() }
    }
}
