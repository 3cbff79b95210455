//! What the collector knows about each kind of object, and how it walks one.

use std::any::TypeId;

use super::{Link, Object};
use crate::os::{Address, Span};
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

    /// The type that users know the object by, with `'static` for its heap lifetimes.
    type Name: ?Sized + 'static;

    /// Visits the units that start in `window`, announcing each with [`Scanner::unit`].
    ///
    /// # Safety
    ///
    /// `object` is of this kind, and nothing else is using those units.
    unsafe fn scan<S: Scanner>(object: Object, window: Span, scanner: &mut S);

    /// # Safety
    ///
    /// `object` is of this kind, and is never used again.
    unsafe fn drop(object: Object);
}

/// A pass over objects in the heap.
pub(crate) trait Scanner: Tracer {
    /// What follows belongs to the unit at `start`.
    #[inline(always)]
    fn unit(&mut self, _start: Address) {}

    /// The unit is a link, whose key and value have not been visited.
    fn link(&mut self, link: Link);
}

/// The part of [`Body`] that is needed at run time. Every header leads to one.
pub(crate) struct Descriptor {
    pub shape: Shape,
    pub needs_trace: bool,
    pub drop: unsafe fn(Object),
    pub type_name: fn() -> &'static str,
    pub type_id: fn() -> TypeId,
}

impl Descriptor {
    pub const fn of<B: Body>() -> Self {
        Self {
            shape: B::SHAPE,
            needs_trace: B::NEEDS_TRACE,
            drop: B::drop,
            type_name: std::any::type_name::<B::Name>,
            type_id: TypeId::of::<B::Name>,
        }
    }
}

/// A pass that is not hot enough to deserve its own copy of every type's scan code.
pub(crate) trait Watcher {
    fn edge(&mut self, target: &mut Address);
    fn unit(&mut self, _start: Address) {}
    fn cell(&mut self, _position: usize) {}
    fn owns(&mut self, _bytes: usize) {}
    fn link(&mut self, _link: Link) {}
}

impl<F: FnMut(&mut Address)> Watcher for F {
    fn edge(&mut self, target: &mut Address) {
        self(target);
    }
}

/// Shows a [`Watcher`] everything but the pointers below `floor`.
pub(crate) struct Dynamic<'a> {
    pub floor: usize,
    /// Bytes looked through outside the heap.
    pub searched: usize,
    pub watcher: &'a mut dyn Watcher,
}

impl<'a> Dynamic<'a> {
    pub fn new(watcher: &'a mut dyn Watcher) -> Self {
        Self { floor: 0, searched: 0, watcher }
    }
}

impl Tracer for Dynamic<'_> {
    #[inline]
    fn edge(&mut self, target: &mut Address, _shape: Option<Shape>) {
        if target.get() >= self.floor {
            self.watcher.edge(target);
        }
    }

    fn cell(&mut self, position: usize) {
        self.watcher.cell(position);
    }

    fn owns(&mut self, bytes: usize) {
        self.watcher.owns(bytes);
    }

    fn searches(&mut self, bytes: usize) {
        self.searched += bytes;
    }
}

impl Scanner for Dynamic<'_> {
    fn unit(&mut self, start: Address) {
        self.watcher.unit(start);
    }

    fn link(&mut self, link: Link) {
        self.watcher.link(link);
    }
}
