//! A shadow stack: chunks of slots, and a last-freed-first-used list of the free ones.
//!
//! A thread uses its own stack without a lock while it is inside the heap, since the collector is
//! then kept out. Every other access holds the lock: the collector's, a thread's from outside the
//! heap, and all those to a stack that threads share.

use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use super::slot::{Rooted, Slot};
use crate::error::StackOverflow;
use crate::object::Dynamic;
use crate::sync::checked::Cell;
use crate::sync::{Arc, Mutex};
use crate::trace::Trace;

const CHUNK_SLOTS: usize = 64;

type Chunk = [Slot; CHUNK_SLOTS];

pub(crate) struct RootStack {
    free: Cell<*mut Slot>,
    /// The stack's thread is inside the heap. Only that thread reads or writes this.
    entered: Cell<bool>,
    heap_id: u64,
    limit: usize,
    locked: Mutex<Locked>,
}

#[derive(Default)]
struct Locked {
    chunks: Vec<NonNull<Chunk>>,
    /// Once its thread has let go, the stack owns itself until this many roots are dropped.
    orphaned: Option<(Arc<RootStack>, usize)>,
}

// SAFETY: the module's rule keeps accesses apart, and only the owner of a root moves or drops its value.
unsafe impl Send for RootStack {}
// SAFETY: as above.
unsafe impl Sync for RootStack {}

impl RootStack {
    pub fn new(heap_id: u64, limit: usize) -> Arc<Self> {
        let (free, entered) = (Cell::new(ptr::null_mut()), Cell::new(false));
        Arc::new(Self { free, entered, heap_id, limit, locked: Mutex::new(Locked::default()) })
    }

    /// # Safety
    ///
    /// This is the stack's thread, and no collection runs while the flag is set.
    #[inline(always)]
    pub unsafe fn set_entered(&self, entered: bool) {
        self.entered.set(entered);
    }

    /// # Safety
    ///
    /// This is the stack's thread, inside the heap that `value` points into. `V` is `T` but for its
    /// heap lifetimes.
    #[inline(always)]
    pub unsafe fn push<T: Trace, V: Trace>(&self, value: V) -> Result<Rooted<T>, StackOverflow> {
        let slot = match NonNull::new(self.free.get()) {
            Some(slot) => slot,
            None => self.grow_unlocked()?,
        };
        // SAFETY: the collector is kept out.
        Ok(unsafe { self.occupy(slot, value) })
    }

    /// Like [`Self::push`], for a stack that no thread enters.
    ///
    /// # Safety
    ///
    /// This thread is inside the heap that `value` points into. The stack outlives the result.
    pub unsafe fn push_shared<T: Trace, V: Trace>(&self, value: V) -> Rooted<T> {
        let mut locked = self.locked.lock();
        let slot = NonNull::new(self.free.get()).unwrap_or_else(|| self.grow(&mut locked));
        // SAFETY: the lock is held.
        unsafe { self.occupy(slot, value) }
    }

    /// `slot` heads the free list.
    #[inline(always)]
    unsafe fn occupy<T: Trace, V: Trace>(&self, slot: NonNull<Slot>, value: V) -> Rooted<T> {
        // SAFETY: the caller has the stack to itself, and a free slot holds the next.
        unsafe {
            self.free.set(*Slot::payload(slot.as_ptr()));
            Rooted::fill(slot, value)
        }
    }

    #[cold]
    fn grow_unlocked(&self) -> Result<NonNull<Slot>, StackOverflow> {
        let mut locked = self.locked.lock();
        if (locked.chunks.len() + 1) * size_of::<Chunk>() > self.limit.max(size_of::<Chunk>()) {
            return Err(StackOverflow { limit: self.limit });
        }
        Ok(self.grow(&mut locked))
    }

    fn grow(&self, locked: &mut Locked) -> NonNull<Slot> {
        let empty = |_| Slot { stack: NonNull::from(self), visit: None, payload: MaybeUninit::uninit() };
        let chunk = NonNull::from(Box::leak(Box::<Chunk>::new(std::array::from_fn(empty))));
        locked.chunks.push(chunk);
        // SAFETY: the slots are new.
        slots(chunk).rev().for_each(|slot| unsafe { self.list_as_free(slot) });
        chunk.cast()
    }

