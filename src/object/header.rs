//! The word before every object.
//!
//! ```text
//! plain      | descriptor address           | age:4 | 0 | 0 |
//! hashed     | hash:42 | descriptor name:16 | age:4 | 1 | 0 |
//! forwarded  | address of the copy                      | 1 |
//! ```

use std::ptr::NonNull;

use super::{Descriptor, Object, registry};
use crate::os::{Address, Bits, Tagged};
use crate::sync::AtomicBits;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};

pub const MAX_AGE: u8 = 15;

const FORWARDED: u64 = 1;
const HASHED: u64 = 2;
const AGE_SHIFT: u32 = 2;
const FLAG_BITS: u32 = 6;
const FLAGS: u64 = (1 << FLAG_BITS) - 1;
const HASH_SHIFT: u32 = FLAG_BITS + u16::BITS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Header(Bits);

impl Header {
    /// Marks memory that was allocated but does not hold an object.
    pub const ABSENT: Self = Self(Bits::ZERO);

    /// # Safety
    ///
    /// `descriptor` is static, and aligned so as to leave the flag bits free.
    #[inline(always)]
    pub unsafe fn new(descriptor: *const Descriptor) -> Self {
        Self(Bits::from_pointer(descriptor.cast_mut().cast()))
    }

    #[inline(always)]
    pub fn forwarded(self) -> Option<Address> {
        let copy = self.0.pointer().wrapping_sub(FORWARDED as usize);
        // SAFETY: with this bit set, the rest is the address of an object.
        (self.0.number() & FORWARDED != 0).then(|| Address::new(unsafe { NonNull::new_unchecked(copy) }))
    }

    #[inline(always)]
    pub fn age(self) -> u8 {
        (self.0.number() >> AGE_SHIFT) as u8 & MAX_AGE
    }

    #[inline(always)]
    pub fn older_if(self, ages: bool) -> Self {
        Self(self.0.map(|bits| bits + (u64::from(ages & (self.age() < MAX_AGE)) << AGE_SHIFT)))
    }

    /// The descriptor, with the right to read what follows it.
    #[inline(always)]
    pub fn descriptor_pointer(self) -> *const Descriptor {
        debug_assert!(self.forwarded().is_none());
        if self.0.number() & HASHED == 0 {
            self.0.map(|bits| bits & !FLAGS).pointer().cast()
        } else {
            registry::lookup((self.0.number() >> FLAG_BITS) as u16).cast()
        }
    }

    #[inline(always)]
    pub fn descriptor(self) -> &'static Descriptor {
        // SAFETY: every header that is not forwarded comes from `new`.
        unsafe { &*self.descriptor_pointer() }
    }

    /// Whether this can be the header of an object between collections. Poison cannot.
    pub fn is_plausible(self) -> bool {
        self.forwarded().is_none() && (1..1 << 52).contains(&(self.descriptor_pointer().addr() as u64))
    }

    #[inline(always)]
    fn hash(self) -> Option<u64> {
        (self.0.number() & HASHED != 0).then_some(self.0.number() >> HASH_SHIFT)
    }
}

impl Object {
    #[inline(always)]
    fn header_word<'a>(self) -> &'a AtomicBits {
        // SAFETY: an object starts with its header, which threads share only through this view.
        unsafe { AtomicBits::from_ptr(self.address().cast()) }
    }

    #[inline(always)]
    pub fn header(self) -> Header {
        Header(self.header_word().load(Relaxed))
    }

    /// Ages an object that stays where it is. Only the worker that decided so calls this.
    pub fn grow_older_if(self, ages: bool) {
        self.header_word().store(self.header().older_if(ages).0, Relaxed);
    }

    /// Leaves the address of the copy in place of `seen`. If `contended` and another worker was
    /// first, returns its copy. Relaxed is enough: the loser stores that address without reading it.
    #[inline(always)]
    pub fn forward(self, seen: Header, copy: Address, contended: bool) -> Option<Address> {
        let word = Bits::from_pointer(copy.cast::<u8>().wrapping_add(FORWARDED as usize));
        if !contended {
            self.header_word().store(word, Relaxed);
            return None;
        }
        let lost = self.header_word().compare_exchange(seen.0, word, Relaxed, Relaxed).err();
        lost.and_then(|winner| Header(winner).forwarded())
    }

    /// Forty-two bits that stay with the object, drawn from `fresh` on the first call.
    #[inline]
    pub fn identity(self, fresh: impl FnOnce() -> u64) -> u64 {
        // Acquire and release: whoever reads the descriptor's name must find it in the registry.
        let seen = Header(self.header_word().load(Acquire));
        seen.hash().unwrap_or_else(|| {
            let name = u64::from(registry::intern(seen.descriptor_pointer().cast()));
            let bits = fresh() << HASH_SHIFT | name << FLAG_BITS | seen.0.number() & FLAGS | HASHED;
            let hashed = Bits::from_number(bits);
            let stored = self.header_word().compare_exchange(seen.0, hashed, AcqRel, Acquire).err();
            Header(stored.unwrap_or(hashed)).hash().expect("mutators only ever add a hash")
        })
    }

    /// The identity of an object that no other thread uses, if it has one yet.
    #[inline]
    pub fn known_identity(self) -> Option<u64> {
        self.header().hash()
    }

    /// The descriptor, read while other threads may be hashing the object.
    #[inline]
    pub fn descriptor_outside_pause(self) -> &'static Descriptor {
        // Acquire: pairs with `identity`.
        Header(self.header_word().load(Acquire)).descriptor()
    }
}
