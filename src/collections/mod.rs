//! Collections whose storage is in the heap: [`GcVec`], [`GcMap`] and [`GcSet`], with their guards
//! and iterators.
//!
//! Each is a cell: it changes through a shared reference, and checks borrows at run time as a
//! `RefCell` does. It can be a field, a local or a root, and allocates nothing while it is empty. Threads
//! share one by putting it in a [`GcMutex`](crate::GcMutex) or a [`GcRwLock`](crate::GcRwLock).
//!
//! There is no priority queue here, and a `BinaryHeap` cannot hold a `Gc`: see
//! [the standard collections](trait@crate::Trace#standard-collections) for what to use.

mod buffer;
mod cached;
mod entry;
mod guard;
mod hash;
mod map;
mod map_guard;
mod set;
mod shared;
mod storage;
mod table;
mod tags;
mod vec;
mod vec_iter;

pub use cached::CachedKey;
pub use entry::Entry;
pub(crate) use guard::Guarded;
pub use guard::SliceMut;
pub(crate) use hash::KeyHash;
pub use map::GcMap;
pub use map_guard::{MapIter, MapMut, MapRef, MapView};
pub use set::{GcSet, SetIter, SetRef, SetView};
pub(crate) use shared::view_of;
pub(crate) use table::Table;
pub use vec::GcVec;
pub use vec_iter::VecIter;

pub use crate::ptr::ByIdentity;
