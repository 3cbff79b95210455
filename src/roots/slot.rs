//! One root's place on a shadow stack.

use std::alloc::Layout;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::Relaxed;

use super::RootStack;
use crate::space::Dynamic;
use crate::sync::checked::Cell;
use crate::trace::Trace;

/// The bytes of payload in each size class of slot. A value that fits none is boxed.
pub(super) const CLASSES: [usize; 4] = [24, 64, 128, 256];

/// The smallest class with room for `value`, wherever its alignment puts it.
const fn class_for(value: Layout) -> Option<usize> {
    let bytes = value.size() + value.align().saturating_sub(align_of::<Slot>());
    let mut class = 0;
    while class < CLASSES.len() && CLASSES[class] < bytes {
        class += 1;
    }
    if class < CLASSES.len() { Some(class) } else { None }
}

/// The bytes that rooting `value` takes: its slot, and its box if it needs one.
pub(crate) fn root_size(value: Layout) -> usize {
    size_of::<Slot>() + class_for(value).map_or(CLASSES[0] + value.size(), |class| CLASSES[class])
}

/// The start of a slot. Its payload follows: the value or its box, or in a free slot the next free one.
pub(super) struct Slot {
    owner: Owner,
    /// `None` while the slot is free.
    pub visit: Option<unsafe fn(*mut Slot, &mut Dynamic<'_>)>,
}

/// A slot's stack, with the lowest bit set while its root is settled. Changing a root and dropping it both
/// compare this with their thread's stack anyway, so they find the settled ones at no cost.
///
/// The bit changes under the stack's lock. It is atomic because the stack is read from outside the heap too.
pub(super) struct Owner(AtomicPtr<RootStack>);

const SETTLED: usize = 1;

impl Owner {
    /// Whether the slot is of `stack`, and is not settled.
    #[inline(always)]
    pub fn is_awake_on(&self, stack: *const RootStack) -> bool {
        self.0.load(Relaxed).cast_const() == stack
    }

    #[inline(always)]
    pub fn stack(&self) -> *const RootStack {
        self.0.load(Relaxed).map_addr(|address| address & !SETTLED)
    }

    #[inline(always)]
    pub fn is_settled(&self) -> bool {
        self.0.load(Relaxed).addr() & SETTLED != 0
    }

    pub fn set_settled(&self, is_settled: bool) {
        let stack = self.stack().cast_mut();
        self.0.store(stack.map_addr(|address| address | usize::from(is_settled)), Relaxed);
    }
}

/// Linked through the slots' payloads.
pub(super) struct FreeList(pub Cell<*mut Slot>);

pub(super) type FreeLists = [FreeList; CLASSES.len()];

impl FreeList {
    pub fn clear(&self) {
        self.0.set(std::ptr::null_mut());
    }

    /// # Safety
    ///
    /// The caller has the list's stack to itself.
    #[inline(always)]
    pub unsafe fn pop(&self) -> Option<NonNull<Slot>> {
        let slot = NonNull::new(self.0.get())?;
        // SAFETY: a free slot holds the next.
        self.0.set(unsafe { *Slot::payload(slot.as_ptr()) });
        Some(slot)
    }

    /// # Safety
    ///
    /// As for [`Self::pop`]; `slot` is of that stack, holds no value, and is not settled.
    #[inline(always)]
    pub unsafe fn push(&self, slot: *mut Slot) {
        // SAFETY: the caller's promise.
        unsafe {
            (*slot).visit = None;
            *Slot::payload(slot) = self.0.replace(slot);
        }
    }
}

impl Slot {
    pub fn free(stack: &RootStack) -> Self {
        Self { owner: Owner(AtomicPtr::new(std::ptr::from_ref(stack).cast_mut())), visit: None }
    }

    /// # Safety
    ///
    /// The slot's chunk is not freed while the result is in use.
    #[inline(always)]
    pub unsafe fn owner<'a>(slot: *mut Self) -> &'a Owner {
        // SAFETY: the caller's promise.
        unsafe { &(*slot).owner }
    }

    /// # Safety
    ///
    /// The caller has the slot and its value to itself.
    #[inline]
    pub unsafe fn visit(slot: *mut Self, visitor: &mut Dynamic<'_>) {
        // SAFETY: the caller's promise.
        unsafe { (*slot).visit.inspect(|visit| visit(slot, visitor)) };
    }

