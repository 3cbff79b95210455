//! The two faces of a visitor: what `Trace` implementations call, and what collectors implement.

use super::Trace;
use crate::os::{Address, WORD};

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
    #[inline]
    fn visit_owned<'a, T: Trace + 'a>(&mut self, bytes: usize, parts: impl IntoIterator<Item = &'a mut T>) {
        self.owns(bytes);
        if Self::DEEP && T::NEEDS_TRACE {
            self.searches(bytes);
            parts.into_iter().for_each(|part| part.trace(self));
        }
    }

    /// Proves at compile time that a part need not be visited.
    #[inline(always)]
    fn skip<T: Send + 'static>(&mut self, _part: &mut T) {}
}

impl<T: Tracer> Visitor for T {}

/// One pass over values: a collector's phase, the write barrier, or a measurement.
pub trait Tracer: Sized {
    /// False for a pass that must take constant time, and so does not enter containers.
    const DEEP: bool = true;

    /// A pointer to an object, which the pass may update. `shape` is the target's, if its type says.
    fn edge(&mut self, target: &mut Address, shape: Option<Shape>);

    /// A cell that passes the write barrier lives at `position`.
    #[inline(always)]
    fn cell(&mut self, _position: usize) {}

    /// The value owns `bytes` outside the heap.
    #[inline(always)]
    fn owns(&mut self, _bytes: usize) {}

    /// The pass is about to look through `bytes` outside the heap.
    #[inline(always)]
    fn searches(&mut self, _bytes: usize) {}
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
