//! Which thread may destroy each object that holds `#[trace(local)]` values.
//!
//! Such an object is not `Share`, so only the thread that made it can reach it. What is left is its
//! destructor, which another thread that finds it dead must send home, and an `Isolate`, which must not
//! be entered anywhere else.

mod mailbox;

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use mailbox::Mailbox;
pub(crate) use mailbox::deliver;

use crate::object::{Alignment, Header, Ids, Object, registry};

#[derive(Default)]
pub(crate) struct Owners {
    /// The first thread to make a local object. Most heaps have no other, and then need no records.
    first: OnceLock<Arc<Mailbox>>,
    /// By the object's id.
    others: Mutex<HashMap<u64, Arc<Mailbox>>>,
}

impl Owners {
    /// This thread is about to make a local object with `header`. Returns the id to [`Self::record`] it
    /// under, if it needs that.
    ///
    /// # Panics
    ///
    /// If `record` would, since by then it is too late.
    #[inline]
    pub fn admit(&self, ids: &Ids, header: Header, needs_drop: bool) -> Option<u64> {
        (!self.first.get_or_init(Mailbox::current).is_current() && needs_drop).then(|| {
            registry::intern(header.descriptor_pointer().cast());
            let id = ids.next();
            assert!(Ids::is_unique(id), "the heap has run out of ids for a second thread's local objects");
            id
        })
    }

    /// `object` is new, and this thread's.
    pub fn record(&self, object: Object, id: u64) {
        self.others.lock().insert(object.identity(|| id), Mailbox::current());
    }

    /// Whether another thread has made local objects.
    #[inline]
    pub fn is_bound_elsewhere(&self) -> bool {
        self.first.get().is_some_and(|first| !first.is_current())
    }

    /// Runs the destructor of a local `object` now, or leaves it to its own thread.
    ///
    /// # Safety
    ///
    /// It is of this heap, lies as `alignment` says, and is never used again.
    pub unsafe fn destroy(&self, object: Object, alignment: Alignment) {
        let other = object.known_identity().and_then(|id| self.others.lock().remove(&id));
        let owner = other.as_ref().or(self.first.get()).expect("it was admitted");
        // SAFETY: the caller's promise.
        unsafe {
            if owner.is_current() {
                (object.descriptor().drop)(object)
            } else {
                owner.post(object, alignment)
            }
        }
    }
}
