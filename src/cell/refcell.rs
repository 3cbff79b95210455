use std::cell::{BorrowError, BorrowMutError, Ref, RefCell, RefMut};
use std::fmt;

use super::guard::{Writing, guard_traits};
use super::{position, trace_cell};
use crate::mutator::Mutator;
use crate::trace::{Trace, Visitor};

/// A `RefCell` that may hold pointers.
///
/// After a mutable borrow of an old one, the next young collection scans all of its contents.
///
/// ```
/// use tenure::{Gc, GcRefCell, Heap};
///
/// Heap::default().enter(|m| {
///     let words = Gc::new(m, GcRefCell::new(Vec::new()));
///     words.borrow_mut(m).push(Gc::from_str(m, "one"));
///     assert_eq!(words.borrow().len(), 1);
/// });
/// ```
#[derive(Clone, Default, PartialEq, Eq)]
pub struct GcRefCell<T>(RefCell<T>);

/// A mutable borrow of a [`GcRefCell`].
pub struct GcRefMut<'a, T: Trace>(Writing<'a, RefMut<'a, T>>);

guard_traits!(GcRefMut);

impl<'a, T: Trace> GcRefMut<'a, T> {
    /// Guards a value in the unit at `position`.
    #[inline(always)]
    pub(crate) fn at(m: &'a Mutator, position: usize, value: RefMut<'a, T>) -> Self {
        Self(Writing::begin(m, position, value))
    }
}

impl<T> GcRefCell<T> {
    /// A cell that holds `value`.
    #[inline]
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    /// Borrows the value.
    ///
    /// # Panics
    ///
    /// If it is mutably borrowed.
    #[inline]
    #[track_caller]
    pub fn borrow(&self) -> Ref<'_, T> {
        self.0.borrow()
    }

    /// Like [`borrow`](Self::borrow).
    ///
    /// # Errors
    ///
    /// If the value is mutably borrowed.
    #[inline]
    pub fn try_borrow(&self) -> Result<Ref<'_, T>, BorrowError> {
        self.0.try_borrow()
    }

    /// The value of a cell that nothing else can see.
    #[inline]
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    /// Unwraps the value.
    #[inline]
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T: Trace> GcRefCell<T> {
    /// Borrows the value mutably.
    ///
    /// # Panics
    ///
    /// If it is borrowed.
    #[inline]
    #[track_caller]
    pub fn borrow_mut<'a>(&'a self, m: &'a Mutator) -> GcRefMut<'a, T> {
        GcRefMut(Writing::begin(m, position(self), self.0.borrow_mut()))
    }

    /// Like [`borrow_mut`](Self::borrow_mut).
    ///
    /// # Errors
    ///
    /// If the value is borrowed.
    #[inline]
    pub fn try_borrow_mut<'a>(&'a self, m: &'a Mutator) -> Result<GcRefMut<'a, T>, BorrowMutError> {
        Ok(GcRefMut(Writing::begin(m, position(self), self.0.try_borrow_mut()?)))
    }

    /// Stores `value`, and returns what was there.
    ///
    /// # Panics
    ///
    /// If the value is borrowed.
    #[inline]
    #[track_caller]
    pub fn replace(&self, m: &Mutator, value: T) -> T {
        std::mem::replace(&mut *self.borrow_mut(m), value)
    }

    /// Stores the default value, and returns what was there.
    ///
    /// # Panics
    ///
    /// If the value is borrowed.
    #[inline]
    #[track_caller]
    pub fn take(&self, m: &Mutator) -> T
    where
        T: Default,
    {
        self.replace(m, T::default())
    }
}

impl<T> From<T> for GcRefCell<T> {
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: fmt::Debug> fmt::Debug for GcRefCell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.try_borrow() {
            Ok(value) => f.debug_tuple("GcRefCell").field(&value).finish(),
            Err(_) => f.write_str("GcRefCell(<borrowed>)"),
        }
    }
}

// SAFETY: every mutable borrow through a shared reference passes the barrier. The borrow flag is
// ignored: at a safepoint it can be set only by a forgotten guard.
unsafe impl<T: Trace> Trace for GcRefCell<T> {
    type Of<'a> = GcRefCell<T::Of<'a>>;
    const NEEDS_TRACE: bool = T::NEEDS_TRACE;

    #[inline]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        trace_cell(position(self), self.0.get_mut(), visitor);
    }
}
