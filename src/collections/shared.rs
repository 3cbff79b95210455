//! The collections behind a lock.

use super::{GcMap, GcSet, GcVec, MapView, SetView};
use crate::cell::Readable;
use crate::trace::{Check, Lockable, Share};

/// Gives a `#[repr(transparent)]` view a function `of`, from a reference to its one field.
macro_rules! view_of {
    ($visibility:vis impl[$($generics:tt)*] $view:ty: $field:ty) => {
        impl<$($generics)*> $view {
            #[inline(always)]
            $visibility fn of<'a>(field: &'a $field) -> &'a Self {
                // SAFETY: the view is transparent.
                unsafe { &*std::ptr::from_ref(field).cast() }
            }
        }
    };
}

pub(crate) use view_of;

// SAFETY: a collection has the only pointer to its storage, so it owns its elements as a `Vec` does.
unsafe impl<T: Lockable> Lockable for GcVec<'_, T> {}
// SAFETY: as above.
unsafe impl<K: Lockable, V: Lockable> Lockable for GcMap<'_, K, V> {}
// SAFETY: as above.
unsafe impl<T: Lockable> Lockable for GcSet<'_, T> {}

// SAFETY: a slice of `Share` data is `Share`.
unsafe impl<T: Share> Readable for GcVec<'_, T> {
    type View = [T];

    #[inline(always)]
    unsafe fn __view(&self, _: Check) -> &[T] {
        // SAFETY: the caller's promise.
        unsafe { self.0.peek() }
    }
}

// SAFETY: the view writes nothing, and lends only shared references to `Share` data.
unsafe impl<'gc, K: Share, V: Share> Readable for GcMap<'gc, K, V> {
    type View = MapView<'gc, K, V>;

    #[inline(always)]
    unsafe fn __view(&self, _: Check) -> &Self::View {
        // SAFETY: the caller's promise.
        MapView::of(unsafe { self.0.peek() })
    }
}

// SAFETY: as for a map.
unsafe impl<'gc, T: Share> Readable for GcSet<'gc, T> {
    type View = SetView<'gc, T>;

    #[inline(always)]
    unsafe fn __view(&self, sealed: Check) -> &Self::View {
        // SAFETY: the caller's promise.
        SetView::of(unsafe { self.0.__view(sealed) })
    }
}
