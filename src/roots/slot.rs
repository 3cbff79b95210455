//! One root's place on a shadow stack.

use std::marker::PhantomData;
use std::ptr::NonNull;

use super::RootStack;
use crate::space::Dynamic;
use crate::trace::Trace;

/// The bytes of payload in each size class of slot. A value that fits none is boxed.
pub(super) const CLASSES: [usize; 4] = [24, 64, 128, 256];

/// The start of a slot. Its payload follows: the value or its box, or in a free slot the next free one.
pub(super) struct Slot {
    pub stack: NonNull<RootStack>,
    /// `None` while the slot is free.
    pub visit: Option<unsafe fn(*mut Slot, &mut Dynamic<'_>)>,
}

impl Slot {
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
    /// The smallest class with room for a `T`, wherever its alignment puts it.
    const FIT: Option<usize> = {
        let bytes = size_of::<T>() + align_of::<T>().saturating_sub(align_of::<Slot>());
        let mut class = 0;
        while class < CLASSES.len() && CLASSES[class] < bytes {
            class += 1;
        }
        if class < CLASSES.len() { Some(class) } else { None }
    };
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
    fn stack(&self) -> NonNull<RootStack> {
        // SAFETY: a stack keeps the chunks of its occupied slots, and this field never changes.
        unsafe { (*self.slot.as_ptr()).stack }
    }

    /// The value, for a thread whose own stack is `current`.
    ///
    /// # Panics
    ///
    /// If the slot belongs to another heap.
    #[inline(always)]
    #[track_caller]
    pub fn value<'gc>(&self, current: &'gc RootStack) -> *mut T::Of<'gc>
    where
        T: Trace,
    {
        #[cold]
        #[inline(never)]
        #[track_caller]
        fn expect_same_heap(stack: &RootStack, current: &RootStack) {
            stack.expect_same_heap(current);
        }

        if self.stack() != NonNull::from(current) {
            // SAFETY: a stack outlives its occupied slots.
            expect_same_heap(unsafe { self.stack().as_ref() }, current);
        }
        self.unchecked_value()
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
        unsafe { RootStack::vacate(self.stack(), self.slot, Self::CLASS, take) }
    }
}
