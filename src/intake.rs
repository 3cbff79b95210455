//! Reading an iterator that may never end.
//!
//! The heap stops an endless iterator only if its values fill the heap. Those of size zero never do,
//! and those that own memory elsewhere would exhaust the machine first.

use std::marker::PhantomData;
use std::mem::needs_drop;

use crate::error::OutOfMemory;
use crate::mutator::Mutator;
use crate::trace::{Trace, owned_bytes};

/// Counts what has been read from one iterator against the maximum heap size.
pub(crate) struct Intake<'m, T> {
    m: &'m Mutator,
    bytes: usize,
    /// How many more values come before an end that the size hint promised, and that fits the heap.
    /// What those own is not counted, just as it is not when they are stored one by one.
    promised: usize,
    values: PhantomData<T>,
}

impl<'m, T: Trace> Intake<'m, T> {
    /// Whether storing values of this type in the heap is limit enough.
    pub const HEAP_SUFFICES: bool = size_of::<T>() > 0 && !needs_drop::<T>();

    const BYTES_EACH: usize = if size_of::<T>() == 0 { 1 } else { size_of::<T>() };

    #[inline]
    pub fn new(m: &'m Mutator, values: &impl Iterator<Item = T>) -> Self {
        let fits = |&most: &usize| needs_drop::<T>() && Self::check_count(m, most).is_ok();
        Self { m, bytes: 0, promised: values.size_hint().1.filter(fits).unwrap_or(0), values: PhantomData }
    }

    /// For a collection that keeps every value: fails at once if there are sure to be too many.
    #[inline]
    pub fn of_all(m: &'m Mutator, values: &impl Iterator<Item = T>) -> Result<Self, OutOfMemory> {
        Self::check_count(m, values.size_hint().0)?;
        Ok(Self::new(m, values))
    }

    #[inline]
    fn check_count(m: &Mutator, count: usize) -> Result<(), OutOfMemory> {
        m.check_size(count as u128 * Self::BYTES_EACH as u128)
    }

    /// Counts `value`, and fails if that makes too much.
    #[inline]
    pub fn admit(&mut self, value: &mut T) -> Result<(), OutOfMemory> {
        let owned = if self.promised == 0 { owned_bytes::<T, true>(value) } else { 0 };
        self.promised = self.promised.saturating_sub(1);
        self.bytes = self.bytes.saturating_add(Self::BYTES_EACH + owned);
        self.m.check_size(self.bytes as u128)
    }

    /// Stops counting a value that is not kept after all.
    #[inline]
    pub fn discard(&mut self, mut value: T) {
        self.bytes = self.bytes.saturating_sub(Self::BYTES_EACH + owned_bytes::<T, true>(&mut value));
    }
}
