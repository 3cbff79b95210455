//! The lock of a `GcMutex` under this feature. It knows its owner, so that a serializer can tell when
//! waiting would never end: a cycle has led it to a lock of its own, or to one of a thread that has
//! entered the same cycle elsewhere.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

const NOBODY: usize = 0;

#[derive(Default)]
pub(crate) struct Mutex<T> {
    /// Relaxed access is enough. It matters only if it names the reader or a thread in [`WAITING`],
    /// whose lock orders that thread's earlier stores.
    owner: AtomicUsize,
    inner: parking_lot::Mutex<T>,
}

pub(crate) struct MutexGuard<'a, T> {
    owner: &'a AtomicUsize,
    _inner: parking_lot::MutexGuard<'a, T>,
}

impl<T> Mutex<T> {
    pub const fn new(value: T) -> Self {
        Self { owner: AtomicUsize::new(NOBODY), inner: parking_lot::Mutex::new(value) }
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, T> {
        self.own(self.inner.lock())
    }

    #[inline]
    pub fn try_lock(&self) -> Option<MutexGuard<'_, T>> {
        Some(self.own(self.inner.try_lock()?))
    }

    pub fn try_lock_for(&self, patience: std::time::Duration) -> Option<MutexGuard<'_, T>> {
        Some(self.own(self.inner.try_lock_for(patience)?))
    }

    pub fn lock_unless_deadlocked(&self) -> Option<MutexGuard<'_, T>> {
        self.try_lock().or_else(|| wait_unless_deadlocked(&self.owner, || self.lock()))
    }

    #[inline]
    fn own<'a>(&'a self, inner: parking_lot::MutexGuard<'a, T>) -> MutexGuard<'a, T> {
        self.owner.store(this_thread(), Relaxed);
        MutexGuard { owner: &self.owner, _inner: inner }
    }
}

impl<T> Drop for MutexGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.owner.store(NOBODY, Relaxed);
    }
}

/// A number that no other running thread has.
#[inline]
fn this_thread() -> usize {
    thread_local!(static PLACE: u8 = const { 0 });
    PLACE.with(|place| std::ptr::from_ref(place).addr())
}

/// A serializing thread, and the `owner` field of the lock that it waits for.
struct Waiter {
    thread: usize,
    owner: *const AtomicUsize,
}

// SAFETY: any thread may read an atomic.
unsafe impl Send for Waiter {}

static WAITING: parking_lot::Mutex<Vec<Waiter>> = parking_lot::Mutex::new(Vec::new());

/// Calls `wait`, unless the lock's `owner` is this thread, or waits for it by way of any others.
/// Of the threads in such a ring, the last to arrive sees all the rest.
fn wait_unless_deadlocked<R>(owner: &AtomicUsize, wait: impl FnOnce() -> R) -> Option<R> {
    struct Listed(usize);

    impl Drop for Listed {
        fn drop(&mut self) {
            WAITING.lock().retain(|waiter| waiter.thread != self.0);
        }
    }

    let (thread, mut waiting) = (this_thread(), WAITING.lock());
    let owners = std::iter::successors(Some(owner.load(Relaxed)), |&owner| {
        let waiter = waiting.iter().find(|waiter| waiter.thread == owner)?;
        // SAFETY: a waiter borrows its lock until it has left the list.
        Some(unsafe { &*waiter.owner }.load(Relaxed))
    });
    // A thread that has just got its lock seems to wait for itself, so the walk needs a bound.
    if owners.take(waiting.len() + 1).any(|owner| owner == thread) {
        return None;
    }
    waiting.push(Waiter { thread, owner });
    drop(waiting);
    let _listed = Listed(thread);
    Some(wait())
}
