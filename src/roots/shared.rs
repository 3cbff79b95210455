//! A root on the stack that a heap's threads share.

use super::{RootStack, Rooted};
use crate::sync::Arc;
use crate::trace::Trace;

/// Any thread may drop it at any time, since that stack is only ever used under its lock.
pub(crate) struct SharedRoot<T> {
    rooted: Rooted<T>,
    stack: Arc<RootStack>,
}

impl<T: Trace> SharedRoot<T> {
    /// # Safety
    ///
    /// No thread enters `stack`. This one is inside its heap, and `value` is a `T` that points into it.
    pub unsafe fn new<V: Trace>(stack: &Arc<RootStack>, value: V) -> Self {
        // SAFETY: the caller's promise, and the stack is kept.
        Self { rooted: unsafe { stack.push_shared(value) }, stack: Arc::clone(stack) }
    }

    /// See [`Rooted::value`].
    #[inline]
    #[track_caller]
    pub fn value<'gc>(&self, current: &'gc RootStack) -> *const T::Of<'gc> {
        self.stack.expect_same_heap(current);
        self.rooted.unchecked_value()
    }

    /// See [`Rooted::value_mut`].
    #[inline]
    #[track_caller]
    pub fn value_mut<'gc>(&mut self, current: &'gc RootStack) -> *mut T::Of<'gc> {
        self.stack.expect_same_heap(current);
        self.rooted.wake();
        self.rooted.unchecked_value()
    }
}

impl<T> Drop for SharedRoot<T> {
    fn drop(&mut self) {
        // SAFETY: the stack is a shared one. The pointers may dangle, but dropping does not use them.
        drop(unsafe { self.rooted.take::<T>() });
    }
}
