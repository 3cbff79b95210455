//! How a [`Gc`](super::Gc) keeps its object's address and, for a trait object, its vtable.
//!
//! Every pointer can be written as 64 [`Bits`]. That is how atomics and weak pointers keep one, and on a
//! 64-bit target how a `Gc` does.
//!
//! ```text
//! | name of the vtable, or zero:16 | address of the object:48 |
//! ```

use std::ptr::{self, NonNull};

#[cfg(target_pointer_width = "32")]
pub(crate) use self::as_a_pointer::{Stored, trace_bits};
#[cfg(target_pointer_width = "64")]
pub(crate) use self::as_bits::{Stored, trace_bits};
use super::Pointee;
use crate::object::registry;
use crate::os::{ADDRESS_BITS, Address, Bits, Tagged};

pub(super) const ADDRESS_MASK: u64 = (1 << ADDRESS_BITS) - 1;

#[inline(always)]
fn join<T: ?Sized + Pointee>(object: Address, vtable: *const ()) -> Bits {
    let name = if T::HAS_VTABLE { registry::intern(vtable) } else { 0 };
    object.bits().map(|bits| bits | u64::from(name) << ADDRESS_BITS)
}

/// # Safety
///
/// `bits` came from [`join`], and has been kept up to date.
#[inline(always)]
unsafe fn object_in<T: ?Sized + Pointee>(bits: Bits) -> Address {
    // SAFETY: without the name, it is an address again.
    Address::new(unsafe { NonNull::new_unchecked(bits.map(|bits| bits & T::ADDRESS_MASK).pointer()) })
}

#[inline(always)]
fn vtable_in<T: ?Sized + Pointee>(bits: Bits) -> *const () {
    if T::HAS_VTABLE { registry::lookup((bits.number() >> ADDRESS_BITS) as u16) } else { ptr::null() }
}

#[cfg(target_pointer_width = "64")]
mod as_bits {
    use std::marker::PhantomData;
    use std::ptr::{self, NonNull};

    use super::{Pointee, join, object_in, vtable_in};
    use crate::os::{Address, Bits};
    use crate::trace::{Trace, Visitor};

    /// The address is tagged, if `T` has a vtable.
    #[repr(transparent)]
    pub struct Stored<T: ?Sized>(Address, PhantomData<fn() -> *const T>);

    impl<T: ?Sized + Pointee> Stored<T> {
        /// # Safety
        ///
        /// `vtable` is one of `T`, or is null if that has none.
        #[inline(always)]
        pub unsafe fn new(object: Address, vtable: *const ()) -> Self {
            // SAFETY: it comes from `join`.
            unsafe { Self::from_bits(join::<T>(object, vtable)) }
        }

        /// # Safety
        ///
        /// `bits` came from [`Self::bits`], and has been kept up to date.
        #[inline(always)]
        pub unsafe fn from_bits(bits: Bits) -> Self {
            // SAFETY: they hold an address.
            Self(Address::new(unsafe { NonNull::new_unchecked(bits) }), PhantomData)
        }

        #[inline(always)]
        pub fn bits(&self) -> Bits {
            self.0.bits()
        }

        #[inline(always)]
        pub fn object(&self) -> Address {
            // SAFETY: the promise made to the constructors.
            if T::HAS_VTABLE { unsafe { object_in::<T>(self.bits()) } } else { self.0 }
        }

        #[inline(always)]
        pub fn vtable(&self) -> *const () {
            vtable_in::<T>(self.bits())
        }

        #[inline(always)]
        pub fn trace(&mut self, visitor: &mut impl Visitor) {
            if !T::HAS_VTABLE {
                return visitor.edge(&mut self.0, T::SHAPE);
            }
            let mut object = self.object();
            visitor.edge(&mut object, T::SHAPE);
            self.0 = object.with(object.get() | self.0.get() & !T::ADDRESS_MASK as usize);
        }
    }

