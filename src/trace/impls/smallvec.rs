//! The `smallvec` feature.

use super::inline::visit_elements;
use crate::trace::share;
use crate::{Trace, Visitor};
use smallvec::SmallVec;

// SAFETY: each element is owned and is visited once. The destructor only drops them.
unsafe impl<T: Trace, const N: usize> Trace for SmallVec<[T; N]> {
    type Of<'a> = SmallVec<[T::Of<'a>; N]>;
    crate::trace::locality!(owned T);

    #[inline]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        if self.spilled() {
            visitor.visit_owned(self.capacity() * size_of::<T>(), self.iter_mut());
        } else {
            visit_elements::<Self, T, V>(visitor, self);
        }
    }
}

// SAFETY: a shared vector lends only shared references to its elements.
share!(owning [T] impl[const N: usize] SmallVec<[T; N]>);
