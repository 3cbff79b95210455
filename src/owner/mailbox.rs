//! Dead objects on their way to the thread that must destroy them.

use std::cell::Cell;
use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

use parking_lot::Mutex;

use crate::object::{Alignment, Object};
use crate::os::{Address, HeapWord, WORD};
use crate::unwind::destroy_each;

/// How many mailboxes hold something. While none does, entering a heap need not look at its own.
static FULL: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    /// Never reused, and zero until it is needed. It has no destructor, so it outlasts the mailbox.
    static THREAD: Cell<u64> = const { Cell::new(0) };
    static MAILBOX: Open = Open(Mailbox::new(Some(Vec::new())));
}

pub(super) struct Mailbox {
    thread: u64,
    /// `None` once the thread has ended.
    parcels: Mutex<Option<Vec<Parcel>>>,
}

/// A copy of a dead object. Dropping it frees the copy, and leaks what the value owns.
struct Parcel {
    object: Object,
    memory: NonNull<[MaybeUninit<HeapWord>]>,
}

// SAFETY: only the mailbox's thread uses the value.
unsafe impl Send for Parcel {}

impl Drop for Parcel {
    fn drop(&mut self) {
        // SAFETY: it came from `Box::leak`.
        drop(unsafe { Box::from_raw(self.memory.as_ptr()) });
    }
}

impl Mailbox {
    fn new(parcels: Option<Vec<Parcel>>) -> Arc<Self> {
        static LAST: AtomicU64 = AtomicU64::new(0);
        if THREAD.get() == 0 {
            THREAD.set(LAST.fetch_add(1, Relaxed) + 1);
        }
        Arc::new(Self { thread: THREAD.get(), parcels: Mutex::new(parcels) })
    }

    pub fn current() -> Arc<Self> {
        MAILBOX.try_with(|open| Arc::clone(&open.0)).unwrap_or_else(|_| Self::new(None))
    }

    #[inline]
    pub fn is_current(&self) -> bool {
        self.thread == THREAD.get()
    }

    /// # Safety
    ///
    /// `object` lies as `alignment` says, is this mailbox's thread's, and is never used again.
    #[cold]
    pub unsafe fn post(&self, object: Object, alignment: Alignment) {
        let Some(parcels) = &mut *self.parcels.lock() else { return };
        let size = object.size();
        let memory = NonNull::from(Box::leak(Box::new_uninit_slice((size + alignment.padding()) / WORD)));
        let copy = alignment.place(Address::new(memory.cast()), size).start;
        if parcels.is_empty() {
            FULL.fetch_add(1, Relaxed);
        }
        // SAFETY: there is room, and values move by copying their bytes.
        unsafe {
            ptr::copy_nonoverlapping(object.address().cast::<u8>(), copy.cast(), size);
            parcels.push(Parcel { object: Object::at(copy), memory });
        }
    }
}

/// Closes this thread's mailbox as the thread ends.
struct Open(Arc<Mailbox>);

impl Open {
    fn destroy_parcels(&self, then: Option<Vec<Parcel>>) {
        let parcels = std::mem::replace(&mut *self.0.parcels.lock(), then).unwrap_or_default();
        if !parcels.is_empty() {
            FULL.fetch_sub(1, Relaxed);
        }
        // SAFETY: this is their thread, and each was posted once.
        destroy_each(parcels.into_iter(), |parcel| unsafe {
            (parcel.object.descriptor().drop)(parcel.object)
        });
    }
}

impl Drop for Open {
    fn drop(&mut self) {
        self.destroy_parcels(None);
    }
}

/// Runs the destructors that other threads have left to this one, which is outside every heap.
///
/// # Panics
///
/// If a destructor does. The others still run.
#[inline]
pub(crate) fn deliver() {
    #[cold]
    fn open_mailbox() {
        if THREAD.get() != 0 {
            _ = MAILBOX.try_with(|open| open.destroy_parcels(Some(Vec::new())));
        }
    }

    if FULL.load(Relaxed) != 0 {
        open_mailbox();
    }
}
