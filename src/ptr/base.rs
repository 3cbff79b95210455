//! Seeing an object as its first field, as a subclass is seen as its base class.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use super::{Gc, Pointee};
use crate::object::Single;
use crate::os::Address;
use crate::trace::{In, Trace};

/// A `Gc<Base<T>>` points to any object whose first field is a `T`, and dereferences to that `T`.
///
/// [`Gc::upcast`] makes one, and [`Gc::downcast`] goes back. It is one word, and reading a field of the
/// base takes no dispatch. It is neither [`Share`](crate::Share) nor `Sync`, since the rest of the object may
/// not be.
///
/// ```
/// use tenure::values::Base;
/// use tenure::{Gc, Heap, Trace};
///
/// #[derive(Trace)]
/// struct Shape<'gc> {
///     name: Gc<'gc, str>,
/// }
///
/// #[derive(Trace)]
/// #[repr(C)]
/// struct Circle<'gc> {
///     #[trace(base)]
///     shape: Shape<'gc>,
///     radius: f64,
/// }
///
/// Heap::default().enter(|m| {
///     let circle = Gc::new(m, Circle { shape: Shape { name: Gc::from_str(m, "sun") }, radius: 7.0 });
///     let shape: Gc<Base<Shape>> = Gc::upcast(circle);
///     assert_eq!(shape.name, "sun");
///     assert_eq!(Gc::downcast::<Circle>(shape).unwrap().radius, 7.0);
/// });
/// ```
#[repr(transparent)]
// Were it `Sync`, it could be coerced to a `dyn Debug + Sync`, which is `Share`, and downcast on any thread.
pub struct Base<T>(T, PhantomData<*const ()>);

/// A type that starts with its base class. `#[trace(base)]` on its first field implements this.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no base class",
    note = "make the type `#[repr(C)]`, and mark its first field `#[trace(base)]`"
)]
pub trait Extends {
    /// The type of the first field.
    type Base;

    /// The first field.
    fn base(&self) -> &Self::Base;
}

impl<T: Extends> Extends for Base<T> {
    type Base = T::Base;

    #[inline(always)]
    fn base(&self) -> &T::Base {
        self.0.base()
    }
}

impl<'gc, T: Pointee> Gc<'gc, T> {
    /// A pointer to the same object as its base class. Repeat it to go further up.
    ///
    /// # Panics
    ///
    /// If a hand-written [`Extends`] gives something other than the start of the value.
    #[inline(always)]
    #[must_use]
    #[track_caller]
    pub fn upcast(this: Self) -> Gc<'gc, Base<T::Base>>
    where
        T: Extends<Base: Trace>,
        Self: In<'gc>,
        Gc<'gc, Base<T::Base>>: In<'gc>,
    {
        // Or else a move could leave the base unaligned.
        const { assert!(align_of::<T::Base>() <= align_of::<T>()) }
        // SAFETY: the check below shows that a `T::Base` is where a `Base` has it, and that a shared borrow
        // of the object lends it. It moves with the object, whose own type traces it.
        let base = unsafe { Gc::<Base<T::Base>>::from_word(Self::word(this)) };
        let start = Single::<T::Base>::value(Self::word(this));
        assert!(std::ptr::eq(T::base(&this), start), "the base class is not at the start of the value");
        base
    }
}

/// A plain `T` can be used as its own base class.
impl<'gc, T: Trace> From<Gc<'gc, T>> for Gc<'gc, Base<T>> {
    #[inline(always)]
    fn from(pointer: Gc<'gc, T>) -> Self {
        // SAFETY: a `Base` finds its value as a `T` does.
        unsafe { Self::from_word(Gc::word(pointer)) }
    }
}

// SAFETY: the value is where a `Single` has it. It claims no shape, so the collector asks the header.
unsafe impl<T: Trace> Pointee for Base<T> {
    type Rebound<'a> = Base<T::Of<'a>>;

    #[inline(always)]
    unsafe fn value(word: Address, _vtable: *const ()) -> *const Self {
        Single::value(word)
    }
}

impl<T> Deref for Base<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: fmt::Debug> fmt::Debug for Base<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
