//! Stepping through a collection without borrowing it between the steps.

use std::collections::VecDeque;

use crate::collections::{GcMap, GcSet, GcVec};

/// What a `for` loop in a `#[collects]` function can go over while the collection moves.
pub trait Elements {
    type Element;

    /// A clone of the element at `cursor`, which starts from zero and moves past it.
    fn next_across_calls(&self, cursor: &mut usize) -> Option<Self::Element>;
}

#[inline(always)]
fn advance(cursor: &mut usize) -> usize {
    std::mem::replace(cursor, *cursor + 1)
}

impl<T: Clone> Elements for [T] {
    type Element = T;

    #[inline(always)]
    fn next_across_calls(&self, cursor: &mut usize) -> Option<T> {
        self.get(advance(cursor)).cloned()
    }
}

impl<T: Clone> Elements for VecDeque<T> {
    type Element = T;

    #[inline]
    fn next_across_calls(&self, cursor: &mut usize) -> Option<T> {
        self.get(advance(cursor)).cloned()
    }
}

impl<T: Clone> Elements for GcVec<'_, T> {
    type Element = T;

    #[inline(always)]
    fn next_across_calls(&self, cursor: &mut usize) -> Option<T> {
        self.get(advance(cursor))
    }
}

impl<K: Clone, V: Clone> Elements for GcMap<'_, K, V> {
    type Element = (K, V);

    #[inline]
    fn next_across_calls(&self, cursor: &mut usize) -> Option<(K, V)> {
        self.next_entry(cursor)
    }
}

impl<T: Clone> Elements for GcSet<'_, T> {
    type Element = T;

    #[inline]
    fn next_across_calls(&self, cursor: &mut usize) -> Option<T> {
        self.next_value(cursor)
    }
}
