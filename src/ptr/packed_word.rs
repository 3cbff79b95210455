//! The bits of a [`Packed`](super::Packed). Public only for `packable!` to call.
//!
//! ```text
//! float      | any bits up to those of the negative quiet NaN, 0xFFF8 0000 0000 0000 |
//! immediate  | 13 ones | 0 | variant + 1:5 | value:45                                |
//! pointer    | 13 ones | 1 | variant + 1:5 | address / 8:45                          |
//! ```

use std::ptr::NonNull;

use super::{Gc, Pointee};
use crate::os::{ADDRESS_BITS, Address, Bits, Tagged, WORD};
use crate::trace::Visitor;

const LAST_FLOAT: u64 = 0xFFF8 << 48;
const ALIGNMENT_BITS: u32 = WORD.trailing_zeros();
const PAYLOAD_BITS: u32 = ADDRESS_BITS - ALIGNMENT_BITS;
const PAYLOAD: u64 = (1 << PAYLOAD_BITS) - 1;
const MAX_VARIANTS: usize = 31;
const FIRST_POINTER: u64 = LAST_FLOAT | (MAX_VARIANTS as u64 + 1) << PAYLOAD_BITS;

#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Word(Bits);

#[derive(Clone, Copy)]
pub enum Kind {
    Float,
    Immediate,
    Pointer,
}

/// What a variant can hold.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not fit in a packed word",
    note = "a variant can hold an `f64`, a `Gc`, or a `bool`, `char`, `f32` or integer of up to 32 bits",
    note = "put anything larger behind a `Gc`"
)]
pub trait Payload: Copy {
    const KIND: Kind;

    /// All the bits of a float, or the payload bits of anything else.
    fn into_bits(self) -> Bits;

    /// # Safety
    ///
    /// `bits` came from `into_bits`, and has been kept up to date.
    unsafe fn from_bits(bits: Bits) -> Self;
}

impl Word {
    #[inline(always)]
    pub fn encode<const VARIANT: usize, P: Payload>(payload: P) -> Self {
        Self(payload.into_bits().map(|bits| match P::KIND {
            // Only NaNs are larger, so no float can pass for anything else.
            Kind::Float if bits > LAST_FLOAT => plain_nan(),
            Kind::Float => bits,
            _ => bits | const { tag(VARIANT, P::KIND) },
        }))
    }

    /// # Safety
    ///
    /// If the word is of this variant, or is a float and `P` is one, it was encoded from a `P`.
    #[inline(always)]
    pub unsafe fn decode<const VARIANT: usize, P: Payload>(self, floats_only: bool) -> Option<P> {
        let bits = match P::KIND {
            Kind::Float => (self.0.number() <= LAST_FLOAT).then_some(self.0)?,
            _ if floats_only => return None,
            _ => {
                let is_same =
                    self.0.number() >> PAYLOAD_BITS == const { tag(VARIANT, P::KIND) >> PAYLOAD_BITS };
                is_same.then(|| self.0.map(|bits| bits & PAYLOAD))?
            }
        };
        // SAFETY: the caller's promise.
        Some(unsafe { P::from_bits(bits) })
    }

    /// # Safety
    ///
    /// It is never called. The macro comes here because a path to `core` could be shadowed.
    #[inline(always)]
    pub unsafe fn unreachable() -> ! {
        // SAFETY: the caller's promise.
        unsafe { std::hint::unreachable_unchecked() }
    }

    pub const fn kind<P: Payload>() -> Kind {
        P::KIND
    }

    /// How many of the identifiers `names` sort before `name`.
    pub const fn rank(mut names: &[&str], name: &str) -> isize {
        let mut rank = 0;
        while let [other, rest @ ..] = names {
            rank += precedes(spelling(other), spelling(name)) as isize;
            names = rest;
        }
        rank
    }

    /// Panics unless variants of these kinds can be told apart.
    pub const fn check(mut kinds: &[Kind]) {
        let mut has_float = false;
        while let [rest @ .., kind] = kinds {
            tag(rest.len(), *kind);
            if matches!(kind, Kind::Float) {
                assert!(!has_float, "only one variant can hold an `f64`");
                has_float = true;
            }
            kinds = rest;
        }
    }

