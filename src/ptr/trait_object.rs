//! Pointers to trait objects.

use std::mem::transmute_copy;

use super::{Gc, Pointee};
use crate::os::{Address, WORD};
use crate::trace::{In, share};

/// A `dyn` type that a [`Gc`] can point to. [`trait_object!`](crate::trait_object) implements it.
///
/// # Safety
///
/// It is a `dyn` type, and its [`Pointee`] implementation says so.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a trait object that a `Gc` can point to",
    note = "declare its trait with `tenure::trait_object!`",
    note = "to make a slice, use `Gc::from_slice`"
)]
pub unsafe trait TraitObject: Pointee {
    /// [`Pointee::Rebound`], known to be a trait object too.
    #[doc(hidden)]
    type ReboundDyn<'a>: ?Sized + TraitObject + 'a;
}

/// Tells sized types from `dyn` ones by a type, which coherence can do and a bound cannot. That is what
/// lets `GcRefCell<dyn Trait>` be a [`Pointee`] beside every `Trace` type.
#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a `GcRefCell` cannot hold `{Self}`",
    note = "for a `dyn` type, declare its trait with `tenure::trait_object!`"
)]
pub trait Sizing {
    type Kind;
}

/// The shortest type there is, since it shows in compiler errors and heap dumps.
pub(crate) type Concrete = ();

#[doc(hidden)]
#[derive(Debug)]
pub enum Dynamic {}

impl<T> Sizing for T {
    type Kind = Concrete;
}

/// What [`coerce!`](crate::coerce) can make of a `T`.
///
/// # Safety
///
/// `Self` is laid out as `To`, which ends in a `dyn` type, and has `HAS_VTABLE`. `view` is only a cast.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a trait object that a `Gc` can point to",
    note = "declare its trait with `tenure::trait_object!`",
    note = "to make a slice, use `Gc::from_slice`"
)]
pub unsafe trait Unsizes<T: ?Sized>: Pointee {
    /// The types between which the compiler coerces.
    type From: ?Sized;
    type To: ?Sized;

    fn view(value: *const T) -> *const Self::From;
}

// SAFETY: it is a `dyn` type.
unsafe impl<D: ?Sized + TraitObject, T: ?Sized> Unsizes<T> for D {
    type From = T;
    type To = D;

    #[inline(always)]
    fn view(value: *const T) -> *const T {
        value
    }
}

/// A `*const dyn Trait`. Rust does not promise this layout, so each coercion checks it.
#[repr(C)]
pub(super) struct Wide {
    pub data: *const (),
    pub vtable: *const (),
}

/// # Safety
///
/// `word` and `vtable` are those of a valid `Gc<D>`, and `D` ends in a [`TraitObject`].
#[inline(always)]
pub(super) unsafe fn value<D: ?Sized>(word: Address, vtable: *const ()) -> *const D {
    // SAFETY: the coercion took a `Wide` with this vtable apart.
    unsafe { transmute_copy(&Wide { data: (word + WORD).cast(), vtable }) }
}

impl<'gc, D: ?Sized> Gc<'gc, D> {
    /// # Safety
    ///
    /// `coerce` does nothing but an implicit coercion.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn __coerce<T: ?Sized + Pointee>(
        source: Gc<'gc, T>,
        coerce: fn(*const D::From) -> *const D::To,
    ) -> Self
    where
        D: Unsizes<T>,
        Gc<'gc, T>: In<'gc>,
        Self: In<'gc>,
    {
        const { assert!(size_of::<*const D::To>() == size_of::<Wide>()) }
        let pointer = coerce(D::view(&raw const *source));
        // SAFETY: the sizes are equal, and any bits make a raw thin pointer.
        let Wide { data, vtable } = unsafe { transmute_copy(&pointer) };
        assert!(data == pointer.cast(), "this compiler lays out `dyn` pointers in an unknown way");
        // SAFETY: only a sized value becomes a trait object, so the object is a `Single`. The vtable
        // serves every `'gc`, since `In` leaves no other lifetime for the impl to depend on.
        unsafe { Self::with_vtable(Gc::word(source), vtable) }
    }
}

