//! Forgetting an object's type, and asking its header for it again.

use std::any::TypeId;
use std::fmt;
use std::marker::PhantomData;

use super::{Gc, Pointee};
use crate::os::{Address, WORD};
use crate::trace::In;

/// A `Gc<Erased>` points to an object of any type. [`Gc::erase`] makes one.
///
/// It is not [`Share`](crate::Share), since the object behind it may not be.
pub struct Erased(PhantomData<*const ()>);

// SAFETY: it promises nothing about the object, and takes up none of it.
unsafe impl Pointee for Erased {
    type Rebound<'a> = Self;

    #[inline(always)]
    unsafe fn value(word: Address, _vtable: *const ()) -> *const Self {
        (word + WORD).cast()
    }
}

impl fmt::Debug for Erased {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Erased")
    }
}

impl<'gc, T: ?Sized + Pointee> Gc<'gc, T> {
    /// A pointer to the same object that does not say its type.
    ///
    /// ```
    /// use tenure::{Gc, Heap};
    ///
    /// Heap::default().enter(|m| {
    ///     let things = [Gc::erase(Gc::new(m, 7_u8)), Gc::erase(Gc::from_str(m, "seven"))];
    ///     assert!(Gc::downcast::<str>(things[0]).is_none());
    ///     assert_eq!(Gc::downcast::<str>(things[1]).as_deref(), Some("seven"));
    /// });
    /// ```
    #[inline(always)]
    #[must_use]
    pub fn erase(this: Self) -> Gc<'gc, Erased>
    where
        Self: In<'gc>,
    {
        // SAFETY: every object is an `Erased`.
        unsafe { Gc::from_word(Self::object(this).address()) }
    }

    /// The pointer as a `Gc<U>`, if the object was allocated as a `U`, which is never a `dyn` type.
    ///
    /// Use it on an [erased](Self::erase) pointer, a [trait object](crate::trait_object) or a
    /// [base class](crate::Base).
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let thing = Gc::erase(Gc::new(m, 7_u8));
    /// assert_eq!(Gc::downcast::<u8>(thing).as_deref(), Some(&7));
    /// assert!(Gc::downcast::<u16>(thing).is_none());
    /// # });
    /// ```
    #[inline]
    #[must_use]
    pub fn downcast<U: ?Sized + Pointee>(this: Self) -> Option<Gc<'gc, U>>
    where
        Self: In<'gc>,
        Gc<'gc, U>: In<'gc>,
    {
        // SAFETY: the types differ at most in their heap lifetimes, and `In` makes those `'gc` in both.
        Self::is::<U>(this).then(|| unsafe { Gc::from_word(Self::object(this).address()) })
    }

    /// Whether the object was allocated as a `U`, but for lifetimes.
    #[inline]
    pub(crate) fn is<U: ?Sized + Pointee>(this: Self) -> bool {
        // One type may have several descriptors, and the linker may merge those of several types.
        (Self::object(this).descriptor_outside_pause().type_id)() == TypeId::of::<U::Rebound<'static>>()
    }

    /// The name of the type that the object was allocated as, for messages.
    #[must_use]
    pub fn type_name(this: Self) -> &'static str {
        (Self::object(this).descriptor_outside_pause().type_name)()
    }
}
