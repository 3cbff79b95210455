//! Borrowing a collection.

use std::cell::{BorrowError, BorrowMutError, Ref, RefCell, RefMut};
use std::fmt;
use std::mem::needs_drop;
use std::ops::{Deref, DerefMut, Index, IndexMut, Range};
use std::slice::SliceIndex;

use super::buffer::Buffer;
use crate::mutator::Mutator;
use crate::trace::{Trace, Visitor, owned_bytes};

/// A borrow flag for contents that pass the barrier by themselves, as a [`Buffer`] does.
pub(crate) struct Guarded<T>(RefCell<T>);

impl<T> Guarded<T> {
    #[inline(always)]
    pub const fn new(contents: T) -> Self {
        Self(RefCell::new(contents))
    }

    #[inline(always)]
    #[track_caller]
    pub fn read(&self) -> Ref<'_, T> {
        match self.0.try_borrow() {
            Ok(contents) => contents,
            Err(_) => conflict("cannot read a collection while it is being changed or is mutably borrowed"),
        }
    }

    #[inline(always)]
    #[track_caller]
    pub fn write(&self) -> RefMut<'_, T> {
        match self.0.try_borrow_mut() {
            Ok(contents) => contents,
            Err(_) => conflict("cannot change a collection while a guard, iterator or callback borrows it"),
        }
    }

    /// Like [`Self::write`], but it only checks the flag, which saves two stores.
    ///
    /// # Safety
    ///
    /// No user code runs while the result is in use. That rules out dropping an element, panicking,
    /// which calls the hook, and allocating, which can fail and so leads to both.
    #[inline(always)]
    #[track_caller]
    #[expect(clippy::mut_from_ref, reason = "the flag shows that there is no other reference")]
    pub unsafe fn write_briefly(&self) -> &mut T {
        drop(self.write());
        // SAFETY: nothing borrows the contents, and nothing can start to.
        unsafe { &mut *self.0.as_ptr() }
    }

    /// A clone of the part that `pick` finds. For a trivial `clone`, the flag is only checked.
    ///
    /// # Safety
    ///
    /// `pick` runs no user code.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn clone_part<P: Clone>(&self, pick: impl FnOnce(&T) -> Option<&P>) -> Option<P> {
        drop(self.read());
        // SAFETY: nothing borrows the contents mutably, and nothing can start to.
        pick(unsafe { &*self.0.as_ptr() }).map(|part| self.clone_while_reading(part))
    }

    /// As an argument, `part` is known not to overlap the flag, so the stores to that can cancel out.
    #[inline]
    fn clone_while_reading<P: Clone>(&self, part: &P) -> P {
        let _reading = self.0.borrow();
        part.clone()
    }

    /// The contents, without touching the flag, which several threads must not do at once.
    ///
    /// # Safety
    ///
    /// Nothing changes them while the result is in use.
    #[inline(always)]
    pub unsafe fn peek(&self) -> &T {
        // SAFETY: the caller's promise.
        unsafe { &*self.0.as_ptr() }
    }

    pub fn try_read(&self) -> Result<Ref<'_, T>, BorrowError> {
        self.0.try_borrow()
    }

    pub fn try_write(&self) -> Result<RefMut<'_, T>, BorrowMutError> {
        self.0.try_borrow_mut()
    }

    /// Prints the contents with `print`, unless they are being changed.
    pub fn debug(
        &self,
        f: &mut fmt::Formatter<'_>,
        print: impl FnOnce(&T, &mut fmt::Formatter<'_>) -> fmt::Result,
    ) -> fmt::Result {
        match self.try_read() {
            Ok(contents) => print(&contents, f),
            Err(_) => f.write_str("<borrowed>"),
        }
    }
}

#[cold]
#[inline(never)]
#[track_caller]
fn conflict(message: &str) -> ! {
    panic!("{message}")
}

// SAFETY: the contents pass the barrier. At a safepoint the flag can be set only by a forgotten guard.
unsafe impl<T: Trace> Trace for Guarded<T> {
    type Of<'a> = Guarded<T::Of<'a>>;

    #[inline(always)]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        self.0.get_mut().trace(visitor);
    }
}

