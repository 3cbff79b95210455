//! Side tables: one entry for every so many bytes of heap.

use std::marker::PhantomData;
use std::slice;

use crate::os::{Address, PAGE, Span};
use crate::sync::{AtomicU8, AtomicU64, AtomicUsize};

/// # Safety
///
/// All zero bytes are a value, and it can be shared between threads.
pub unsafe trait Entry: Sync {}

// SAFETY: atomic integers.
unsafe impl Entry for AtomicU8 {}
// SAFETY: as above.
unsafe impl Entry for AtomicU64 {}
// SAFETY: as above.
unsafe impl Entry for AtomicUsize {}

/// One `T` for each `COVERS` bytes from `origin`, in the heap's own reservation.
pub struct Table<'heap, T, const COVERS: usize> {
    entries: &'heap [T],
    origin: usize,
}

impl<T, const COVERS: usize> Clone for Table<'_, T, COVERS> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T, const COVERS: usize> Copy for Table<'_, T, COVERS> {}

/// Where a table lies. [`TablePlace::open`] turns it into one.
pub struct TablePlace<T, const COVERS: usize> {
    memory: Span,
    origin: Address,
    entry: PhantomData<T>,
}

impl<T: Entry, const COVERS: usize> TablePlace<T, COVERS> {
    /// The size of a table that covers `heap_bytes`.
    pub const fn size(heap_bytes: usize) -> usize {
        (heap_bytes / COVERS * size_of::<T>()).next_multiple_of(PAGE)
    }

    /// Takes the memory for a table of `covered` from `spare`.
    ///
    /// # Safety
    ///
    /// `spare` is zeroed memory that nothing else uses, and outlives the result.
    pub unsafe fn carve(spare: &mut Span, covered: Span) -> Self {
        let size = Self::size(covered.len());
        let memory = Span::at(spare.take(size).expect("the reservation includes every table"), size);
        Self { memory, origin: covered.start, entry: PhantomData }
    }

    #[inline(always)]
    pub fn open(&self) -> Table<'_, T, COVERS> {
        // SAFETY: by `carve`, the memory is this table's, and zero is a valid entry.
        let entries =
            unsafe { slice::from_raw_parts(self.memory.start.cast(), self.memory.len() / size_of::<T>()) };
        Table { entries, origin: self.origin.get() }
    }

    /// The memory of the entries for `span`, as far as the table reaches.
    pub fn memory_for(&self, span: Span) -> Span {
        let at = |index: usize| (self.memory.start + index * size_of::<T>()).min(self.memory.end);
        Span {
            start: at((span.start - self.origin) / COVERS),
            end: at((span.end - self.origin).div_ceil(COVERS)),
        }
    }

    /// Zeroes the entries for `span`.
    ///
    /// # Safety
    ///
    /// No other thread is using them.
    pub unsafe fn clear(&self, span: Span) {
        let memory = self.memory_for(span);
        // SAFETY: the memory is this table's, and zero is a valid entry.
        unsafe { memory.start.cast::<u8>().write_bytes(0, memory.len()) }
    }
}

impl<'heap, T, const COVERS: usize> Table<'heap, T, COVERS> {
    #[inline(always)]
    pub fn at(&self, position: usize) -> &'heap T {
        &self.entries[position.wrapping_sub(self.origin) / COVERS]
    }
}
