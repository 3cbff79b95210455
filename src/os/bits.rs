//! Sixty-four bits that may hold an address beside tags: a header, a packed value, an entry of a log.

#[cfg(target_pointer_width = "32")]
pub use self::in_a_number::Bits;
#[cfg(target_pointer_width = "64")]
pub use self::in_a_pointer::Bits;

/// Addresses fit this many bits, and tags go above them.
pub const ADDRESS_BITS: u32 = 48;

/// What [`Bits`] can do. It is a primitive type, for which there are atomics.
pub trait Tagged: Copy {
    const ZERO: Self;

    /// Bits that hold no address.
    fn from_number(number: u64) -> Self;

    fn from_pointer(pointer: *mut u8) -> Self;

    fn number(self) -> u64;

    /// Other bits, which keep the right to whatever memory these lead to.
    fn map(self, change: impl FnOnce(u64) -> u64) -> Self;

    /// The tags have been taken off.
    fn pointer(self) -> *mut u8;
}

#[cfg(target_pointer_width = "64")]
mod in_a_pointer {
    /// It is a pointer, so that an address keeps its provenance.
    pub type Bits = *mut u8;

    impl super::Tagged for Bits {
        const ZERO: Self = std::ptr::null_mut();

        #[inline(always)]
        fn from_number(number: u64) -> Self {
            std::ptr::without_provenance_mut(number as usize)
        }

        #[inline(always)]
        fn from_pointer(pointer: *mut u8) -> Self {
            pointer
        }

        #[inline(always)]
        fn number(self) -> u64 {
            self.addr() as u64
        }

        #[inline(always)]
        fn map(self, change: impl FnOnce(u64) -> u64) -> Self {
            self.map_addr(|bits| change(bits as u64) as usize)
        }

        #[inline(always)]
        fn pointer(self) -> *mut u8 {
            self
        }
    }
}

#[cfg(target_pointer_width = "32")]
mod in_a_number {
    /// A pointer is too short, so an address has its provenance exposed instead.
    pub type Bits = u64;

    impl super::Tagged for Bits {
        const ZERO: Self = 0;

        #[inline(always)]
        fn from_number(number: u64) -> Self {
            number
        }

        #[inline(always)]
        fn from_pointer(pointer: *mut u8) -> Self {
            pointer.expose_provenance() as u64
        }

        #[inline(always)]
        fn number(self) -> u64 {
            self
        }

        #[inline(always)]
        fn map(self, change: impl FnOnce(u64) -> u64) -> Self {
            change(self)
        }

        #[inline(always)]
        fn pointer(self) -> *mut u8 {
            std::ptr::with_exposed_provenance_mut(self as usize)
        }
    }
}
