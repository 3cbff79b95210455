//! A heap with one owner, which may therefore change threads.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::{Mutator, Root};
use crate::config::HeapConfig;
use crate::error::HeapError;
use crate::heap::Heap;
use crate::observe::HeapStats;
use crate::roots::SharedRoot;
use crate::trace::{Trace, claim};

/// A private heap and its root state: a VM that is `Send`, although its objects use
/// [`GcCell`](crate::GcCell).
///
/// Only one thread at a time can be inside, because entering takes `&mut self` and the [`Heap`] is never
/// handed out. As with a [`Root`], write `'static` for the state's heap lifetime.
///
/// ```
/// use tenure::threads::Isolate;
/// use tenure::{Gc, GcCell, HeapConfig};
///
/// let mut counter = Isolate::new(HeapConfig::from_env()?, |m| m.root(Gc::new(m, GcCell::new(0))))?;
/// let worker = std::thread::spawn(move || {
///     counter.enter(|m, count| count.get(m).set(m, 1));
///     counter
/// });
/// assert_eq!(worker.join().unwrap().enter(|m, count| count.get(m).get()), 1);
/// # Ok::<(), tenure::error::HeapError>(())
/// ```
// No bounds, for the reason given at `Global`.
pub struct Isolate<T> {
    state: IsolateState<T>,
    heap: Heap,
}

// SAFETY: objects are reached only through a mutator of this heap, which only `enter` lends. A `Root`
// or `Global` left on another thread, or a state swapped into another isolate, gives no access without
// one, and is dropped under a lock. The data in objects is `Send`, or else `enter` refuses other threads.
// Handing the isolate over orders one thread's use before the next's.
unsafe impl<T> Send for Isolate<T> {}
// SAFETY: a shared reference reaches no object.
unsafe impl<T> Sync for Isolate<T> {}

impl<T: Trace + 'static> Isolate<T> {
    /// Makes a heap, and enters it so that `init` can build the state.
    ///
    /// ```
    /// # use tenure::threads::Isolate;
    /// # use tenure::{Gc, HeapConfig};
    /// let mut vm = Isolate::new(HeapConfig::default(), |m| m.root(Gc::from_str(m, "ready")))?;
    /// assert_eq!(vm.enter(|m, state| state.get(m).len()), 5);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Heap::new`].
    ///
    /// # Panics
    ///
    /// As for [`Heap::enter`], or if `init` returns a root of another heap.
    #[track_caller]
    pub fn new(config: HeapConfig, init: impl FnOnce(&mut Mutator) -> Root<T>) -> Result<Self, HeapError> {
        Self::try_new(config, |m| Ok(init(m)))
    }

    /// Like [`new`](Self::new), for an `init` that may fail.
    ///
    /// # Errors
    ///
    /// If `init` does, or as for [`Heap::new`].
    ///
    /// # Panics
    ///
    /// As for [`new`](Self::new).
    #[track_caller]
    pub fn try_new<E: From<HeapError>>(
        config: HeapConfig,
        init: impl FnOnce(&mut Mutator) -> Result<Root<T>, E>,
    ) -> Result<Self, E> {
        // The state is dropped wherever the isolate is.
        std::hint::black_box(claim::<T, ()>());
        let heap = Heap::new(config)?;
        heap.shared.is_isolated.get_or_init(|| ());
        let state = heap.enter(|m| {
            // SAFETY: this thread is inside the heap, and `into_inner` checks that the value is of it.
            init(m).map(|root| unsafe { SharedRoot::new(&m.heap().globals, root.into_inner(m)) })
        })?;
        Ok(Self { state: IsolateState(state), heap })
    }

    /// Runs `body` inside the heap, with the state. See [`Heap::enter`].
    ///
    /// ```
    /// # use tenure::threads::Isolate;
    /// # use tenure::{Gc, HeapConfig};
    /// let mut vm = Isolate::new(HeapConfig::default(), |m| m.root(Vec::<Gc<u32>>::new()))?;
    /// vm.enter(|m, stack| stack.borrow_mut(m).push(Gc::new(m, 7)));
    /// assert_eq!(vm.enter(|m, stack| *stack.borrow(m)[0]), 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Panics
    ///
    /// As for [`Heap::enter`], or if [`can_enter`](Self::can_enter) is false.
    #[inline]
    #[track_caller]
    pub fn enter<R>(&mut self, body: impl FnOnce(&mut Mutator, &mut IsolateState<T>) -> R) -> R {
        assert!(self.can_enter(), "this isolate has held `#[trace(local)]` values of another thread");
        self.heap.enter(|m| body(m, &mut self.state))
    }

    /// Whether this thread may enter. Once a thread has made an object of a type with `#[trace(local)]`
    /// values, no other may.
    #[inline]
    #[must_use]
    pub fn can_enter(&self) -> bool {
        !self.heap.shared.owners.is_bound_elsewhere()
    }

    /// The settings that the heap was made with.
    #[must_use]
    pub fn config(&self) -> &HeapConfig {
        self.heap.config()
    }

    /// The heap's sizes, totals and pause times.
    #[must_use]
    pub fn stats(&self) -> HeapStats {
        self.heap.stats()
    }
}

/// The state of an [`Isolate`] that has been entered. Use it as you would a [`Root`].
pub struct IsolateState<T>(SharedRoot<T>);

impl<T: Trace + 'static> IsolateState<T> {
    /// A clone of the state.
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

    /// Replaces the state.
    ///
    /// # Panics
    ///
    /// If `m` belongs to another heap.
    #[inline]
    #[track_caller]
    pub fn set<'gc>(&mut self, m: &'gc Mutator, state: T::Of<'gc>) {
        *self.borrow_mut(m) = state;
    }

    /// Borrows the state until the next safepoint, where a collection may change its pointers.
    ///
    /// # Panics
    ///
    /// If `m` belongs to another heap.
    #[inline]
    #[track_caller]
    pub fn borrow<'r, 'gc: 'r>(&'r self, m: &'gc Mutator) -> &'r T::Of<'gc> {
        // SAFETY: no collection runs while `m` is borrowed, and changing the state needs `&mut self`.
        unsafe { &*self.0.value(m.roots()) }
    }

    /// Borrows the state mutably. It needs no write barrier.
    ///
    /// # Panics
    ///
    /// If `m` belongs to another heap.
    #[inline]
    #[track_caller]
    pub fn borrow_mut<'r, 'gc: 'r>(&'r mut self, m: &'gc Mutator) -> &'r mut T::Of<'gc> {
        // SAFETY: no collection runs while `m` is borrowed, and `self` is the only way to the slot.
        unsafe { &mut *self.0.value_mut(m.roots()) }
    }
}

impl<T: Trace + 'static> fmt::Debug for Isolate<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Isolate").field("config", self.config()).finish_non_exhaustive()
    }
}

impl<T: Trace + 'static> fmt::Debug for IsolateState<T> {
    /// Shows only the type: reading the state needs a mutator.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "IsolateState<{}>", std::any::type_name::<T>())
    }
}

impl<T: Trace + 'static> UnwindSafe for Isolate<T> {}
impl<T: Trace + 'static> RefUnwindSafe for Isolate<T> {}
