//! Mutation behind a `Gc`. Every write passes the barrier, which is why it takes the mutator.

mod atomic;
mod copy;
mod guard;
mod held;
mod mutex;
mod once;
mod refcell;
mod rwlock;

pub use atomic::{AtomicPointer, GcAtomic};
pub use copy::GcCell;
pub use mutex::{GcMutex, GcMutexGuard};
pub use once::GcOnceCell;
pub use refcell::{GcRefCell, GcRefMut};
pub use rwlock::{GcReadGuard, GcRwLock, GcWriteGuard, Readable};

use crate::trace::{Lockable, Trace, Visitor, visit_mutable};

/// Where the barrier and the collector agree that `cell` is.
#[inline(always)]
pub(crate) fn position<C: ?Sized>(cell: &C) -> usize {
    std::ptr::from_ref(cell).addr()
}

/// Traces the cell at `position`.
#[inline(always)]
pub(crate) fn trace_cell<T: Trace, V: Visitor>(position: usize, contents: &mut T, visitor: &mut V) {
    if T::NEEDS_TRACE {
        visitor.cell(position);
        visit_mutable(visitor, contents);
    }
}

// SAFETY: a cell owns its value alone, and is tied to no thread.
unsafe impl<T: Lockable> Lockable for GcCell<T> {}
// SAFETY: as above.
unsafe impl<T: Lockable> Lockable for GcRefCell<T> {}
// SAFETY: as above.
unsafe impl<T: Lockable> Lockable for GcOnceCell<T> {}