    #[inline(always)]
    pub(super) fn trace(&mut self, visitor: &mut impl Visitor) {
        let bits = self.0.number();
        if bits >= FIRST_POINTER {
            // SAFETY: only a `Gc` is encoded in this range.
            let mut address = unsafe { expand(self.0.map(|_| bits & PAYLOAD)) };
            visitor.edge(&mut address, None);
            self.0 = compress(address).map(|payload| payload | bits & !PAYLOAD);
        }
    }
}

/// Being cold, it makes the test a branch, which keeps it out of a chain of arithmetic.
#[cold]
#[inline]
fn plain_nan() -> u64 {
    LAST_FLOAT
}

/// `r#Name` and `Name` are one identifier.
const fn spelling(identifier: &str) -> &[u8] {
    match identifier.as_bytes() {
        [b'r', b'#', bare @ ..] | bare => bare,
    }
}

/// `a < b`, which is not yet `const`.
const fn precedes(mut a: &[u8], mut b: &[u8]) -> bool {
    while let ([first, a_rest @ ..], [second, b_rest @ ..]) = (a, b) {
        if *first != *second {
            return *first < *second;
        }
        (a, b) = (a_rest, b_rest);
    }
    !b.is_empty()
}

const fn tag(variant: usize, kind: Kind) -> u64 {
    assert!(variant < MAX_VARIANTS, "a packable enum has at most 31 variants");
    (if matches!(kind, Kind::Pointer) { FIRST_POINTER } else { LAST_FLOAT })
        | (variant as u64 + 1) << PAYLOAD_BITS
}

/// Objects are aligned to a word, and a heap refuses a mapping above `ADDRESS_BITS`.
#[inline(always)]
fn compress(address: Address) -> Bits {
    debug_assert!(address.get().is_multiple_of(WORD) && address.bits().number() >> ADDRESS_BITS == 0);
    address.bits().map(|bits| bits >> ALIGNMENT_BITS)
}

/// # Safety
///
/// `payload` came from [`compress`].
#[inline(always)]
unsafe fn expand(payload: Bits) -> Address {
    // SAFETY: this gives the address back, and that is not null.
    Address::new(unsafe { NonNull::new_unchecked(payload.map(|bits| bits << ALIGNMENT_BITS).pointer()) })
}

impl<T: ?Sized + Pointee> Payload for Gc<'_, T> {
    const KIND: Kind = {
        assert!(!T::HAS_VTABLE, "a `Gc<dyn Trait>` fills its word: put it behind another `Gc` to pack it");
        Kind::Pointer
    };

    #[inline(always)]
    fn into_bits(self) -> Bits {
        compress(Gc::word(self))
    }

    #[inline(always)]
    unsafe fn from_bits(bits: Bits) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Gc::from_word(expand(bits)) }
    }
}

macro_rules! plain_payloads {
    ($($kind:ident $type:ty: |$value:pat_param| $into:expr, |$bits:pat_param| $from:expr;)*) => {$(
        impl Payload for $type {
            const KIND: Kind = Kind::$kind;

            #[inline(always)]
            fn into_bits(self) -> Bits {
                let $value = self;
                Bits::from_number($into.into())
            }

            #[inline(always)]
            unsafe fn from_bits(bits: Bits) -> Self {
                let $bits = bits.number();
                $from
            }
        }
    )*};
}

plain_payloads! {
    Float f64: |value| value.to_bits(), |bits| f64::from_bits(bits);
    Immediate f32: |value| value.to_bits(), |bits| f32::from_bits(bits as u32);
    Immediate (): |()| 0_u8, |_| ();
    Immediate bool: |value| value, |bits| bits != 0;
    Immediate char: |value| value, |bits| char::from_u32(bits as u32).unwrap_or_default();
    Immediate u8: |value| value, |bits| bits as u8;
    Immediate u16: |value| value, |bits| bits as u16;
    Immediate u32: |value| value, |bits| bits as u32;
    Immediate i8: |value| value as u8, |bits| bits as i8;
    Immediate i16: |value| value as u16, |bits| bits as i16;
    Immediate i32: |value| value as u32, |bits| bits as i32;
}
