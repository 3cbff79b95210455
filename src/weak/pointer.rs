//! A single weak pointer.

use std::fmt;
use std::marker::PhantomData;

use super::edge::Edge;
use crate::error::{OutOfMemory, or_panic};
use crate::mutator::Mutator;
use crate::ptr::{Gc, ObjectId, Pointee};
use crate::trace::{Share, Trace, Visitor, share};

/// A pointer that does not keep its target alive: one word, and `Copy`.
///
/// ```
/// use tenure::weak::Weak;
/// use tenure::{Gc, Heap};
///
/// Heap::default().enter(|m| {
///     let strong = m.root(Gc::from_str(m, "cached"));
///     let weak = m.root(Weak::new(m, strong.get(m)));
///     m.collect_full();
///     assert_eq!(weak.get(m).upgrade().as_deref(), Some("cached"));
///
///     drop(strong);
///     m.collect_full();
///     assert!(weak.get(m).upgrade().is_none());
/// });
/// ```
pub struct Weak<'gc, T: ?Sized + 'gc>(Edge<'gc>, PhantomData<Gc<'gc, T>>);

impl<'gc, T: ?Sized + Pointee> Weak<'gc, T> {
    /// A weak pointer to `target`. It allocates a small object, which copies of it share.
    ///
    /// ```
    /// # use tenure::weak::Weak;
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let name = Gc::from_str(m, "Ada");
    /// assert!(Gc::ptr_eq(Weak::new(m, name).upgrade().unwrap(), name));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn new(m: &'gc Mutator, target: Gc<'gc, T>) -> Self {
        or_panic(Self::try_new(m, target))
    }

    /// Like [`new`](Self::new).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn try_new(m: &'gc Mutator, target: Gc<'gc, T>) -> Result<Self, OutOfMemory> {
        Ok(Self(Edge::new(m, target, None, None, Gc::number(target))?, PhantomData))
    }

    /// The target's [id](Gc::id), also once it has died.
    ///
    /// # Panics
    ///
    /// If the heap had run out of ids when it numbered the target.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn id(self) -> ObjectId {
        ObjectId::new(self.0.ticket())
    }

    /// Like [`id`](Self::id), but `None` where that panics.
    #[inline]
    #[must_use]
    pub fn try_id(self) -> Option<ObjectId> {
        ObjectId::try_new(self.0.ticket())
    }

    /// The target, unless a collection has found it unreachable.
    ///
    /// ```
    /// # use tenure::weak::Weak;
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let weak = m.root(Weak::new(m, Gc::new(m, 7)));
    /// assert!(weak.get(m).upgrade().is_some());
    /// m.collect_full();
    /// assert!(weak.get(m).upgrade().is_none());
    /// # });
    /// ```
    #[inline]
    #[must_use]
    pub fn upgrade(self) -> Option<Gc<'gc, T>> {
        // SAFETY: it was given as this type, and varies only as a `Gc` would.
        unsafe { self.0.key() }
    }
}

impl<T: ?Sized> Clone for Weak<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Weak<'_, T> {}

/// It does not print the target: weak pointers often close cycles.
impl<T: ?Sized> fmt::Debug for Weak<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if self.0.is_alive() { "(Weak)" } else { "(Weak, dead)" })
    }
}

// SAFETY: it is one pointer, and its target's type is rebound as a `Gc`'s is.
unsafe impl<T: ?Sized + Pointee> Trace for Weak<'_, T> {
    type Of<'a> = Weak<'a, T::Rebound<'a>>;

    #[inline(always)]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        self.0.trace(visitor);
    }
}

// SAFETY: an ephemeron changes only while the world is stopped, and all it gives is a `Gc<T>`.
share!(impl[T: ?Sized + Share] Weak<'_, T>);
