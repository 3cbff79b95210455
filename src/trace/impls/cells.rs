//! The standard cells and locks. They have no write barrier, so they hold no pointers.

use crate::trace::pointer_free::{CellValue, LockValue};
use crate::trace::share;
use crate::{Lockable, Trace, Visitor};
use std::cell::{Cell, OnceCell, RefCell};
use std::sync::{Mutex, OnceLock, PoisonError, RwLock};

macro_rules! cell {
    ($cell:ident<T: $pointer_free:ident>, |$this:ident| $contents:expr) => {
        // SAFETY: the contents are `Send + 'static`. They are visited only to measure what they own,
        // through `get_mut`, which waits for no lock and ignores a forgotten guard.
        unsafe impl<T: $pointer_free + Trace> Trace for $cell<T> {
            type Of<'a> = Self;

            const NEEDS_TRACE: bool = T::NEEDS_TRACE;

            #[inline]
            fn trace<V: Visitor>(&mut self, visitor: &mut V) {
                let $this = self;
                if let Some(contents) = $contents {
                    visitor.visit(contents);
                }
            }
        }
    };
}

cell!(Cell<T: CellValue>, |cell| Some(cell.get_mut()));
cell!(RefCell<T: CellValue>, |cell| Some(cell.get_mut()));
cell!(OnceCell<T: CellValue>, |cell| cell.get_mut());
cell!(Mutex<T: LockValue>, |lock| Some(lock.get_mut().unwrap_or_else(PoisonError::into_inner)));
cell!(RwLock<T: LockValue>, |lock| Some(lock.get_mut().unwrap_or_else(PoisonError::into_inner)));
cell!(OnceLock<T: LockValue>, |lock| lock.get_mut());

// SAFETY: with these bounds it is `Sync`.
share!(impl[T: LockValue] Mutex<T>);
// SAFETY: with these bounds it is `Sync`.
share!(impl[T: LockValue + Sync] RwLock<T>);
// SAFETY: with these bounds it is `Sync`.
share!(impl[T: LockValue + Sync] OnceLock<T>);

// SAFETY: with these bounds it is `Send`, and holds no `Gc`.
unsafe impl<T: CellValue> Lockable for Cell<T> {}
// SAFETY: as above.
unsafe impl<T: CellValue> Lockable for RefCell<T> {}
// SAFETY: as above.
unsafe impl<T: CellValue> Lockable for OnceCell<T> {}
