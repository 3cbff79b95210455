//! A shadow stack: chunks of slots, and for each size a last-freed-first-used list of the free ones.
//!
//! A thread uses its own stack without a lock while it is inside the heap, since the collector is
//! then kept out. Every other access holds the lock: the collector's, a thread's from outside the
//! heap, and all those to a stack that threads share.

use std::mem::MaybeUninit;
use std::ptr::{self, NonNull};

use super::Chain;
use super::slot::{CLASSES, Rooted, Slot};
use crate::error::StackOverflow;
use crate::space::Dynamic;
use crate::sync::checked::Cell;
use crate::sync::{Arc, Mutex};
use crate::trace::Trace;

/// Sixty-four of the smallest slots.
type Block = MaybeUninit<[usize; 320]>;

/// Slots of one size class.
#[derive(Clone, Copy)]
struct Chunk {
    block: NonNull<Block>,
    class: usize,
}

impl Chunk {
    fn slots(self) -> impl DoubleEndedIterator<Item = *mut Slot> {
        let size = size_of::<Slot>() + CLASSES[self.class];
        (0..size_of::<Block>() / size)
            .map(move |index| self.block.as_ptr().wrapping_byte_add(index * size).cast())
    }

    /// # Safety
    ///
    /// The caller has the chunk's stack to itself.
    unsafe fn occupied(self) -> impl Iterator<Item = *mut Slot> {
        // SAFETY: the caller's promise.
        self.slots().filter(|&slot| unsafe { (*slot).visit }.is_some())
    }

    /// # Safety
    ///
    /// Nothing leads to its slots any more.
    unsafe fn free(self) {
        // SAFETY: the block came from `Box::leak`.
        drop(unsafe { Box::from_raw(self.block.as_ptr()) });
    }
}

crate::sync::thread_local! {
    /// The stack that this thread has entered, if any, and its free lists. At a fixed address, a list
    /// is reached without the chain of loads that would otherwise delay each push and pop.
    static ENTERED: (Cell<*const RootStack>, FreeLists) = const { (Cell::new(ptr::null()), free_lists!()) };
}

crate::sync::thread_local! {
    /// How many times this thread has entered a stack.
    static STAYS: Cell<u64> = const { Cell::new(0) };
}

/// Linked through the slots' payloads.
struct FreeList(Cell<*mut Slot>);

type FreeLists = [FreeList; CLASSES.len()];

/// Not a function, since the model checker's cells cannot be made in a constant one.
macro_rules! free_lists {
    () => {
        [free_lists!(one), free_lists!(one), free_lists!(one), free_lists!(one)]
    };
    (one) => {
        FreeList(Cell::new(ptr::null_mut()))
    };
}
use free_lists;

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
    free: FreeLists,
    heap_id: u64,
    limit: usize,
    locked: Mutex<Locked>,
}

#[derive(Default)]
struct Locked {
    chunks: Vec<Chunk>,
    /// The frames of this thread's mutators that are outside the heap.
    parked: Vec<Chain>,
    /// Once its thread has let go, the stack owns itself until this many roots are dropped.
    orphaned: Option<(Arc<RootStack>, usize)>,
}

// SAFETY: the module's rule keeps accesses apart, and only the owner of a root moves or drops its value.
unsafe impl Send for RootStack {}
// SAFETY: as above.
unsafe impl Sync for RootStack {}

impl RootStack {
    pub fn new(heap_id: u64, limit: usize) -> Arc<Self> {
        Arc::new(Self { free: free_lists!(), heap_id, limit, locked: Mutex::new(Locked::default()) })
    }

    /// # Safety
    ///
    /// This is the stack's thread. Until [`Self::leave`], no collection runs and it enters no other.
    #[inline(always)]
    pub unsafe fn enter(&self) {
        ENTERED.with(|(stack, free)| {
            stack.set(self);
            free.iter().zip(&self.free).for_each(|(to, from)| to.0.set(from.0.get()));
        });
        STAYS.with(|stays| stays.set(stays.get() + 1));
    }

    /// # Safety
    ///
    /// This thread has entered the stack.
    #[inline(always)]
    pub unsafe fn leave(&self) {
        ENTERED.with(|(stack, free)| {
            stack.set(ptr::null());
            self.free.iter().zip(free).for_each(|(to, from)| to.0.set(from.0.get()));
        });
    }

    /// Names this thread's present stay in a heap. No object moves during one stay.
    #[inline(always)]
    pub fn stay() -> u64 {
        STAYS.with(Cell::get)
    }

    /// Has `frames` scanned with this stack until the result is dropped.
    ///
    /// # Safety
    ///
    /// Their values point into this stack's heap. Until then they stay in place and unused, and the
    /// stack lives.
    #[inline]
    pub unsafe fn park(&self, frames: Chain) -> Option<Parked> {
        (!frames.is_empty()).then(|| {
            self.locked.lock().parked.push(frames);
            Parked { stack: NonNull::from(self), frames }
        })
    }

