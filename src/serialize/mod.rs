//! The `serde` feature: pointers, cells and collections serialize as their contents.

mod lock;
mod path;

pub(crate) use lock::{Mutex, MutexGuard};

use std::time::Duration;

use serde::ser::{Error, Serialize, SerializeMap, SerializeSeq, Serializer};

use crate::cell::{AtomicPointer, GcAtomic, GcCell, GcMutex, GcOnceCell, GcRefCell, GcRwLock, Readable};
use crate::collections::{GcMap, GcSet, GcVec, MapView, SetView};
use crate::object::HeaderSlice;
use crate::ptr::{Gc, HeaderStr, Pack, Packed, Pointee};

/// As for `Rc`, an object is written once for each pointer to it. A cycle is an error.
impl<T: ?Sized + Pointee + Serialize> Serialize for Gc<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let _visit = path::Visit::begin(Gc::object(*self).address().get()).map_err(S::Error::custom)?;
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

/// As an `Option`.
impl<T: Serialize> Serialize for GcOnceCell<T> {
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

/// Waits for the lock, but fails if that would deadlock with this thread or with other serializers.
impl<T: Serialize> Serialize for GcMutex<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let cycle = "cannot serialize a cycle, or a `GcMutex` that this thread has locked";
        self.inspect(|value| value.serialize(serializer)).unwrap_or_else(|| Err(S::Error::custom(cycle)))
    }
}

/// Fails if a writer keeps the lock for a second, which is for ever if the writer is this thread.
impl<T: Readable<View: Serialize>> Serialize for GcRwLock<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let locked = || S::Error::custom("cannot serialize a `GcRwLock` that stays locked for writing");
        self.read_again(Duration::from_secs(1)).ok_or_else(locked)?.serialize(serializer)
    }
}

/// A pair of the header and the text.
impl<H: Serialize> Serialize for HeaderStr<H> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.header, &self.text).serialize(serializer)
    }
}

impl<E: Pack + Serialize> Serialize for Packed<E> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.unpack().serialize(serializer)
    }
}

/// Fails if the vector is mutably borrowed.
impl<T: Serialize> Serialize for GcVec<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.try_borrow().map_err(S::Error::custom)?.serialize(serializer)
    }
}

/// Fails if the map is mutably borrowed.
impl<K: Serialize, V: Serialize> Serialize for GcMap<'_, K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.try_borrow().map_err(S::Error::custom)?.serialize(serializer)
    }
}

impl<K: Serialize, V: Serialize> Serialize for MapView<'_, K, V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        // Some formats need the length first, which the iterator does not know.
        let mut map = serializer.serialize_map(Some(self.len()))?;
        self.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

impl<T: Serialize> Serialize for GcSet<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.borrow().serialize(serializer)
    }
}

impl<T: Serialize> Serialize for SetView<'_, T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut values = serializer.serialize_seq(Some(self.len()))?;
        self.iter().try_for_each(|value| values.serialize_element(value))?;
        values.end()
    }
}
