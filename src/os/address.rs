//! Addresses that keep their provenance, and ranges of them.

use std::ops::{Add, Sub};
use std::ptr::{self, NonNull};

use super::HUGE_PAGE;

/// The size and alignment of everything in the heap.
pub const WORD: usize = 8;

/// A place in one of a heap's mappings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(transparent)]
pub struct Address(NonNull<u8>);

// SAFETY: an address is only a position; every access through one is `unsafe` in its own right.
unsafe impl Send for Address {}
// SAFETY: as above.
unsafe impl Sync for Address {}

impl Address {
    /// The position of a range that holds nothing. No heap starts lower, and rounding it never gives zero.
    pub const NOWHERE: Self = Self(NonNull::new(ptr::without_provenance_mut(HUGE_PAGE)).unwrap());

    #[inline(always)]
    pub const fn new(pointer: NonNull<u8>) -> Self {
        Self(pointer)
    }

    #[inline(always)]
    pub const fn cast<T>(self) -> *mut T {
        self.0.as_ptr().cast()
    }

    #[inline(always)]
    pub fn get(self) -> usize {
        self.0.addr().get()
    }

    /// Another position in the same mapping.
    #[inline(always)]
    pub fn with(self, position: usize) -> Self {
        debug_assert_ne!(position, 0);
        // SAFETY: this module is private, and the crate only moves addresses within their
        // mapping, or tags their high bits. Neither gives zero.
        Self(unsafe { NonNull::new_unchecked(self.0.as_ptr().with_addr(position)) })
    }

    /// `alignment` is a power of two.
    #[inline(always)]
    pub fn align_up(self, alignment: usize) -> Self {
        (self + (alignment - 1)).align_down(alignment)
    }

    /// `alignment` is a power of two.
    #[inline(always)]
    pub fn align_down(self, alignment: usize) -> Self {
        self.with(self.get() & !(alignment - 1))
    }
}

impl Add<usize> for Address {
    type Output = Self;

    #[inline(always)]
    fn add(self, bytes: usize) -> Self {
        self.with(self.get() + bytes)
    }
}

impl Sub for Address {
    type Output = usize;

    #[inline(always)]
    fn sub(self, earlier: Self) -> usize {
        self.get() - earlier.get()
    }
}

/// The addresses from `start` up to, but not including, `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: Address,
    pub end: Address,
}

impl Default for Span {
    fn default() -> Self {
        Self::EMPTY
    }
}

impl Span {
    pub const EMPTY: Self = Self { start: Address::NOWHERE, end: Address::NOWHERE };

    #[inline(always)]
    pub fn at(start: Address, bytes: usize) -> Self {
        Self { start, end: start + bytes }
    }

    #[inline(always)]
    pub fn len(self) -> usize {
        self.end - self.start
    }

    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.start >= self.end
    }

    #[inline(always)]
    pub fn contains(self, position: usize) -> bool {
        position.wrapping_sub(self.start.get()) < self.len()
    }

    /// Takes up to `bytes` off the front.
    #[inline]
    pub fn take_up_to(&mut self, bytes: usize) -> Self {
        let taken = Self::at(self.start, bytes.min(self.len()));
        self.start = taken.end;
        taken
    }

    /// Bump allocation: takes `bytes` off the front, if there are that many.
    #[inline(always)]
    pub fn take(&mut self, bytes: usize) -> Option<Address> {
        let start = self.start;
        (start.get() + bytes <= self.end.get()).then(|| {
            self.start = start + bytes;
            start
        })
    }
}
