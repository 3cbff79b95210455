//! What a `Gc` can point to.

use super::{stored, trait_object};
use crate::object::{Array, HeaderSlice, Single};
use crate::os::Address;
use crate::trace::{Check, Shape, Trace, share};

/// A type that a [`Gc`](crate::Gc) can point to: every [`Trace`] type, `str`, slices,
/// [`HeaderSlice`], [`HeaderStr`](crate::HeaderStr), [`Erased`](crate::Erased), and the `dyn` types that
/// [`trait_object!`](crate::trait_object) declares.
///
/// # Safety
///
/// The hidden items describe how this crate lays the type out.
#[diagnostic::on_unimplemented(
    message = "a `Gc` cannot point to `{Self}`",
    note = "add `#[derive(Trace)]` to the type, or a `Trace` bound if it is a type parameter",
    note = "for a `dyn` type, declare its trait with `tenure::trait_object!`"
)]
pub unsafe trait Pointee {
    /// This type, with every heap lifetime replaced by `'a`.
    type Rebound<'a>: ?Sized + Pointee + 'a;

    /// `None` if only the object's header tells.
    #[doc(hidden)]
    const SHAPE: Option<Shape> = None;

    #[doc(hidden)]
    const HAS_VTABLE: bool = false;

    /// Which bits of a pointer are the object's address.
    #[doc(hidden)]
    const ADDRESS_MASK: u64 = if Self::HAS_VTABLE { stored::ADDRESS_MASK } else { u64::MAX };

    /// The default is for trait objects, whose impls are in other crates and cannot name `Address`.
    ///
    /// # Safety
    ///
    /// `word` and `vtable` are those of a valid `Gc<Self>`.
    #[doc(hidden)]
    #[inline(always)]
    unsafe fn value(word: Address, vtable: *const ()) -> *const Self {
        const { assert!(Self::HAS_VTABLE) }
        // SAFETY: the caller's promise.
        unsafe { trait_object::value(word, vtable) }
    }
}

impl Check {
    /// A value whose type shows, invariantly, what the real `Pointee` makes of `T` for every lifetime.
    #[inline(always)]
    pub fn rebinding<T: ?Sized + Pointee>(self) -> for<'a> fn(*mut &'a (), *mut T::Rebound<'a>) {
        |_, _| {}
    }
}

// SAFETY: `Gc::new` makes a `Single`.
unsafe impl<T: Trace> Pointee for T {
    type Rebound<'a> = T::Of<'a>;
    const SHAPE: Option<Shape> = Some(Single::<T>::LAYOUT);

    #[inline(always)]
    unsafe fn value(word: Address, _vtable: *const ()) -> *const Self {
        Single::value(word)
    }
}

// SAFETY: the constructors make an `Array`.
unsafe impl<H: Trace, T: Trace> Pointee for HeaderSlice<H, T> {
    type Rebound<'a> = HeaderSlice<H::Of<'a>, T::Of<'a>>;
    const SHAPE: Option<Shape> = Some(Array::<H, T, ()>::LAYOUT);

    #[inline(always)]
    unsafe fn value(word: Address, _vtable: *const ()) -> *const Self {
        // SAFETY: the caller's promise.
        unsafe { Array::<H, T, ()>::value(word) }
    }
}

// SAFETY: the constructors make an `Array` with an empty head.
unsafe impl<T: Trace> Pointee for [T] {
    type Rebound<'a> = [T::Of<'a>];
    const SHAPE: Option<Shape> = HeaderSlice::<(), T>::SHAPE;

    #[inline(always)]
    unsafe fn value(word: Address, vtable: *const ()) -> *const Self {
        // SAFETY: the caller's promise.
        unsafe { &raw const (*HeaderSlice::<(), T>::value(word, vtable)).slice }
    }
}

// SAFETY: `Gc::from_str` makes a slice of valid UTF-8.
unsafe impl Pointee for str {
    type Rebound<'a> = str;
    const SHAPE: Option<Shape> = <[u8]>::SHAPE;

    #[inline(always)]
    unsafe fn value(word: Address, vtable: *const ()) -> *const Self {
        // SAFETY: the caller's promise.
        unsafe { <[u8]>::value(word, vtable) as *const str }
    }
}

// SAFETY: it holds nothing else.
share!(owning [H, T] impl[] HeaderSlice<H, T>);
