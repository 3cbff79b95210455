//! The two ends of a call: the site that makes it, and what the callee is given.

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::ptr::NonNull;

use super::detached::{Detached, During, rebind};
use crate::mutator::Mutator;
use crate::ptr::{Erased, Gc, Pointee};
use crate::roots::Frame;
use crate::trace::{In, Trace};

/// Marks what belongs to one call. `'call` is invariant and borrows the call's [`Site`], so no other
/// call's can equal it.
type Brand<'call> = PhantomData<*mut &'call Site>;

/// One expansion of `call!`.
pub struct Site(());

impl Site {
    /// # Safety
    ///
    /// The site is a local of a block that makes one call, and no other code gets at it. Nothing collects
    /// from its first argument until [`Self::begin`], which comes once. The [`Link`] is not leaked, and
    /// nothing but the callee uses the mutator before it ends.
    #[inline(always)]
    pub unsafe fn new() -> Self {
        Self(())
    }

    /// Refuses anything that would run a `Deref` of the user's to give the mutator.
    #[inline(always)]
    pub fn expect_mutator(_: *const &mut Mutator) {}

    #[inline(always)]
    pub fn during(&self) -> During<'_> {
        During(PhantomData)
    }

    /// Frees the caller's locals of their borrow, for [`Self::begin`].
    #[inline(always)]
    pub fn keep<'gc, T: In<'gc>>(&self, _: &'gc Mutator, locals: T) -> T::Of<'static> {
        // SAFETY: they go straight into the frame.
        unsafe { rebind(locals) }
    }

    #[inline(always)]
    pub(super) fn argument<'gc, T: In<'gc>>(
        &self,
        m: &'gc Mutator,
        value: T,
    ) -> Argument<'_, T::Of<'static>> {
        Argument(self.keep(m, value), PhantomData, PhantomData)
    }

    /// Shows `kept` to the collector until the link ends.
    #[inline(always)]
    pub fn begin<'call, T: Trace>(
        &'call self,
        m: &'call mut Mutator,
        frame: &'call mut MaybeUninit<Frame<T>>,
        kept: T,
    ) -> (Call<'call>, Link<'call, T>) {
        let (mut m, frame) = (NonNull::from(m), NonNull::from(frame).cast());
        // SAFETY: the frame is borrowed for as long as the link, which pops it. The link uses the mutator
        // only once the callee has done with it.
        unsafe {
            if Link::<T>::IS_NEEDED {
                m.as_mut().frames.push(frame, kept);
            }
            (Call(m.as_mut(), PhantomData), Link { m, frame, call: PhantomData })
        }
    }
}

/// Without a destructor, the borrow checker lets `'call` outlast the site on the path of a panic. The callee's
/// mutator could then be in use after the link has written to it.
impl Drop for Site {
    #[inline(always)]
    fn drop(&mut self) {}
}

/// A frame in a mutator's chain. A panic takes it out too.
pub struct Link<'call, T> {
    m: NonNull<Mutator>,
    frame: NonNull<Frame<T>>,
    call: PhantomData<&'call mut Mutator>,
}

impl<T> Link<'_, T> {
    /// Most calls in tail position keep nothing.
    const IS_NEEDED: bool = size_of::<T>() > 0 || std::mem::needs_drop::<T>();

    #[inline(always)]
    pub fn end(self) -> Detached<T> {
        // SAFETY: the link is not dropped, and the collector has kept the values up to date.
        unsafe { Detached::new(ManuallyDrop::new(self).pop()) }
    }

    /// # Safety
    ///
    /// It is called once.
    #[inline(always)]
    unsafe fn pop(&mut self) -> T {
        // SAFETY: `begin` pushed the frame, and the mutator is back inside. Or else it was given a `T`,
        // which has no bytes.
        unsafe {
            if Self::IS_NEEDED { self.m.as_mut().frames.pop(self.frame) } else { NonNull::dangling().read() }
        }
    }
}

impl<T> Drop for Link<'_, T> {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: `end` was not called.
        drop(unsafe { self.pop() });
    }
}

/// An argument that may hold pointers. Pass it with [`call!`](crate::call).
#[repr(transparent)]
pub struct Argument<'call, T>(T, Brand<'call>, PhantomData<*mut T>);

/// The object of a method. Its type is erased, so that a trait can declare the method.
#[repr(transparent)]
pub struct Receiver<'call>(pub(super) Argument<'call, Gc<'static, Erased>>);

/// An argument that does not borrow from the heap. Pass it with [`call!`](crate::call).
#[repr(transparent)]
// Invariant, so that a closure is checked against the parameter's own type and learns its signature.
pub struct Plain<T>(pub T, pub(super) PhantomData<fn(T) -> T>);

/// The mutator on its way to the callee. Nothing can collect until it is opened.
///
/// `M` lets a signature name `Mutator` as the user did, whose import would otherwise go unused.
#[repr(transparent)]
pub struct Call<'call, M = Mutator>(&'call mut M, Brand<'call>);

impl<'call> Call<'call> {
    #[inline(always)]
    pub fn receive<T>(&self, argument: Argument<'call, T>) -> Detached<T> {
        // SAFETY: it is of this call, so nothing has collected since it was made.
        unsafe { Detached::new(argument.0) }
    }

    #[inline(always)]
    pub fn receive_self<'gc, T: ?Sized + Pointee>(&self, receiver: Receiver<'call>) -> Detached<Gc<'gc, T>> {
        let object = receiver.0.0;
        assert!(
            Gc::is::<T>(object),
            "`self` is not the whole of an object, but a part found through `Deref`"
        );
        // SAFETY: as in `receive`; and the object is a `T`, but for lifetimes.
        unsafe { Detached::new(Gc::from_word(Gc::word(object))) }
    }

    #[inline(always)]
    pub fn open(self) -> &'call mut Mutator {
        self.0
    }
}
