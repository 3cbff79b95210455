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

crate::sync::thread_local! {
    /// The stack that this thread has entered, if any, and its free list. At a fixed address, the list
    /// is reached without the chain of loads that would otherwise delay each push and pop.
    static ENTERED: (Cell<*const RootStack>, FreeList) =
        const { (Cell::new(ptr::null()), FreeList(Cell::new(ptr::null_mut()))) };
}

/// Linked through the slots' payloads.
struct FreeList(Cell<*mut Slot>);

impl FreeList {
    /// # Safety
    ///
    /// The caller has the list's stack to itself.
    #[inline(always)]
    unsafe fn pop(&self) -> Option<NonNull<Slot>> {
        let slot = NonNull::new(self.0.get())?;
        // SAFETY: a free slot holds the next.
        self.0.set(unsafe { *Slot::payload(slot.as_ptr()) });
        Some(slot)
    }

    /// # Safety
    ///
    /// As for [`Self::pop`]; `slot` is of that stack, and holds no value.
    #[inline(always)]
    unsafe fn push(&self, slot: *mut Slot) {
        // SAFETY: the caller's promise.
        unsafe {
            (*slot).visit = None;
            *Slot::payload(slot) = self.0.replace(slot);
        }
    }
}

pub(crate) struct RootStack {
    /// Out of date while the stack is entered.
    free: FreeList,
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
        let free = FreeList(Cell::new(ptr::null_mut()));
        Arc::new(Self { free, heap_id, limit, locked: Mutex::new(Locked::default()) })
    }

    /// # Safety
    ///
    /// This is the stack's thread. Until [`Self::leave`], no collection runs and it enters no other.
    #[inline(always)]
    pub unsafe fn enter(&self) {
        ENTERED.with(|(stack, free)| {
            stack.set(self);
            free.0.set(self.free.0.get());
        });
    }

    /// # Safety
    ///
    /// This thread has entered the stack.
    #[inline(always)]
    pub unsafe fn leave(&self) {
        ENTERED.with(|(stack, free)| {
            stack.set(ptr::null());
            self.free.0.set(free.0.get());
        });
    }

    /// # Safety
    ///
    /// This is the stack's thread, inside the heap that `value` points into. `V` is `T` but for its
    /// heap lifetimes.
    #[inline(always)]
    pub unsafe fn push<T: Trace, V: Trace>(&self, value: V) -> Result<Rooted<T>, StackOverflow> {
        // SAFETY: the stack is entered, so the collector is kept out.
        unsafe {
            let slot = match ENTERED.with(|(_, free)| free.pop()) {
                Some(slot) => slot,
                None => self.grow_entered()?,
            };
            Ok(Rooted::fill(slot, value))
        }
    }

    /// Like [`Self::push`], for a stack that no thread enters.
    ///
    /// # Safety
    ///
    /// This thread is inside the heap that `value` points into. The stack outlives the result.
    pub unsafe fn push_shared<T: Trace, V: Trace>(&self, value: V) -> Rooted<T> {
        let mut locked = self.locked.lock();
        // SAFETY: the lock is held.
        unsafe { Rooted::fill(self.free.pop().unwrap_or_else(|| self.grow(&mut locked, &self.free)), value) }
    }

    #[cold]
    fn grow_entered(&self) -> Result<NonNull<Slot>, StackOverflow> {
        let mut locked = self.locked.lock();
        if (locked.chunks.len() + 1) * size_of::<Chunk>() > self.limit.max(size_of::<Chunk>()) {
            return Err(StackOverflow { limit: self.limit });
        }
        Ok(ENTERED.with(|(_, free)| self.grow(&mut locked, free)))
    }

    /// Adds a chunk. Returns its first slot, and puts the rest on `free`, which is this stack's list.
    fn grow(&self, locked: &mut Locked, free: &FreeList) -> NonNull<Slot> {
        let empty = |_| Slot { stack: NonNull::from(self), visit: None, payload: MaybeUninit::uninit() };
        let chunk = NonNull::from(Box::leak(Box::<Chunk>::new(std::array::from_fn(empty))));
        locked.chunks.push(chunk);
        // SAFETY: the slots are new.
        slots(chunk).rev().take(CHUNK_SLOTS - 1).for_each(|slot| unsafe { free.push(slot) });
        chunk.cast()
    }

    /// Calls `take` and frees `slot`, with the collector kept out.
    ///
    /// # Safety
    ///
    /// `slot` is an occupied one of `stack`. Unless the stack is a shared one, this is its thread.
    #[inline(always)]
    pub(super) unsafe fn vacate<R>(
        stack: NonNull<Self>,
        slot: NonNull<Slot>,
        take: impl FnOnce(NonNull<Slot>) -> R,
    ) -> R {
        // SAFETY: the stack outlives its occupied slots; entered, this thread has it to itself.
        unsafe {
            if ENTERED.with(|(entered, _)| entered.get()) != stack.as_ptr() {
                return Self::vacate_outside(stack, slot, take);
            }
            let value = take(slot);
            ENTERED.with(|(_, free)| free.push(slot.as_ptr()));
            value
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn vacate_outside<R>(
        stack: NonNull<Self>,
        slot: NonNull<Slot>,
        take: impl FnOnce(NonNull<Slot>) -> R,
    ) -> R {
        // SAFETY: the stack lives at least until `last_owner` is dropped, after its last use.
        let stack = unsafe { stack.as_ref() };
        let mut locked = stack.locked.lock();
        let value = take(slot);
        // SAFETY: the lock is held, and the value has been taken.
        unsafe { stack.free.push(slot.as_ptr()) };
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
        self.free.0.set(ptr::null_mut());
        // SAFETY: the lock is held, and no thread is inside the heap to borrow a value.
        chunks.retain(|&chunk| unsafe {
            if may_shrink && !slots(chunk).any(|slot| is_occupied(slot)) {
                drop(Box::from_raw(chunk.as_ptr()));
                return false;
            }
            for slot in slots(chunk).rev() {
                match (*slot).visit {
                    Some(visit) => visit(slot, visitor),
                    None => self.free.push(slot),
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
