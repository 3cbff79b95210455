//! A shadow stack: chunks of slots, and for each size a last-freed-first-used list of the free ones.
//!
//! A thread uses its own stack without a lock while it is inside the heap, since the collector is
//! then kept out. Every other access holds the lock: the collector's, a thread's from outside the
//! heap, and all those to a stack that threads share.

use std::ptr::{self, NonNull};

use super::changes::SettledBytes;
use super::chunks::Chunks;
use super::slot::{FreeList, FreeLists, Rooted, Slot};
use super::{Chain, Rescan};
use crate::error::StackOverflow;
use crate::os::{Address, ThreadMark};
use crate::space::Dynamic;
use crate::sync::checked::Cell;
use crate::sync::{Arc, Mutex};
use crate::trace::Trace;

crate::sync::thread_local! {
    /// The stack that this thread has entered, if any, and its free lists. At a fixed address, a list
    /// is reached without the chain of loads that would otherwise delay each push and pop.
    static ENTERED: (Cell<*const RootStack>, FreeLists) = const { (Cell::new(ptr::null()), free_lists!()) };
}

crate::sync::thread_local! {
    /// How many times this thread has entered a stack.
    static STAYS: Cell<u64> = const { Cell::new(0) };
}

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

pub(crate) struct RootStack {
    /// Out of date while the stack is entered.
    free: FreeLists,
    heap_id: u64,
    limit: usize,
    locked: Mutex<Locked>,
}

/// The frames of a mutator that is outside the heap.
struct ParkedFrames {
    frames: Chain,
    thread: ThreadMark,
    /// What they own off-heap, once they point to nothing young. Nothing changes them while they are parked.
    settled: Option<usize>,
}

impl ParkedFrames {
    /// # Safety
    ///
    /// The world is stopped.
    unsafe fn scan(&self, visitor: &mut Dynamic<'_>) {
        if !self.thread.was_left_behind() {
            // SAFETY: the caller's promise.
            unsafe { self.frames.scan(visitor) }
        }
    }
}

struct Locked {
    chunks: Chunks,
    parked: Vec<ParkedFrames>,
    /// Once its thread has let go, the stack owns itself until this many roots are dropped.
    orphaned: Option<(Arc<RootStack>, usize)>,
}

// SAFETY: the module's rule keeps accesses apart, and only the owner of a root moves or drops its value.
unsafe impl Send for RootStack {}
// SAFETY: as above.
unsafe impl Sync for RootStack {}

impl RootStack {
    /// The stack that a heap's threads share.
    pub fn shared(heap_id: u64) -> Arc<Self> {
        Self::new(heap_id, usize::MAX, SettledBytes::default())
    }

    /// A stack for one thread of the same heap.
    pub fn for_thread(&self, limit: usize) -> Arc<Self> {
        Self::new(self.heap_id, limit, self.locked.lock().chunks.settled_bytes.clone())
    }

    fn new(heap_id: u64, limit: usize, settled_bytes: SettledBytes) -> Arc<Self> {
        let locked =
            Mutex::new(Locked { chunks: Chunks::new(settled_bytes), parked: Vec::new(), orphaned: None });
        Arc::new(Self { free: free_lists!(), heap_id, limit, locked })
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
            self.locked.lock().parked.push(ParkedFrames {
                frames,
                thread: ThreadMark::current(),
                settled: None,
            });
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
        let free = &self.free[class];
        // SAFETY: the lock is held.
        unsafe {
            let slot = free.pop().or_else(|| locked.chunks.refill(self, (class, free), usize::MAX));
            Rooted::fill(slot.expect("there is no limit"), value)
        }
    }

    #[cold]
    fn grow_entered(&self, class: usize) -> Result<NonNull<Slot>, StackOverflow> {
        let chunks = &mut self.locked.lock().chunks;
        // SAFETY: the stack is entered, so that is its present list.
        let slot =
            ENTERED.with(|(_, free)| unsafe { chunks.refill(self, (class, &free[class]), self.limit) });
        slot.ok_or(StackOverflow { limit: self.limit })
    }

    /// Has the next young collection look at `slot`.
    ///
    /// # Safety
    ///
    /// It is occupied.
    #[cold]
    pub(super) unsafe fn wake(slot: NonNull<Slot>) {
        // SAFETY: a stack outlives its occupied slots.
        unsafe { (*Slot::owner(slot.as_ptr()).stack()).locked.lock().chunks.wake(slot.as_ptr()) }
    }

