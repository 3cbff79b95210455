//! Telling the heap what objects own off-heap, as that changes.

use std::cell::Cell;

use super::Mutator;
use crate::space::State;

/// A thread tells the heap in lots of this many bytes, which spares most changes an atomic operation.
const BATCH: isize = 16 << 10;

crate::sync::thread_local! {
    /// What the heap that this thread is inside has not been told, of young objects and of old ones. It is
    /// here because removing from a collection takes no mutator.
    static UNCHARGED: [Cell<isize>; 2] = const { [Cell::new(0), Cell::new(0)] };
}

/// Returns what is now untold.
#[inline]
fn note(is_old: bool, bytes: isize) -> isize {
    UNCHARGED.with(|uncharged| {
        let untold = &uncharged[usize::from(is_old)];
        untold.set(untold.get().saturating_add(bytes));
        untold.get()
    })
}

#[inline]
fn is_old(position: usize) -> bool {
    State::at(position).has(State::OLD)
}

/// Something that owned `bytes` off-heap has left the unit at `position`.
#[inline]
pub(crate) fn credit(position: usize, bytes: usize) {
    if bytes > 0 {
        note(is_old(position), -(bytes as isize));
    }
}

impl Mutator {
    #[inline]
    pub(super) fn charge(&self, is_old: bool, bytes: isize) {
        if bytes != 0 && note(is_old, bytes) >= BATCH {
            self.tell_charges();
        }
    }

    /// What the unit or cell at `position` owns off-heap has changed from `before` to `after` bytes.
    #[inline]
    pub(crate) fn recharge(&self, position: usize, before: usize, after: usize) {
        if before != after {
            self.charge(is_old(position), after.wrapping_sub(before) as isize);
        }
    }

    #[inline]
    pub(super) fn settle_charges(&self) {
        if UNCHARGED.with(|[young, old]| young.get() | old.get() != 0) {
            self.tell_charges();
        }
    }

    #[cold]
    fn tell_charges(&self) {
        for (is_old, bytes) in
            [false, true].into_iter().zip(UNCHARGED.with(|it| it.each_ref().map(Cell::take)))
        {
            if bytes != 0 {
                self.heap().charge(is_old, bytes);
            }
        }
    }
}
