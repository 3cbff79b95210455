//! Entering the heap that the thread is inside already.
//!
//! The thread then has several mutators, and any of them may have bare pointers out, so it stays inside until
//! only one is left. They are equals: the inner closure can capture the outer mutator, or swap the two, and
//! stackful coroutines can end them in either order.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use super::{INSIDE, Mutator};
use crate::heap::{Attachment, Shared};
use crate::roots::Chain;

crate::sync::thread_local! {
    /// How many mutators this thread has inside its heap, less one.
    static EXTRA_MUTATORS: Cell<usize> = const { Cell::new(0) };
}

#[inline(always)]
pub(super) fn is_nested() -> bool {
    EXTRA_MUTATORS.get() > 0
}

/// Whether this thread is outside every heap, or inside `heap`.
pub(crate) fn can_enter(heap: &Arc<Shared>) -> bool {
    // SAFETY: a mutator that is inside holds the attachment.
    INSIDE.get().is_none_or(|inside| unsafe { inside.as_ref() }.heap.as_ptr() == Arc::as_ptr(heap))
}

/// Counts another mutator of a thread that is inside, and returns the attachment for it to hold.
///
/// # Panics
///
/// Unless that is inside `heap`.
#[cold]
#[track_caller]
pub(super) fn begin(heap: &Arc<Shared>) -> Rc<Attachment> {
    assert!(
        can_enter(heap),
        "this thread is already inside a heap, and not this one: leave that with `blocking`"
    );
    let attachment = INSIDE.get().expect("the thread is inside").as_ptr();
    EXTRA_MUTATORS.set(EXTRA_MUTATORS.get() + 1);
    // SAFETY: the pointer came from an `Rc`, which a mutator that is inside holds.
    unsafe {
        Rc::increment_strong_count(attachment);
        Rc::from_raw(attachment)
    }
}

/// `mutator` has ended, and another stays.
#[cold]
pub(super) fn end(mutator: &mut Mutator) {
    mutator.frames.expect(Chain::default());
    // The next nested `enter` goes on with the longer TLAB.
    mutator.with_local(|local| {
        let spare = mutator.reclaim_tlab(local);
        local.tlab = std::cmp::max_by_key(local.tlab, spare, |tlab| tlab.len());
    });
    EXTRA_MUTATORS.set(EXTRA_MUTATORS.get() - 1);
}
