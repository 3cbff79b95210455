//! Going through a collection by position, so that nothing borrows it between two steps.

use std::collections::VecDeque;
use std::ops::Range;

use crate::collections::{GcMap, GcSet, GcVec};

/// What a `for` loop in a `#[collects]` function can go over while the collection moves.
pub trait Elements {
    type Element;
    /// What `iter` gives.
    type Item<'a>
    where
        Self: 'a;
    type Positions;

    fn element_positions(&self) -> Self::Positions;

    fn item_at(&self, position: usize) -> Option<Self::Item<'_>>;

    fn element_at(&self, position: usize) -> Option<Self::Element>
    where
        Self::Element: Clone;
}

macro_rules! by_reference {
    ($($type:ty),*) => {$(
        impl<T> Elements for $type {
            type Element = T;
            type Item<'a> = &'a T where T: 'a;
            type Positions = Range<usize>;

            #[inline(always)]
            fn element_positions(&self) -> Range<usize> {
                0..self.len()
            }

            #[inline(always)]
            fn item_at(&self, position: usize) -> Option<&T> {
                self.get(position)
            }

            #[inline(always)]
            fn element_at(&self, position: usize) -> Option<T> where T: Clone {
                self.get(position).cloned()
            }
        }
    )*};
}

by_reference!([T], VecDeque<T>);

macro_rules! by_value {
    (<$($parameter:ident),*> $type:ty => $element:ty, $positions:ty, $all:expr, $at:expr) => {
        impl<$($parameter: Clone),*> Elements for $type {
            type Element = $element;
            type Item<'a> = $element where Self: 'a;
            type Positions = $positions;

            #[inline]
            fn element_positions(&self) -> $positions {
                $all(self)
            }

            #[inline]
            fn item_at(&self, position: usize) -> Option<$element> {
                $at(self, position)
            }

            #[inline]
            fn element_at(&self, position: usize) -> Option<$element> {
                self.item_at(position)
            }
        }
    };
    (<$($parameter:ident),*> $type:ty => $element:ty, by cursor $next:ident) => {
        by_value!(
            <$($parameter),*> $type => $element,
            std::vec::IntoIter<usize>,
            |table: &Self| occupied(|cursor| table.$next(cursor)),
            |table: &Self, position| {
                let mut cursor = position;
                table.$next(&mut cursor).filter(|_| cursor == position + 1)
            }
        );
    };
}

by_value!(<T> GcVec<'_, T> => T, Range<usize>, |vector: &Self| 0..vector.len(), Self::get);
by_value!(<K, V> GcMap<'_, K, V> => (K, V), by cursor next_entry);
by_value!(<T> GcSet<'_, T> => T, by cursor next_value);

/// A table has gaps, which adapters such as `enumerate` must not count.
fn occupied<T>(next: impl Fn(&mut usize) -> Option<T>) -> std::vec::IntoIter<usize> {
    let mut cursor = 0;
    Vec::from_iter(std::iter::from_fn(|| next(&mut cursor).map(|_| cursor - 1))).into_iter()
}
