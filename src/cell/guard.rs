//! What the guards of `GcRefCell` and `GcMutex` have in common.

use std::ops::DerefMut;

use crate::mutator::Mutator;
use crate::trace::{Trace, owned_bytes};

/// Mutable access to a cell's contents. The barrier comes first, so forgetting this hides nothing.
pub(super) struct Writing<'a, G: DerefMut<Target: Trace>> {
    pub inner: G,
    m: &'a Mutator,
    position: usize,
    owned: usize,
}

impl<'a, G: DerefMut<Target: Trace>> Writing<'a, G> {
    #[inline(always)]
    pub fn begin(m: &'a Mutator, position: usize, mut inner: G) -> Self {
        m.barrier_for_any::<G::Target>(position);
        Self { owned: owned_bytes::<_, false>(&mut *inner), inner, m, position }
    }
}

impl<G: DerefMut<Target: Trace>> Drop for Writing<'_, G> {
    /// Only the change in the contents' own buffers is charged, or pushing would be quadratic.
    #[inline(always)]
    fn drop(&mut self) {
        self.m.recharge(self.position, self.owned, owned_bytes::<_, false>(&mut *self.inner));
    }
}

/// The traits of a public guard that wraps a [`Writing`].
macro_rules! guard_traits {
    ($guard:ident) => {
        impl<T: Trace> std::ops::Deref for $guard<'_, T> {
            type Target = T;

            #[inline(always)]
            fn deref(&self) -> &T {
                &self.0.inner
            }
        }

        impl<T: Trace> std::ops::DerefMut for $guard<'_, T> {
            #[inline(always)]
            fn deref_mut(&mut self) -> &mut T {
                &mut self.0.inner
            }
        }

        impl<T: Trace + std::fmt::Debug> std::fmt::Debug for $guard<'_, T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                T::fmt(self, f)
            }
        }
    };
}

pub(super) use guard_traits;