    /// The first place in the payload that is aligned for a `T`.
    #[inline(always)]
    pub fn payload<T>(slot: *mut Self) -> *mut T {
        let start = slot.wrapping_add(1).cast::<T>();
        if align_of::<T>() <= align_of::<Self>() {
            start
        } else {
            start.map_addr(|address| address.next_multiple_of(align_of::<T>()))
        }
    }
}

/// A slot that holds a `T`, with `'static` standing in for the heap lifetimes. Its owner calls
/// [`Self::take`].
pub(crate) struct Rooted<T> {
    slot: NonNull<Slot>,
    value: PhantomData<*mut T>,
}

impl<T> Rooted<T> {
    const FIT: Option<usize> = class_for(Layout::new::<T>());
    const INLINE: bool = Self::FIT.is_some();
    pub(super) const CLASS: usize = if let Some(class) = Self::FIT { class } else { 0 };

    /// # Safety
    ///
    /// `slot` was just taken off the free list of [`Self::CLASS`], and its stack is not being scanned. `V` is `T` but for
    /// its heap lifetimes.
    #[inline(always)]
    pub(super) unsafe fn fill<V>(slot: NonNull<Slot>, value: V) -> Self
    where
        T: Trace,
    {
        let raw = slot.as_ptr();
        // SAFETY: the slot is ours, and the value fits or is boxed. `V` is laid out like `T`.
        unsafe {
            if Self::INLINE {
                Slot::payload::<V>(raw).write(value);
            } else {
                Slot::payload::<*mut V>(raw).write(Box::into_raw(Box::new(value)));
            }
            (*raw).visit = Some(|slot, visitor| visitor.visit_root(&mut *Self::value_in(slot)));
        }
        Self { slot, value: PhantomData }
    }

    #[inline(always)]
    unsafe fn value_in(slot: *mut Slot) -> *mut T {
        // SAFETY: `fill` left the value or its box there.
        unsafe { if Self::INLINE { Slot::payload(slot) } else { *Slot::payload(slot) } }
    }

    #[inline(always)]
    fn owner(&self) -> &Owner {
        // SAFETY: a stack keeps the chunks of its occupied slots.
        unsafe { Slot::owner(self.slot.as_ptr()) }
    }

    /// The value, to read, for a thread whose own stack is `current`.
    ///
    /// # Panics
    ///
    /// If the slot belongs to another heap.
    #[inline(always)]
    #[track_caller]
    pub fn value<'gc>(&self, current: &'gc RootStack) -> *const T::Of<'gc>
    where
        T: Trace,
    {
        if self.owner().stack() != current {
            expect_same_heap(self.slot, current);
        }
        self.unchecked_value()
    }

    /// The same, to change.
    #[inline(always)]
    #[track_caller]
    pub fn value_mut<'gc>(&mut self, current: &'gc RootStack) -> *mut T::Of<'gc>
    where
        T: Trace,
    {
        #[cold]
        #[inline(never)]
        #[track_caller]
        fn check_and_wake(slot: NonNull<Slot>, current: &RootStack) {
            expect_same_heap(slot, current);
            // SAFETY: the slot is occupied.
            unsafe { RootStack::wake(slot) }
        }

        if !self.owner().is_awake_on(current) {
            check_and_wake(self.slot, current);
        }
        self.unchecked_value()
    }

    /// The value is about to be changed, by a caller that has checked the heap.
    #[inline(always)]
    pub(super) fn wake(&mut self) {
        if self.owner().is_settled() {
            // SAFETY: the slot is occupied.
            unsafe { RootStack::wake(self.slot) }
        }
    }

    /// Like [`Self::value`], for a caller that has checked the heap.
    #[inline(always)]
    pub(super) fn unchecked_value<'gc>(&self) -> *mut T::Of<'gc>
    where
        T: Trace,
    {
        // SAFETY: the slot is occupied.
        unsafe { Self::value_in(self.slot.as_ptr()).cast() }
    }

    /// Frees the slot.
    ///
    /// # Safety
    ///
    /// `self` is not used again. Unless the stack is a shared one, this is its thread. `V` is `T`
    /// but for its heap lifetimes, and its pointers are used only if no collection can run during those.
    #[inline(always)]
    pub unsafe fn take<V>(&mut self) -> V {
        // SAFETY: the slot is occupied, and `vacate` runs this while the collector is kept out.
        let take = |slot: NonNull<Slot>| unsafe {
            let value = Self::value_in(slot.as_ptr()).cast::<V>();
            if Self::INLINE { value.read() } else { *Box::from_raw(value) }
        };
        // SAFETY: the caller's promise.
        unsafe { RootStack::vacate(self.slot, Self::CLASS, take) }
    }
}

/// `slot` is occupied.
#[cold]
#[inline(never)]
#[track_caller]
fn expect_same_heap(slot: NonNull<Slot>, current: &RootStack) {
    // SAFETY: a stack outlives its occupied slots, and keeps their chunks.
    unsafe { &*Slot::owner(slot.as_ptr()).stack() }.expect_same_heap(current);
}
