//! Passing each argument in the way that the callee's signature asks for.

use std::marker::PhantomData;

use super::site::{Argument, Plain, Receiver, Site};
use crate::mutator::Mutator;
use crate::ptr::{Gc, Pointee};
use crate::trace::{In, Trace};

/// The type of a parameter. The compiler learns it before it checks the argument, which so gets the
/// coercions, reborrows and inference of an ordinary call.
pub struct Parameter<P>(PhantomData<fn(P) -> P>);

impl<P> Parameter<P> {
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only the macro makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }

    /// The type that is expected of the result becomes that of `self`, before `argument` is checked.
    #[inline(always)]
    pub fn infer(self, argument: P) -> P
    where
        P: Passed,
    {
        argument
    }
}

/// The parameters that have a `pass` below. For any other, method lookup would go on to the traits in
/// scope, and give one of those the [`Site`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a parameter of a `#[collects]` function",
    note = "leave the mutator out of the arguments",
    note = "if the function is not `#[collects]`, add that, or call it with `carry!`"
)]
pub trait Passed {}

#[diagnostic::do_not_recommend]
impl<T> Passed for Plain<T> {}

#[diagnostic::do_not_recommend]
impl<T> Passed for Argument<'_, T> {}

#[diagnostic::do_not_recommend]
impl Passed for Receiver<'_> {}

impl<T> Parameter<Plain<T>> {
    #[inline(always)]
    pub fn pass(self, _: &Site, _: &Mutator, value: T) -> Plain<T> {
        Plain(value, PhantomData)
    }
}

impl<'call, P> Parameter<Argument<'call, P>> {
    /// Either of `T` and `P` tells the other, so both `None` and a generic callee work.
    #[inline(always)]
    pub fn pass<'gc, T>(self, site: &'call Site, m: &'gc Mutator, value: T) -> Argument<'call, P>
    where
        T: In<'gc> + Trace<Of<'static> = P>,
        P: Trace<Of<'gc> = T>,
    {
        site.argument(m, value)
    }
}

impl<'call> Parameter<Receiver<'call>> {
    #[inline(always)]
    pub fn pass<'gc, T>(self, site: &'call Site, m: &'gc Mutator, object: Gc<'gc, T>) -> Receiver<'call>
    where
        T: ?Sized + Pointee,
        Gc<'gc, T>: In<'gc>,
    {
        Receiver(site.argument(m, Gc::erase(object)))
    }
}

impl<P> Clone for Parameter<P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for Parameter<P> {}
