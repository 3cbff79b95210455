//! How the collector finds the pointers in a value.

mod visitor;

pub use visitor::Visitor;
pub(crate) use visitor::{Shape, Tracer};

/// A type that can live in the heap or in a root. Derive it.
///
/// # Safety
///
/// 1. [`Of<'a>`](Trace::Of) is `Self` with every heap lifetime replaced by `'a`, and `Self` borrows
///    nothing else.
/// 2. [`trace`](Trace::trace) visits each value that may hold a pointer exactly once, does not panic
///    and runs no other code of the program. What it does not visit is `Send + 'static`.
/// 3. What it visits is owned by `self` alone, and changes behind a shared reference only through
///    this crate's cells.
/// 4. Dropping the value does not use the pointers in it: their targets may be gone.
pub unsafe trait Trace: Sized {
    /// This type, with every heap lifetime replaced by `'a`.
    type Of<'a>: Trace + 'a;

    /// False if [`trace`](Trace::trace) does nothing, so that the collector can leave it uncalled.
    ///
    /// A type that owns memory outside itself says `true` without asking its contents. That keeps
    /// the constant of a recursive type from depending on itself.
    const NEEDS_TRACE: bool = true;

    /// Shows `visitor` each part of this value.
    fn trace<V: Visitor>(&mut self, visitor: &mut V);
}

/// A [`Trace`] type whose heap lifetimes are all exactly `'gc`.
///
/// Whatever changes a value's lifetimes asks for this; it is implemented automatically.
pub trait In<'gc>: Trace + sealed::In<'gc> {}

impl<'gc, T: Trace<Of<'gc> = T>> In<'gc> for T {}

mod sealed {
    pub trait In<'gc> {}

    impl<'gc, T: super::Trace<Of<'gc> = T>> In<'gc> for T {}
}

/// A type that several threads may read at once: `Sync`, followed through `Gc` pointers. Derive it.
///
/// # Safety
///
/// Everything reachable from the value can be used by several threads through shared references,
/// given that each of them is inside the value's heap.
pub unsafe trait Share {}
