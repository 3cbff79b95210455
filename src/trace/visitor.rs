//! The two faces of a visitor: what `Trace` implementations call, and what collectors implement.

use std::mem::needs_drop;

use super::Trace;
use super::boxed::{Relay, Relayed};
use super::descent::{Descent, Part};
use crate::os::{Address, WORD};

/// Up to this size, scanning all of a value takes no longer than finding out which parts were written to.
pub(crate) const LARGE_PART: usize = 2 << 10;

/// Visits a value that one write may replace.
#[inline(always)]
pub(crate) fn visit_mutable<T: Trace>(visitor: &mut impl Visitor, value: &mut T) {
    if size_of::<T>() > LARGE_PART { visitor.visit_large_mutable(value) } else { visitor.visit(value) }
}

/// What [`Trace::trace`] reports to. Only this crate implements it.
pub trait Visitor: Tracer {
    /// Visits a part that is stored inside the value.
    #[inline(always)]
    fn visit<T: Trace>(&mut self, part: &mut T) {
        if T::NEEDS_TRACE {
            part.trace(self);
        }
    }

    /// Reports `bytes` of memory that the value owns outside itself, and visits the `parts` there.
    ///
    /// Inside another container the visit may come after this returns, so the parts must stay put.
    #[inline]
    fn visit_owned<'a, T: Trace + 'a>(&mut self, bytes: usize, parts: impl IntoIterator<Item = &'a mut T>) {
        self.owns(bytes);
        if Self::DEEP && T::NEEDS_TRACE {
            if needs_drop::<T>() {
                self.descend(parts.into_iter());
            } else {
                // These own nothing in their turn.
                parts.into_iter().for_each(|part| part.trace(self));
            }
        }
    }

    /// Proves at compile time that a part need not be visited.
    #[inline(always)]
    fn skip<T: Send + 'static>(&mut self, _part: &mut T) {}
}

impl<T: Tracer> Visitor for T {}

/// One pass over values: a collector's phase, the write barrier, or a measurement.
///
/// [`Descent`] stands in for a pass inside containers, and must forward whatever is added here.
pub trait Tracer: Sized {
    /// False for a pass that must take constant time, and so does not enter containers.
    const DEEP: bool = true;

    /// True for a pass that heeds nothing but [`owns`](Self::owns).
    const ONLY_MEASURES: bool = false;

    /// False for a pass that must not compile for a `#[trace(local)]` value.
    const ALLOWS_LOCAL: bool = true;

    /// A pointer to an object, which the pass may update. `shape` is the target's, if its type says.
    fn edge(&mut self, target: &mut Address, shape: Option<Shape>);

    /// A cell that passes the write barrier lives at `position`.
    #[inline(always)]
    fn cell(&mut self, _position: usize) {}

    /// The value owns `bytes` outside the heap.
    #[inline(always)]
    fn owns(&mut self, _bytes: usize) {}

    /// What is visited until the matching [`leave_field`](Self::leave_field) is in a field with this label. Only
    /// heap dumps care, so `Relay`, whose calls every pass would pay for, does not forward these two.
    #[inline(always)]
    fn enter_field(&mut self, _label: &'static str) {}

    #[inline(always)]
    fn leave_field(&mut self) {}

    /// Visits an array of more than [`LARGE_PART`] bytes. If it is in an old object, a pass may treat each
    /// element as a unit. That is never so inside a container, so nothing forwards this or the next.
    #[inline(always)]
    fn visit_large_array<T: Trace>(&mut self, elements: &mut [T]) {
        elements.iter_mut().for_each(|element| element.trace(self));
    }

    /// Visits a value of more than [`LARGE_PART`] bytes that one write may replace, so that no array in it
    /// has units of its own.
    #[inline(always)]
    fn visit_large_mutable<T: Trace>(&mut self, value: &mut T) {
        value.trace(self);
    }

    /// Visits `parts`, which may own others to any depth. Only [`Descent`] overrides it.
    #[inline(always)]
    fn descend(&mut self, parts: impl Iterator<Item: Part>) {
        Descent::run(self, parts);
    }

    /// Visits what a boxed trait object holds. Only [`Relay`] overrides it.
    #[inline]
    fn enter_box<'gc, D: ?Sized + Relayed<'gc>>(descent: &mut Descent<'_, Self>, value: &mut Box<D>) {
        Relay::run(descent, value);
    }
}

/// An object's size, as a function of its length.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// Bytes before the first element, header included.
    pub fixed: usize,
    /// Bytes per element; zero if the size does not depend on a length.
    pub element: usize,
}

impl Shape {
    #[inline(always)]
    pub const fn size(self, length: usize) -> usize {
        (self.fixed + length * self.element + (WORD - 1)) & !(WORD - 1)
    }
}
