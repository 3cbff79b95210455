//! Roots that threads share.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::Mutator;
use crate::roots::SharedRoot;
use crate::sync::Arc;
use crate::trace::{In, Share, Trace, Visitor, share};

/// A root that any thread may hold and read: the only way for objects to cross threads.
///
/// It does not keep its [`Heap`](crate::Heap) alive. [`Mutator::global`] makes one, and clones share its
/// value.
///
/// ```
/// use tenure::{Gc, Heap};
///
/// let heap = Heap::default();
/// let motto = heap.enter(|m| m.global(Gc::from_str(m, "share and enjoy")));
/// std::thread::scope(|scope| {
///     scope.spawn(|| heap.enter(|m| assert_eq!(motto.get(m).len(), 15)));
/// });
/// ```
#[must_use = "the value is rooted only while the global is kept"]
// No bounds: the compiler cannot prove `T: 'static` of what a future holds, and would not find it `Send`.
pub struct Global<T>(Arc<SharedRoot<T>>);

// SAFETY: the value is read only inside its heap, where `Share` allows that from several threads, and
// any thread may drop a `Trace` value.
unsafe impl<T: Share> Send for Global<T> {}
// SAFETY: as above.
unsafe impl<T: Share> Sync for Global<T> {}

impl Mutator {
    /// Makes a [`Global`] of `value`: a root that every thread of this heap can read.
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// let heap = Heap::default();
    /// let name = heap.enter(|m| m.global(Gc::from_str(m, "Ada")));
    /// let worker = std::thread::spawn(move || heap.enter(|m| name.get(m).len()));
    /// assert_eq!(worker.join().unwrap(), 3);
    /// ```
    pub fn global<'gc, T: In<'gc> + Share>(&'gc self, value: T) -> Global<T::Of<'static>> {
        // SAFETY: this thread is inside the heap, and `In` ties the value to that.
        Global(Arc::new(unsafe { SharedRoot::new(&self.heap().globals, value) }))
    }
}

impl<T: Trace + 'static> Global<T> {
    /// Like [`Mutator::global`], but the value's type is inferred from the global's.
    pub fn new<'gc>(m: &'gc Mutator, value: T::Of<'gc>) -> Self
    where
        T: Share,
    {
        // SAFETY: this thread is inside the heap, and the value's lifetimes are `'gc`.
        Self(Arc::new(unsafe { SharedRoot::new(&m.heap().globals, value) }))
    }

    /// A clone of the value, valid until the next safepoint.
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let limit = m.global(Gc::new(m, 10));
    /// assert_eq!(*limit.get(m), 10);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If `m` belongs to another heap.
    #[inline]
    #[track_caller]
    pub fn get<'gc>(&self, m: &'gc Mutator) -> T::Of<'gc>
    where
        T::Of<'gc>: Clone,
    {
        self.borrow(m).clone()
    }

    /// Borrows the value until the next safepoint, where a collection may change its pointers.
    ///
    /// ```
    /// # use tenure::threads::GcMutex;
    /// # use tenure::Heap;
    /// # Heap::default().enter(|m| {
    /// let count = m.global(GcMutex::new(0));
    /// *count.borrow(m).lock(m) += 1;
    /// assert_eq!(*count.borrow(m).lock(m), 1);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If `m` belongs to another heap.
    #[inline]
    #[track_caller]
    pub fn borrow<'r, 'gc: 'r>(&'r self, m: &'gc Mutator) -> &'r T::Of<'gc> {
        // SAFETY: no collection runs while `m` is borrowed, and nothing else writes to the value.
        unsafe { &*self.0.value(m.roots()) }
    }
}

impl<T: Trace + 'static> Clone for Global<T> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<T: Trace + 'static> fmt::Debug for Global<T> {
    /// Shows only the type: reading the value needs a mutator.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Global<{}>", std::any::type_name::<T>())
    }
}

impl<T: Trace + 'static> UnwindSafe for Global<T> {}
impl<T: Trace + 'static> RefUnwindSafe for Global<T> {}

// SAFETY: it is `Send + 'static`, and its value is traced as a root, wherever the handle is kept.
unsafe impl<T: Trace + Share + 'static> Trace for Global<T> {
    type Of<'a> = Self;
    const NEEDS_TRACE: bool = false;

    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        visitor.skip(self);
    }
}

// SAFETY: it is `Sync`.
share!(impl[T: Share] Global<T>);
