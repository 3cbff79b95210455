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
/// Entering takes `&mut self`, and nothing yields the [`Heap`], so one thread at a time is inside. As
/// with a [`Root`], write `'static` for the state's heap lifetime.
///
/// ```
/// use tenure::{Gc, GcCell, HeapConfig, Isolate};
///
/// let mut counter = Isolate::new(HeapConfig::from_env()?, |m| m.root(Gc::new(m, GcCell::new(0))))?;
/// let worker = std::thread::spawn(move || {
///     counter.enter(|m, count| count.get(m).set(m, 1));
///     counter
/// });
/// assert_eq!(worker.join().unwrap().enter(|m, count| count.get(m).get()), 1);
/// # Ok::<(), tenure::HeapError>(())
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
    /// # Panics
    ///
    /// If this thread is inside another heap, other than through [`Mutator::blocking`], or unless
    /// [`can_enter`](Self::can_enter).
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
///
/// Its methods panic given a mutator of another heap.
pub struct IsolateState<T>(SharedRoot<T>);

impl<T: Trace + 'static> IsolateState<T> {
    /// A copy of the state.
    #[inline]
    #[track_caller]
    pub fn get<'gc>(&self, m: &'gc Mutator) -> T::Of<'gc>
    where
        T::Of<'gc>: Clone,
    {
        self.borrow(m).clone()
    }

    /// Replaces the state.
    #[inline]
    #[track_caller]
    pub fn set<'gc>(&mut self, m: &'gc Mutator, state: T::Of<'gc>) {
        *self.borrow_mut(m) = state;
    }

    /// The state. It borrows the mutator too, because a collection writes to it.
    #[inline]
    #[track_caller]
    pub fn borrow<'r, 'gc: 'r>(&'r self, m: &'gc Mutator) -> &'r T::Of<'gc> {
        // SAFETY: no collection runs while `m` is borrowed, and changing the state needs `&mut self`.
        unsafe { &*self.0.value(m.roots()) }
    }

    /// The state, to change. It needs no write barrier.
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