    /// # Safety
    ///
    /// `P` is a `Gc` or an `Option` of one, and `bits` are its bits, or zero for `None`.
    #[inline(always)]
    pub unsafe fn trace_bits<P: Trace>(bits: &mut Bits, visitor: &mut impl Visitor) {
        // SAFETY: that is how a `P` is laid out. Going by its type tells the visitor the object's shape.
        visitor.visit(unsafe { &mut *ptr::from_mut(bits).cast::<P>() });
    }
}

/// An address leaves no bits for a name, so a pointer to an unsized type is two words long, as Rust's own are.
/// The second is the vtable, or zero for a slice, whose object knows its length.
#[cfg(target_pointer_width = "32")]
mod as_a_pointer {
    use std::mem::{transmute, transmute_copy};
    use std::ptr::{self, NonNull};

    use super::{ADDRESS_MASK, Pointee, join, object_in, vtable_in};
    use crate::os::{Address, Bits, Tagged};
    use crate::ptr::trait_object::Wide;
    use crate::trace::{Trace, Visitor};

    // Rust does not promise that the address comes first. Each coercion checks the same for trait objects.
    const _: () = {
        // SAFETY: a pointer to nowhere is only numbers.
        let words: [usize; 2] = unsafe { transmute(ptr::slice_from_raw_parts(ptr::null::<u8>(), 1)) };
        assert!(matches!(words, [0, 1]), "this compiler lays out slice pointers in an unknown way");
    };

    /// It leads to the object's header, and is never dereferenced as it is.
    #[repr(transparent)]
    pub struct Stored<T: ?Sized>(NonNull<T>);

    impl<T: ?Sized + Pointee> Stored<T> {
        /// # Safety
        ///
        /// `vtable` is one of `T`, or is null if that has none.
        #[inline(always)]
        pub unsafe fn new(object: Address, vtable: *const ()) -> Self {
            // SAFETY: a thin pointer takes the first half, and a wide one both.
            Self(unsafe { transmute_copy(&Wide { data: object.cast(), vtable }) })
        }

        /// # Safety
        ///
        /// `bits` came from [`Self::bits`], and has been kept up to date.
        #[inline(always)]
        pub unsafe fn from_bits(bits: Bits) -> Self {
            // SAFETY: the caller's promise.
            unsafe { Self::new(object_in::<T>(bits), vtable_in::<T>(bits)) }
        }

        #[inline(always)]
        pub fn bits(&self) -> Bits {
            join::<T>(self.object(), self.vtable())
        }

        #[inline(always)]
        pub fn object(&self) -> Address {
            Address::new(self.0.cast())
        }

        #[inline(always)]
        pub fn vtable(&self) -> *const () {
            // SAFETY: a pointer with a vtable is a `Wide`.
            if T::HAS_VTABLE { unsafe { transmute_copy::<_, Wide>(&self.0) }.vtable } else { ptr::null() }
        }

        #[inline(always)]
        pub fn trace(&mut self, visitor: &mut impl Visitor) {
            // SAFETY: the address comes first, and stays one.
            visitor.edge(unsafe { &mut *ptr::from_mut(self).cast() }, T::SHAPE);
        }
    }

    /// # Safety
    ///
    /// `P` is a `Gc` or an `Option` of one, and `bits` are its bits, or zero for `None`.
    #[inline(always)]
    #[expect(clippy::extra_unused_type_parameters, reason = "the 64-bit form has a use for it")]
    pub unsafe fn trace_bits<P: Trace>(bits: &mut Bits, visitor: &mut impl Visitor) {
        if let Some(object) = NonNull::new((*bits & ADDRESS_MASK).pointer()) {
            let mut object = Address::new(object);
            visitor.edge(&mut object, None);
            *bits = object.bits() | *bits & !ADDRESS_MASK;
        }
    }
}

impl<T: ?Sized> Clone for Stored<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Stored<T> {}