    /// # Safety
    ///
    /// This is the stack's thread, inside the heap that `value` points into. `V` is `T` but for its
    /// heap lifetimes.
    #[inline(always)]
    pub unsafe fn push<T: Trace, V: Trace>(&self, value: V) -> Result<Rooted<T>, StackOverflow> {
        // SAFETY: the stack is entered, so the collector is kept out.
        unsafe {
            let slot = match ENTERED.with(|(_, free)| free[Rooted::<T>::CLASS].pop()) {
                Some(slot) => slot,
                None => self.grow_entered(Rooted::<T>::CLASS)?,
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
        let (mut locked, class) = (self.locked.lock(), Rooted::<T>::CLASS);
        // SAFETY: the lock is held.
        unsafe {
            let slot = self.free[class].pop().unwrap_or_else(|| self.grow(&mut locked, &self.free, class));
            Rooted::fill(slot, value)
        }
    }

    #[cold]
    fn grow_entered(&self, class: usize) -> Result<NonNull<Slot>, StackOverflow> {
        let mut locked = self.locked.lock();
        // Even the least limit has room for a root of each size.
        if (locked.chunks.len() + 1) * size_of::<Block>() > self.limit
            && locked.chunks.iter().any(|chunk| chunk.class == class)
        {
            return Err(StackOverflow { limit: self.limit });
        }
        Ok(ENTERED.with(|(_, free)| self.grow(&mut locked, free, class)))
    }

    /// Adds a chunk. Returns its first slot, and puts the rest on `free`, which are this stack's lists.
    fn grow(&self, locked: &mut Locked, free: &FreeLists, class: usize) -> NonNull<Slot> {
        let chunk = Chunk { block: NonNull::from(Box::leak(Box::new_uninit())), class };
        locked.chunks.push(chunk);
        // SAFETY: the slots are new, and the caller has the lists to itself.
        unsafe {
            for slot in chunk.slots().rev() {
                slot.write(Slot { stack: NonNull::from(self), visit: None });
                free[class].push(slot);
            }
            free[class].pop().expect("a chunk has slots")
        }
    }

    /// Calls `take` and frees `slot`, with the collector kept out.
    ///
    /// # Safety
    ///
    /// `slot` is an occupied one of `stack`, in `class`. Unless the stack is a shared one, this is its thread.
    #[inline(always)]
    pub(super) unsafe fn vacate<R>(
        stack: NonNull<Self>,
        slot: NonNull<Slot>,
        class: usize,
        take: impl FnOnce(NonNull<Slot>) -> R,
    ) -> R {
        // SAFETY: the stack outlives its occupied slots; entered, this thread has it to itself.
        unsafe {
            if ENTERED.with(|(entered, _)| entered.get()) != stack.as_ptr() {
                return Self::vacate_outside(stack, slot, class, take);
            }
            let value = take(slot);
            ENTERED.with(|(_, free)| free[class].push(slot.as_ptr()));
            value
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn vacate_outside<R>(
        stack: NonNull<Self>,
        slot: NonNull<Slot>,
        class: usize,
        take: impl FnOnce(NonNull<Slot>) -> R,
    ) -> R {
        // SAFETY: the stack lives at least until `last_owner` is dropped, after its last use.
        let stack = unsafe { stack.as_ref() };
        let mut locked = stack.locked.lock();
        let value = take(slot);
        // SAFETY: the lock is held, and the value has been taken.
        unsafe { stack.free[class].push(slot.as_ptr()) };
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
        let roots = locked.chunks.iter().flat_map(|chunk| unsafe { chunk.occupied() }).count();
        locked.orphaned = (roots > 0).then(|| (Arc::clone(stack), roots));
    }

    #[inline]
    #[track_caller]
    pub(super) fn expect_same_heap(&self, other: &Self) {
        assert!(self.heap_id == other.heap_id, "this root belongs to another heap than the mutator");
    }

    /// Visits every root, and frees the chunks that have none, but for the first of each size, so that
    /// the next scan costs by the roots that are left.
    ///
    /// # Safety
    ///
    /// The world is stopped.
    pub unsafe fn scan(&self, visitor: &mut Dynamic<'_>) {
        let Locked { chunks, parked, .. } = &mut *self.locked.lock();
        // SAFETY: the world is stopped.
        parked.iter().for_each(|frames| unsafe { frames.scan(visitor) });
        self.free.iter().for_each(|free| free.0.set(ptr::null_mut()));
        let mut has_chunk = [false; CLASSES.len()];
        // SAFETY: the lock is held, and no thread is inside the heap to borrow a value.
        chunks.retain(|&chunk| unsafe {
            if std::mem::replace(&mut has_chunk[chunk.class], true) && chunk.occupied().next().is_none() {
                chunk.free();
                return false;
            }
            for slot in chunk.slots().rev() {
                match (*slot).visit {
                    Some(visit) => visit(slot, visitor),
                    None => self.free[chunk.class].push(slot),
                }
            }
            true
        });
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // SAFETY: the last root is gone.
        self.chunks.iter().for_each(|chunk| unsafe { chunk.free() });
    }
}

/// See [`RootStack::park`].
pub(crate) struct Parked {
    stack: NonNull<RootStack>,
    frames: Chain,
}

impl Drop for Parked {
    fn drop(&mut self) {
        // SAFETY: the promise made to `park`.
        let parked = &mut unsafe { self.stack.as_ref() }.locked.lock().parked;
        parked.swap_remove(parked.iter().rposition(|&frames| frames == self.frames).expect("it was parked"));
    }
}