    #[inline(always)]
    unsafe fn list_as_free(&self, slot: *mut Slot) {
        // SAFETY: the caller has the stack to itself, and the slot holds no value.
        unsafe {
            (*slot).visit = None;
            *Slot::payload(slot) = self.free.replace(slot);
        }
    }

    /// Calls `take` and frees `slot`, with the collector kept out.
    ///
    /// # Safety
    ///
    /// `slot` is an occupied one of `stack`. Unless the stack is a shared one, this is its thread.
    #[inline(always)]
    pub(super) unsafe fn vacate<R>(stack: NonNull<Self>, slot: NonNull<Slot>, take: impl FnOnce() -> R) -> R {
        // SAFETY: the stack outlives its occupied slots; entered, this thread has it to itself.
        unsafe {
            if !stack.as_ref().entered.get() {
                return Self::vacate_outside(stack, slot, take);
            }
            let value = take();
            stack.as_ref().list_as_free(slot.as_ptr());
            value
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn vacate_outside<R>(stack: NonNull<Self>, slot: NonNull<Slot>, take: impl FnOnce() -> R) -> R {
        // SAFETY: the stack lives at least until `last_owner` is dropped, after its last use.
        let stack = unsafe { stack.as_ref() };
        let mut locked = stack.locked.lock();
        let value = take();
        // SAFETY: the lock is held, and the value has been taken.
        unsafe { stack.list_as_free(slot.as_ptr()) };
        let last_owner = locked.orphaned.take_if(|(_, roots)| {
            *roots -= 1;
            *roots == 0
        });
        drop(locked);
        drop(last_owner);
        value
    }

    /// The stack's thread will not enter through it again, but may still hold roots on it.
    pub fn orphan(stack: &Arc<Self>) {
        let mut locked = stack.locked.lock();
        // SAFETY: the lock is held, and the thread is outside the heap.
        let roots = locked
            .chunks
            .iter()
            .flat_map(|&chunk| slots(chunk))
            .filter(|&slot| unsafe { is_occupied(slot) })
            .count();
        locked.orphaned = (roots > 0).then(|| (Arc::clone(stack), roots));
    }

    #[inline]
    #[track_caller]
    pub(super) fn expect_same_heap(&self, other: &Self) {
        assert!(self.heap_id == other.heap_id, "this root belongs to another heap than the mutator");
    }

    /// Visits every root, and frees the chunks that have none, so that the next scan costs by the
    /// roots that are left.
    ///
    /// # Safety
    ///
    /// The world is stopped.
    pub unsafe fn scan(&self, visitor: &mut Dynamic<'_>) {
        let chunks = &mut self.locked.lock().chunks;
        visitor.searched += chunks.len() * size_of::<Chunk>();
        let may_shrink = chunks.len() > 1;
        self.free.set(ptr::null_mut());
        // SAFETY: the lock is held, and no thread is inside the heap to borrow a value.
        chunks.retain(|&chunk| unsafe {
            if may_shrink && !slots(chunk).any(|slot| is_occupied(slot)) {
                drop(Box::from_raw(chunk.as_ptr()));
                return false;
            }
            for slot in slots(chunk).rev() {
                match (*slot).visit {
                    Some(visit) => visit(slot, visitor),
                    None => self.list_as_free(slot),
                }
            }
            true
        });
    }
}

fn slots(chunk: NonNull<Chunk>) -> impl DoubleEndedIterator<Item = *mut Slot> {
    (0..CHUNK_SLOTS).map(move |index| chunk.as_ptr().cast::<Slot>().wrapping_add(index))
}

unsafe fn is_occupied(slot: *mut Slot) -> bool {
    // SAFETY: the caller has the stack to itself.
    unsafe { (*slot).visit }.is_some()
}

impl Drop for Locked {
    fn drop(&mut self) {
        // SAFETY: the chunks came from `Box::leak`, and the last root is gone.
        self.chunks.iter().for_each(|chunk| drop(unsafe { Box::from_raw(chunk.as_ptr()) }));
    }
}
