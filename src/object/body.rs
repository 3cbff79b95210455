//! What the collector knows about each kind of object, and how it walks one.

use std::any::TypeId;

use super::{Ephemeron, Object};
use crate::os::{Address, Span, WORD};
use crate::trace::{Shape, Tracer};

/// A kind of object.
///
/// An object is made of *units*: its fixed part, and each element. A unit is scanned whole, and two
/// workers may scan different units of one object at once.
///
/// # Safety
///
/// The constants are true of every object of the kind, and `scan` keeps the rules of `Trace`. It takes
/// `&mut` only to the units that it scans, and never to a word that it reads for other units.
pub(crate) unsafe trait Body {
    const SHAPE: Shape;
    const NEEDS_TRACE: bool;
    const NEEDS_DROP: bool;
    const ALIGNMENT: Alignment = Alignment::WORD;
    /// Whether a new object holds no pointers yet, so that all it ever gets pass the barrier.
    const STARTS_EMPTY: bool = false;

    /// The type that users know the object by, with `'static` for its heap lifetimes.
    type Name: ?Sized + 'static;
    /// The program's values in it.
    type Contents: crate::Trace;
    /// The type that its scan code is named after.
    type Namesake: crate::Trace;

    /// Visits the units that start in `window`, announcing each with [`Scanner::unit`].
    ///
    /// # Safety
    ///
    /// `object` is of this kind, and nothing else is using those units.
    unsafe fn scan<S: Scanner>(object: Object, window: Span, scanner: &mut S);

    /// What one element owns off-heap, for the kinds that elements can be removed from.
    ///
    /// # Safety
    ///
    /// It is an initialised element of an object of this kind, and nothing else is using it.
    unsafe fn measure_element(_element: Address) -> usize {
        0
    }

    /// # Safety
    ///
    /// `object` is of this kind, and is never used again.
    unsafe fn drop(object: Object);
}

/// Where an object must lie for its contents to be aligned. Moving an object keeps only the alignment of
/// a word, so one that needs more is fixed.
#[derive(Clone, Copy)]
pub(crate) struct Alignment {
    /// A power of two, and at least a word.
    bytes: usize,
    /// From the header to the contents.
    offset: usize,
}

impl Alignment {
    pub const WORD: Self = Self { bytes: WORD, offset: 0 };

    pub const fn of<T>(offset: usize) -> Self {
        if align_of::<T>() > WORD { Self { bytes: align_of::<T>(), offset } } else { Self::WORD }
    }

    /// The most that [`Self::place`] adds, before the object and after it.
    pub const fn padding(self) -> usize {
        2 * (self.bytes - WORD)
    }

    /// Whether the contents of an object of `size` end in padding that could cover `bytes` of their own.
    pub const fn pads_more_than(self, bytes: usize, size: usize) -> bool {
        self.bytes > bytes && !(size - self.offset).is_multiple_of(self.bytes)
    }

    /// The first place for an object of `size` at `free` or after it. That goes on to the next multiple of
    /// the alignment, because a reference to the contents takes in their padding.
    pub fn place(self, free: Address, size: usize) -> Span {
        let start = free.with((free + self.offset).align_up(self.bytes).get() - self.offset);
        Span { start, end: (start + size).align_up(self.bytes) }
    }
}

/// A pass over objects in the heap.
pub(crate) trait Scanner: Tracer {
    /// What follows belongs to the unit at `start`.
    #[inline(always)]
    fn unit(&mut self, _start: Address) {}

    /// The unit is an ephemeron, whose key and value have not been visited.
    fn ephemeron(&mut self, ephemeron: Ephemeron);
}

/// The part of [`Body`] that is needed at run time. Every header leads to one.
pub(crate) struct Descriptor {
    pub shape: Shape,
    pub needs_trace: bool,
    pub needs_drop: bool,
    pub starts_empty: bool,
    pub measure_element: unsafe fn(Address) -> usize,
    pub drop: unsafe fn(Object),
    pub type_name: fn() -> &'static str,
    pub type_id: fn() -> TypeId,
}

impl Descriptor {
    pub const fn of<B: Body>() -> Self {
        Self {
            shape: B::SHAPE,
            needs_trace: B::NEEDS_TRACE,
            needs_drop: B::NEEDS_DROP,
            starts_empty: B::STARTS_EMPTY,
            measure_element: B::measure_element,
            drop: B::drop,
            type_name: super::type_name::<B::Name>,
            type_id: TypeId::of::<B::Name>,
        }
    }
}
