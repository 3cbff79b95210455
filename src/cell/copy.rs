use std::cell::Cell;
use std::fmt;

use super::{position, trace_cell};
use crate::mutator::Mutator;
use crate::trace::{Trace, Visitor};

/// A `Cell` that may hold pointers. It is no larger than its value.
///
/// ```
/// use tenure::{Gc, GcCell, Heap};
///
/// Heap::default().enter(|m| {
///     let name = Gc::new(m, GcCell::new(Gc::from_str(m, "before")));
///     name.set(m, Gc::from_str(m, "after"));
///     assert_eq!(&*name.get(), "after");
/// });
/// ```
#[derive(Default)]
#[repr(transparent)]
pub struct GcCell<T>(Cell<T>);

impl<T: Copy> GcCell<T> {
    /// A cell that holds `value`.
    ///
    /// ```
    /// # use tenure::{Gc, GcCell, Heap};
    /// # Heap::default().enter(|m| {
    /// let next: GcCell<Option<Gc<u32>>> = GcCell::new(None);
    /// assert!(next.get().is_none());
    /// # });
    /// ```
    #[inline(always)]
    pub const fn new(value: T) -> Self {
        Self(Cell::new(value))
    }

    /// A copy of the value.
    ///
    /// ```
    /// # use tenure::{Gc, GcCell, Heap};
    /// # Heap::default().enter(|m| {
    /// let count = Gc::new(m, GcCell::new(3));
    /// assert_eq!(count.get(), 3);
    /// # });
    /// ```
    #[inline(always)]
    pub fn get(&self) -> T {
        self.0.get()
    }

    /// Stores `value`. It takes the mutator to tell the collector of the write.
    ///
    /// ```
    /// # use tenure::{Gc, GcCell, Heap};
    /// # Heap::default().enter(|m| {
    /// let next = Gc::new(m, GcCell::new(None));
    /// next.set(m, Some(Gc::new(m, 7)));
    /// assert_eq!(next.get().as_deref(), Some(&7));
    /// # });
    /// ```
    #[inline(always)]
    pub fn set(&self, m: &Mutator, mut value: T)
    where
        T: Trace,
    {
        self.0.set(value);
        m.barrier(position(self), &mut value);
    }

    /// Stores `value`, and returns what was there.
    #[inline(always)]
    pub fn replace(&self, m: &Mutator, value: T) -> T
    where
        T: Trace,
    {
        let old = self.get();
        self.set(m, value);
        old
    }

    /// Stores the default value, and returns what was there.
    ///
    /// ```
    /// # use tenure::{Gc, GcCell, Heap};
    /// # Heap::default().enter(|m| {
    /// let next = GcCell::new(Some(Gc::new(m, 7)));
    /// assert!(next.take(m).is_some() && next.get().is_none());
    /// # });
    /// ```
    #[inline(always)]
    pub fn take(&self, m: &Mutator) -> T
    where
        T: Trace + Default,
    {
        self.replace(m, T::default())
    }

    /// Borrows the value mutably. That needs no mutator, since `&mut self` shows that the cell is not shared.
    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut()
    }

    /// Unwraps the value.
    #[inline(always)]
    pub fn into_inner(self) -> T {
        self.0.into_inner()
    }
}

impl<T: Copy> Clone for GcCell<T> {
    #[inline]
    fn clone(&self) -> Self {
        Self::new(self.get())
    }
}

impl<T: Copy> From<T> for GcCell<T> {
    #[inline]
    fn from(value: T) -> Self {
        Self::new(value)
    }
}

impl<T: Copy + PartialEq> PartialEq for GcCell<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T: Copy + Eq> Eq for GcCell<T> {}

impl<T: Copy + fmt::Debug> fmt::Debug for GcCell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GcCell").field(&self.get()).finish()
    }
}

// SAFETY: every store through a shared reference passes the barrier.
unsafe impl<T: Trace> Trace for GcCell<T> {
    type Of<'a> = GcCell<T::Of<'a>>;
    const NEEDS_TRACE: bool = T::NEEDS_TRACE;
    crate::trace::locality!(inline T);

    #[inline(always)]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        trace_cell(position(self), self.0.get_mut(), visitor);
    }
}