    /// Calls `take` and frees `slot`, with the collector kept out.
    ///
    /// # Safety
    ///
    /// `slot` is an occupied one in `class`. Unless its stack is a shared one, this is its thread.
    #[inline(always)]
    pub(super) unsafe fn vacate<R>(
        slot: NonNull<Slot>,
        class: usize,
        take: impl FnOnce(NonNull<Slot>) -> R,
    ) -> R {
        // SAFETY: the stack outlives its occupied slots; entered, this thread has it to itself.
        unsafe {
            if !Slot::owner(slot.as_ptr()).is_awake_on(ENTERED.with(|(entered, _)| entered.get())) {
                return Self::vacate_under_lock(slot, class, take);
            }
            let value = take(slot);
            ENTERED.with(|(_, free)| free[class].push(slot.as_ptr()));
            value
        }
    }

    #[cold]
    #[inline(never)]
    unsafe fn vacate_under_lock<R>(
        slot: NonNull<Slot>,
        class: usize,
        take: impl FnOnce(NonNull<Slot>) -> R,
    ) -> R {
        // SAFETY: the stack lives at least until `last_owner` is dropped, after its last use.
        let stack = unsafe { &*Slot::owner(slot.as_ptr()).stack() };
        let mut locked = stack.locked.lock();
        let value = take(slot);
        // SAFETY: the lock is held, and the value has been taken.
        ENTERED.with(|(entered, free)| unsafe {
            locked.chunks.wake(slot.as_ptr());
            let free = if entered.get() == stack { free } else { &stack.free };
            free[class].push(slot.as_ptr());
        });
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
        let roots = locked.chunks.occupied().count();
        locked.orphaned = (roots > 0).then(|| (Arc::clone(stack), roots));
    }

    #[inline]
    #[track_caller]
    pub(super) fn expect_same_heap(&self, other: &Self) {
        assert!(self.heap_id == other.heap_id, "this root belongs to another heap than the mutator");
    }

    /// Whether young collections can skip the whole stack until its thread enters again. The roots of an orphan
    /// can be changed through another.
    pub fn is_settled(&self) -> bool {
        let Locked { chunks, parked, orphaned } = &*self.locked.lock();
        chunks.are_asleep() && parked.iter().all(|frames| frames.settled.is_some()) && orphaned.is_none()
    }

    /// Visits every root.
    ///
    /// # Safety
    ///
    /// The world is stopped.
    pub unsafe fn scan(&self, visitor: &mut Dynamic<'_>) {
        let Locked { chunks, parked, .. } = &*self.locked.lock();
        // SAFETY: the world is stopped.
        unsafe {
            parked.iter().for_each(|frames| frames.scan(visitor));
            chunks.scan(visitor);
        }
    }

    /// Visits the roots that a young collection must see. Returns the bytes that all the heap's roots own
    /// off-heap.
    ///
    /// # Safety
    ///
    /// The world is stopped. `stacks` are of one heap, and include its shared one.
    pub unsafe fn scan_changes<'a>(
        stacks: impl Iterator<Item = &'a Self>,
        rescan: &mut Rescan<'_, impl FnMut(&mut Address)>,
    ) -> usize {
        let (mut unsettled_bytes, mut settled_bytes) = (0, 0);
        for stack in stacks {
            let Locked { chunks, parked, .. } = &mut *stack.locked.lock();
            for frames in parked {
                if frames.settled.is_none() || rescan.includes_settled {
                    // SAFETY: the world is stopped.
                    let seen = rescan.look(|visitor| unsafe { frames.scan(visitor) });
                    let settled = (!seen.is_young).then_some(seen.owned);
                    unsettled_bytes += seen.owned - settled.unwrap_or(0);
                    chunks.settled_bytes.replace(frames.settled.unwrap_or(0), settled.unwrap_or(0));
                    frames.settled = settled;
                }
            }
            // SAFETY: the world is stopped, so no stack is entered.
            unsettled_bytes += unsafe { chunks.scan_changes(rescan, &stack.free) };
            settled_bytes = chunks.settled_bytes.get();
        }
        unsettled_bytes + settled_bytes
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
        let Locked { chunks, parked, .. } = &mut *unsafe { self.stack.as_ref() }.locked.lock();
        let place = parked.iter().rposition(|parked| parked.frames == self.frames).expect("it was parked");
        chunks.settled_bytes.replace(parked.swap_remove(place).settled.unwrap_or(0), 0);
    }
}
