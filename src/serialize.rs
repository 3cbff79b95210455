//! The `serde` feature: pointers and cells serialize as their contents.

use serde::ser::{Error, Serialize, Serializer};

use crate::cell::{AtomicPointer, GcAtomic, GcCell, GcMutex, GcRefCell};
use crate::object::HeaderSlice;
use crate::ptr::{Gc, Pointee};

/// As for `Rc`, an object is written once for each pointer to it, and a cycle never ends.
impl<T: ?Sized + Pointee + Serialize> Serialize for Gc<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        T::serialize(self, serializer)
    }
}

/// A pair of the header and the slice.
impl<H: Serialize, T: Serialize> Serialize for HeaderSlice<H, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.header, &self.slice).serialize(serializer)
    }
}

impl<T: Copy + Serialize> Serialize for GcCell<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.get().serialize(serializer)
    }
}

/// Fails if the cell is mutably borrowed.
impl<T: Serialize> Serialize for GcRefCell<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.try_borrow().map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl<P: AtomicPointer + Serialize> Serialize for GcAtomic<P> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.load().serialize(serializer)
    }
}

/// Waits for the lock.
impl<T: Serialize> Serialize for GcMutex<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.inspect(|value| value.serialize(serializer))
    }
}
