use std::cell::OnceCell;
use std::convert::Infallible;
use std::fmt;

use super::position;
use crate::mutator::Mutator;
use crate::trace::{Trace, Visitor, owned_bytes, visit_mutable};

/// A `OnceCell` that may hold pointers: it is written once, and then lends `&T` with no guard.
///
/// ```
/// use tenure::{Gc, GcOnceCell, Heap, Trace};
///
/// #[derive(Trace, Default)]
/// struct Class<'gc> {
///     prototype: GcOnceCell<Gc<'gc, Class<'gc>>>,
/// }
///
/// Heap::default().enter(|m| {
///     let class = Gc::new(m, Class::default());
///     assert!(class.prototype.set(m, class).is_ok());
///     assert!(Gc::ptr_eq(*class.prototype.get().unwrap(), class));
/// });
/// ```
#[derive(Clone, PartialEq, Eq)]
pub struct GcOnceCell<T>(OnceCell<T>);

impl<T> GcOnceCell<T> {
    /// An empty cell.
    #[inline]
    #[must_use]
    pub const fn new() -> Self {
        Self(OnceCell::new())
    }

    /// The value, if it has been set.
    #[inline]
    pub fn get(&self) -> Option<&T> {
        self.0.get()
    }

    /// Borrows the value mutably. That needs no mutator, since `&mut self` shows that the cell is not shared.
    #[inline]
    pub fn get_mut(&mut self) -> Option<&mut T> {
        self.0.get_mut()
    }

    /// Unwraps the value.
    #[inline]
    pub fn into_inner(self) -> Option<T> {
        self.0.into_inner()
    }
}

impl<T: Trace> GcOnceCell<T> {
    /// Stores `value`.
    ///
    /// ```
    /// # use tenure::{GcOnceCell, Heap};
    /// # Heap::default().enter(|m| {
    /// let cell = GcOnceCell::new();
    /// assert_eq!((cell.set(m, 1), cell.set(m, 2)), (Ok(()), Err(2)));
    /// # });
    /// ```
    ///
    /// # Errors
    ///
    /// Gives `value` back if the cell is full.
    #[inline]
    pub fn set(&self, m: &Mutator, mut value: T) -> Result<(), T> {
        if self.get().is_none() {
            // Whatever its pointers are now: it may bring cells, whose owner only a scan can record.
            m.barrier_for_any::<T>(position(self));
            m.recharge(position(self), 0, owned_bytes::<T, true>(&mut value));
        }
        self.0.set(value)
    }

    /// The value, which `make` gives if the cell is empty.
    ///
    /// ```
    /// # use tenure::{Gc, GcOnceCell, Heap};
    /// # Heap::default().enter(|m| {
    /// let name = GcOnceCell::new();
    /// name.get_or_init(m, || Gc::from_str(m, "first"));
    /// assert_eq!(*name.get_or_init(m, || Gc::from_str(m, "second")), "first");
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If `make` fills the cell itself.
    #[inline]
    #[track_caller]
    pub fn get_or_init(&self, m: &Mutator, make: impl FnOnce() -> T) -> &T {
        let Ok(value) = self.get_or_try_init(m, || Ok::<_, Infallible>(make()));
        value
    }

    /// Like [`get_or_init`](Self::get_or_init).
    ///
    /// # Errors
    ///
    /// If `make` fails. The cell stays empty.
    ///
    /// # Panics
    ///
    /// If `make` fills the cell itself, and then succeeds.
    #[inline]
    #[track_caller]
    pub fn get_or_try_init<E>(&self, m: &Mutator, make: impl FnOnce() -> Result<T, E>) -> Result<&T, E> {
        if self.get().is_none() {
            assert!(self.set(m, make()?).is_ok(), "the cell was set while its value was being made");
        }
        Ok(self.get().expect("it is full"))
    }
}

impl<T> Default for GcOnceCell<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> From<T> for GcOnceCell<T> {
    fn from(value: T) -> Self {
        Self(value.into())
    }
}

impl<T: fmt::Debug> fmt::Debug for GcOnceCell<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GcOnceCell").field(&self.get()).finish()
    }
}

// SAFETY: the one store through a shared reference passes the barrier.
unsafe impl<T: Trace> Trace for GcOnceCell<T> {
    type Of<'a> = GcOnceCell<T::Of<'a>>;
    const NEEDS_TRACE: bool = T::NEEDS_TRACE;
    crate::trace::locality!(inline T);

    #[inline]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        // An empty cell is reported too: outside the heap, that is how a later store finds its owner.
        if T::NEEDS_TRACE {
            visitor.cell(position(self));
        }
        if let Some(value) = self.get_mut() {
            visit_mutable(visitor, value);
        }
    }
}
