//! The `arrayvec` feature.

use super::inline::visit_elements;
use crate::trace::share;
use crate::{Trace, Visitor};
use arrayvec::{ArrayString, ArrayVec};

leaf!(impl[const N: usize] ArrayString<N>);

// SAFETY: each element is owned and is visited once. The destructor only drops them.
unsafe impl<T: Trace, const N: usize> Trace for ArrayVec<T, N> {
    type Of<'a> = ArrayVec<T::Of<'a>, N>;

    const NEEDS_TRACE: bool = T::NEEDS_TRACE;
    crate::trace::locality!(inline T);

    #[inline]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        visit_elements::<Self, T, V>(visitor, self);
    }
}

// SAFETY: a shared vector lends only shared references to its elements.
share!(owning [T] impl[const N: usize] ArrayVec<T, N>);
