//! Moving a value from one borrow of the mutator to the next, with no collection in between.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, transmute_copy};
use std::ops::Deref;

use crate::mutator::Mutator;
use crate::roots::RootStack;
use crate::trace::{In, Trace};

/// # Safety
///
/// `U` is `T` but for its heap lifetimes. Its pointers are used only while they are valid.
#[inline(always)]
pub(super) unsafe fn rebind<T, U>(value: T) -> U {
    // SAFETY: lifetimes do not change a layout.
    unsafe { transmute_copy(&ManuallyDrop::new(value)) }
}

/// Shows that `'gc` is a real borrow, so that no impl for `'static` alone can have been chosen.
#[derive(Clone, Copy)]
pub struct During<'gc>(pub(super) PhantomData<&'gc ()>);

impl<'gc> During<'gc> {
    #[inline(always)]
    pub fn of(_: &'gc Mutator) -> Self {
        Self(PhantomData)
    }
}

/// A value that borrows nothing and is not rooted. The lifetimes in `T` mean nothing.
pub struct Detached<T> {
    value: T,
    stay: u64,
    invariant: PhantomData<*mut T>,
}

impl<T> Detached<T> {
    /// # Safety
    ///
    /// The pointers in `value` are valid now, and it came from a type that was [`In`] a real borrow.
    #[inline(always)]
    pub(super) unsafe fn new(value: T) -> Self {
        Self { value, stay: RootStack::stay(), invariant: PhantomData }
    }

    /// The macros run nothing between detaching and this, so the compiler removes the check.
    #[inline(always)]
    pub fn attach(self, _: &Mutator) -> T::Of<'_>
    where
        T: Trace,
    {
        assert!(self.stay == RootStack::stay(), "a value was out of the collector's sight at a safepoint");
        // SAFETY: the thread has not left the heap since, and cannot while the mutator is borrowed.
        unsafe { rebind(self.value) }
    }
}

/// Detaches as much of a result as is `Trace`. Method lookup tries this, `OkOnly` and `Unchanged` in
/// turn. Any choice is sound: what is not detached keeps its lifetimes.
pub struct Outcome<T>(OkOnly<T>);

pub struct OkOnly<T>(Unchanged<T>);

pub struct Unchanged<T>(PhantomData<fn(T) -> T>);

impl<T> Outcome<T> {
    #[inline(always)]
    pub fn of(_: &T) -> Self {
        Self(OkOnly(Unchanged(PhantomData)))
    }
}

impl<T: Trace> Outcome<T> {
    #[inline(always)]
    pub fn detach<'gc>(&self, _: During<'gc>, value: T) -> Detached<T::Of<'static>>
    where
        T: In<'gc>,
    {
        // SAFETY: the value is in use, so its pointers are valid.
        unsafe { Detached::new(rebind(value)) }
    }
}

impl<T: Trace, E> OkOnly<Result<T, E>> {
    #[inline(always)]
    pub fn detach<'gc>(&self, during: During<'gc>, result: Result<T, E>) -> DetachedOk<T::Of<'static>, E>
    where
        T: In<'gc>,
    {
        DetachedOk(result.map(|value| Outcome::of(&value).detach(during, value)))
    }
}

impl<T> Unchanged<T> {
    #[inline(always)]
    pub fn detach(&self, _: During<'_>, value: T) -> NotDetached<T> {
        NotDetached(value)
    }
}

impl<T> Deref for Outcome<T> {
    type Target = OkOnly<T>;

    #[inline(always)]
    fn deref(&self) -> &OkOnly<T> {
        &self.0
    }
}

impl<T> Deref for OkOnly<T> {
    type Target = Unchanged<T>;

    #[inline(always)]
    fn deref(&self) -> &Unchanged<T> {
        &self.0
    }
}

pub struct DetachedOk<T, E>(Result<Detached<T>, E>);

impl<T: Trace, E> DetachedOk<T, E> {
    #[inline(always)]
    pub fn attach(self, m: &Mutator) -> Result<T::Of<'_>, E> {
        self.0.map(|value| value.attach(m))
    }
}

pub struct NotDetached<T>(T);

impl<T> NotDetached<T> {
    #[inline(always)]
    pub fn attach(self, _: &Mutator) -> T {
        self.0
    }
}