/// Lets a [`Gc`] point to `dyn Trait`, with or without `Send` and `Sync`. Make one with
/// [`coerce!`](crate::coerce).
///
/// | The trait | Its declaration |
/// | --- | --- |
/// | has no heap lifetime | `trait_object!(dyn Shape)` |
/// | has one | `trait_object!(<'gc> dyn Callable<'gc>)` |
/// | has type parameters, which must be `'static` | `trait_object!(<'gc, T> dyn Source<'gc, T>)` |
///
/// The trait must be your own. `Debug`, `Display` and `Error` are declared already. To put the pointer
/// in a [`Global`](crate::Global), make [`Share`](trait@crate::Share) a supertrait.
///
/// A `Gc` can then point to a [`GcRefCell<dyn Trait>`](crate::GcRefCell) too. With
/// [`DynTrace`](crate::DynTrace) for a supertrait, `Box<dyn Trait>` is `Trace`.
///
/// ```
/// use tenure::{Gc, Heap, Trace, coerce, trait_object};
///
/// trait Named<'gc> {
///     fn name(&self) -> Gc<'gc, str>;
/// }
/// trait_object!(<'gc> dyn Named<'gc>);
///
/// #[derive(Trace)]
/// struct Cat<'gc>(Gc<'gc, str>);
///
/// impl<'gc> Named<'gc> for Cat<'gc> {
///     fn name(&self) -> Gc<'gc, str> {
///         self.0
///     }
/// }
///
/// Heap::default().enter(|m| {
///     let cat = Gc::new(m, Cat(Gc::from_str(m, "Tib")));
///     let pet = m.root(coerce!(cat => dyn Named));
///     m.collect_full();
///     assert_eq!(&*pet.get(m).name(), "Tib");
/// });
/// ```
#[macro_export]
macro_rules! trait_object {
    (dyn $bound:path) => {
        $crate::trait_object!(<'__gc> dyn $bound);
    };
    (<$gc:lifetime $(, $parameter:ident)*> dyn $bound:path) => {
        $crate::trait_object!(@boxed_if (all()) $gc [$($parameter)*] $bound);
    };
    (@boxed_if $boxed:tt $gc:lifetime $parameters:tt $bound:path) => {
        $crate::trait_object!(@with [] $boxed $gc $parameters $bound);
        $crate::trait_object!(@with [Send] $boxed $gc $parameters $bound);
        $crate::trait_object!(@with [Sync] $boxed $gc $parameters $bound);
        $crate::trait_object!(@with [Send Sync] $boxed $gc $parameters $bound);
    };
    (@with [$($auto:ident)*] $boxed:tt $gc:lifetime [$($parameter:ident)*] $bound:path) => {
        const _: () = {
            // The user's tokens are expanded once, so they cannot mean two things.
            type __Dyn<$gc $(, $parameter)*> = dyn $bound $(+ ::core::marker::$auto)* + $gc;

            // SAFETY: it is a `dyn` type, whose only lifetime is the one that is replaced.
            unsafe impl<$gc $(, $parameter: 'static)*> $crate::Pointee for __Dyn<$gc $(, $parameter)*> {
                type Rebound<'__of> = __Dyn<'__of $(, $parameter)*>;
                const HAS_VTABLE: bool = true;
            }

            // SAFETY: as above.
            unsafe impl<$gc $(, $parameter: 'static)*> $crate::TraitObject for __Dyn<$gc $(, $parameter)*> {
                type ReboundDyn<'__of> = __Dyn<'__of $(, $parameter)*>;
            }

            impl<$gc $(, $parameter: 'static)*> $crate::__Sizing for __Dyn<$gc $(, $parameter)*> {
                type Kind = $crate::__Dynamic;
            }

            // SAFETY: the box owns its value, which the supertrait shows to be `Trace` for this lifetime.
            #[cfg $boxed]
            unsafe impl<$gc $(, $parameter: 'static)*> $crate::Trace for $crate::__Box<__Dyn<$gc $(, $parameter)*>>
            where
                for<'__of> __Dyn<'__of $(, $parameter)*>: $crate::DynTrace<'__of>,
            {
                type Of<'__of> = $crate::__Box<__Dyn<'__of $(, $parameter)*>>;

                #[inline]
                fn trace<__V: $crate::Visitor>(&mut self, visitor: &mut __V) {
                    $crate::__Check.visit_box::<__Dyn<$gc $(, $parameter)*>, __V>(visitor, self);
                }
            }
        };
    };
}

/// Turns a `Gc<T>` into a `Gc<dyn Trait>` to the same object, or upcasts one to a supertrait. It
/// does the same inside a [`GcRefCell`](crate::GcRefCell), and allocates nothing.
///
/// Declare the trait with [`trait_object!`]. [`Gc::downcast`] goes the other way.
///
/// ```
/// use std::fmt::Display;
/// use tenure::{Gc, Heap, coerce};
///
/// Heap::default().enter(|m| {
///     let parts = [coerce!(Gc::new(m, 4) => dyn Display), coerce!(Gc::new(m, 'x') => dyn Display)];
///     assert_eq!(parts.map(|part| part.to_string()), ["4", "x"]);
/// });
/// ```
#[macro_export]
macro_rules! coerce {
    ($pointer:expr => $target:ty) => {
        // The user's tokens stay outside the `unsafe` block.
        match ($pointer, $crate::Gc::<$target>::__coerce) {
            // SAFETY: it is an implicit coercion. Being of a raw pointer, it cannot go through `Deref`.
            (pointer, coerce) => unsafe { coerce(pointer, |raw| raw) },
        }
    };
}

macro_rules! standard_trait_objects {
    ($($bound:path),*) => {$(
        // They have no `DynTrace`, and a boxed `Error` is `Trace` as a leaf.
        trait_object!(@boxed_if (any()) '__gc [] $bound);

        // SAFETY: it is `Sync`.
        share!(impl[] dyn $bound + Sync + '_);
        // SAFETY: it is `Sync`.
        share!(impl[] dyn $bound + Send + Sync + '_);
    )*};
}

standard_trait_objects!(std::fmt::Debug, std::fmt::Display, std::error::Error);