/// A mutable borrow of the elements of a [`GcVec`](super::GcVec). It dereferences to a slice.
///
/// Indexing and the methods here pass the write barrier for just the elements they reach. Any other
/// mutable slice method, such as `sort`, passes it for all of them, once.
pub struct SliceMut<'a, 'gc, T: Trace> {
    buffer: RefMut<'a, Buffer<'gc, T>>,
    /// The buffer's, kept here so that a loop need not load them again after each store.
    elements: *mut [T],
    m: &'a Mutator,
    /// The elements that were lent last, and what they then owned off-heap.
    lent: Range<usize>,
    owned: usize,
}

impl<'a, 'gc, T: Trace> SliceMut<'a, 'gc, T> {
    #[inline(always)]
    pub(super) fn new(m: &'a Mutator, buffer: RefMut<'a, Buffer<'gc, T>>) -> Self {
        Self { elements: buffer.raw_elements(), buffer, m, lent: 0..0, owned: 0 }
    }

    /// The element at `index`, if there is one.
    #[inline]
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        (index < self.len()).then(|| &mut self[index])
    }

    /// The first element, if there is one.
    #[inline]
    pub fn first_mut(&mut self) -> Option<&mut T> {
        self.get_mut(0)
    }

    /// The last element, if there is one.
    #[inline]
    pub fn last_mut(&mut self) -> Option<&mut T> {
        self.get_mut(self.len().wrapping_sub(1))
    }

    /// Exchanges two elements.
    ///
    /// # Panics
    ///
    /// If an index is out of bounds.
    #[inline]
    #[track_caller]
    pub fn swap(&mut self, a: usize, b: usize) {
        self.settle();
        // SAFETY: both pass the barrier below, and nothing can panic in between.
        unsafe { (*self.elements).swap(a, b) }
        self.m.barrier_for_any::<T>(self.buffer.position(a));
        self.m.barrier_for_any::<T>(self.buffer.position(b));
    }

    /// All the elements.
    ///
    /// # Safety
    ///
    /// The caller changes only those in `range`.
    #[inline(always)]
    unsafe fn lend(&mut self, range: Range<usize>) -> &mut [T] {
        if (T::NEEDS_TRACE || needs_drop::<T>())
            && (range.start < self.lent.start || range.end > self.lent.end)
        {
            self.settle();
            self.owned = shallow_bytes(self.buffer.lend(self.m, range.clone()));
            self.lent = range;
        }
        // SAFETY: `range` has passed the barrier, and no collection can run while `m` is borrowed.
        unsafe { &mut *self.elements }
    }

    /// Charges for the change in what the lent elements own off-heap.
    #[inline(always)]
    fn settle(&mut self) {
        if needs_drop::<T>() {
            let lent = std::mem::take(&mut self.lent);
            // SAFETY: measuring changes nothing.
            let owned = shallow_bytes(unsafe { &mut self.buffer.without_barrier()[lent] });
            self.m.recharge(self.buffer.position(0), std::mem::take(&mut self.owned), owned);
        }
    }
}

#[inline(always)]
fn shallow_bytes<T: Trace>(elements: &mut [T]) -> usize {
    if needs_drop::<T>() { elements.iter_mut().map(owned_bytes::<T, false>).sum() } else { 0 }
}

impl<T: Trace> Drop for SliceMut<'_, '_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        self.settle();
    }
}

impl<T: Trace> Deref for SliceMut<'_, '_, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        // SAFETY: the buffer is borrowed, and keeps its length and place meanwhile.
        unsafe { &*self.elements }
    }
}

impl<T: Trace> DerefMut for SliceMut<'_, '_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: the range is everything.
        unsafe { self.lend(0..self.len()) }
    }
}

impl<T: Trace, I: SliceIndex<[T]>> Index<I> for SliceMut<'_, '_, T> {
    type Output = I::Output;

    #[inline(always)]
    fn index(&self, index: I) -> &I::Output {
        &(**self)[index]
    }
}

impl<T: Trace, I: SliceIndex<[T]> + Clone> IndexMut<I> for SliceMut<'_, '_, T> {
    #[inline(always)]
    fn index_mut(&mut self, index: I) -> &mut I::Output {
        let (part, size) = (&self[index.clone()], size_of::<T>().max(1));
        let start = (std::ptr::from_ref(part).addr() - self.elements.addr()) / size;
        let end = start + size_of_val(part) / size;
        // SAFETY: `SliceIndex` is sealed, so the same index picks the same elements again.
        unsafe { &mut self.lend(start..end)[index] }
    }
}

impl<T: Trace + fmt::Debug> fmt::Debug for SliceMut<'_, '_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.buffer.fmt(f)
    }
}
