//! The iterator of a vector.

use std::cell::Ref;
use std::iter::FusedIterator;
use std::ops::Range;

use super::GcVec;

/// Clones of the elements of a [`GcVec`], which it borrows.
#[derive(Debug)]
pub struct VecIter<'a, T> {
    elements: Ref<'a, [T]>,
    rest: Range<usize>,
}

impl<'a, T> VecIter<'a, T> {
    #[inline]
    pub(super) fn new(elements: Ref<'a, [T]>) -> Self {
        Self { rest: 0..elements.len(), elements }
    }
}

impl<T: Clone> Iterator for VecIter<'_, T> {
    type Item = T;

    #[inline]
    fn next(&mut self) -> Option<T> {
        self.elements.get(self.rest.next()?).cloned()
    }

    fn nth(&mut self, skipped: usize) -> Option<T> {
        self.elements.get(self.rest.nth(skipped)?).cloned()
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.rest.size_hint()
    }
}

impl<T: Clone> DoubleEndedIterator for VecIter<'_, T> {
    #[inline]
    fn next_back(&mut self) -> Option<T> {
        self.elements.get(self.rest.next_back()?).cloned()
    }
}

impl<T: Clone> ExactSizeIterator for VecIter<'_, T> {}
impl<T: Clone> FusedIterator for VecIter<'_, T> {}

impl<'a, T: Clone> IntoIterator for &'a GcVec<'_, T> {
    type Item = T;
    type IntoIter = VecIter<'a, T>;

    fn into_iter(self) -> VecIter<'a, T> {
        self.iter()
    }
}
