//! Types that store their parts inside themselves.

use crate::trace::LARGE_PART;
use crate::trace::share;
use crate::{Trace, Visitor};
use std::cmp::Reverse;
use std::num::{Saturating, Wrapping};
use std::ops::{Bound, ControlFlow, Range, RangeFrom, RangeTo, RangeToInclusive};

/// Implements both traits from an exhaustive list of patterns and the parts that each binds.
macro_rules! inline {
    ($type:ty => $of:ty, [$($parameter:ident)+], $($pattern:pat => [$($part:ident)*]),+) => {
        // SAFETY: each part is owned and is visited once, and the type has no destructor of its own.
        unsafe impl<$($parameter: Trace),+> Trace for $type {
            type Of<'a> = $of;

            const NEEDS_TRACE: bool = $($parameter::NEEDS_TRACE)|+;
            crate::trace::locality!(inline $($parameter),+);

            #[inline(always)]
            fn trace<V: Visitor>(&mut self, visitor: &mut V) {
                match self {
                    $($pattern => { $(visitor.visit($part);)* })+
                }
            }
        }

        // SAFETY: a shared value lends only shared references to its parts.
        share!(owning [$($parameter),+] impl[] $type);
    };
    ($name:ident<$($parameter:ident),+>: $($arms:tt)+) => {
        inline!($name<$($parameter),+> => $name<$($parameter::Of<'a>),+>, [$($parameter)+], $($arms)+);
    };
}

inline!(Option<T>: Some(value) => [value], None => []);
inline!(Result<T, E>: Ok(value) => [value], Err(error) => [error]);
inline!(ControlFlow<B, C>: Self::Break(value) => [value], Self::Continue(value) => [value]);
inline!(Bound<T>: Self::Included(bound) | Self::Excluded(bound) => [bound], Self::Unbounded => []);
inline!(Range<T>: Self { start, end } => [start end]);
inline!(RangeFrom<T>: Self { start } => [start]);
inline!(RangeTo<T>: Self { end } => [end]);
inline!(RangeToInclusive<T>: Self { end } => [end]);
inline!(Reverse<T>: Self(value) => [value]);
inline!(Saturating<T>: Self(value) => [value]);
inline!(Wrapping<T>: Self(value) => [value]);

macro_rules! tuples {
    () => {};
    ($head:ident $first:ident $($type:ident $part:ident)*) => {
        inline!(
            ($head, $($type),*) => ($head::Of<'a>, $($type::Of<'a>),*),
            [$head $($type)*],
            ($first, $($part),*) => [$first $($part)*]
        );
        tuples!($($type $part)*);
    };
}

tuples!(A a B b C c D d E e F f G g H h I i J j K k L l);

/// The most bytes of inline elements that a constant-time pass looks through.
const SHALLOW_BYTES: usize = 256;

/// Visits the `elements` stored inside a `Container`.
#[inline]
pub(super) fn visit_elements<Container, T: Trace, V: Visitor>(visitor: &mut V, elements: &mut [T]) {
    let is_small = size_of::<Container>() <= SHALLOW_BYTES && size_of::<T>() > 0;
    if T::NEEDS_TRACE && V::DEEP && size_of::<T>() > 0 && size_of::<Container>() > LARGE_PART {
        visitor.visit_large_array(elements);
    } else if T::NEEDS_TRACE && (V::DEEP || is_small) {
        elements.iter_mut().for_each(|element| element.trace(visitor));
    }
}

// SAFETY: each element is owned and is visited once.
unsafe impl<T: Trace, const N: usize> Trace for [T; N] {
    type Of<'a> = [T::Of<'a>; N];

    const NEEDS_TRACE: bool = N > 0 && T::NEEDS_TRACE;
    crate::trace::locality!(inline T);

    #[inline]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        visit_elements::<Self, T, V>(visitor, self);
    }
}

// SAFETY: a shared array lends only shared references to its elements.
share!(owning [T] impl[const N: usize] [T; N]);

// SAFETY: as for an array.
share!(owning [T] impl[] [T]);
