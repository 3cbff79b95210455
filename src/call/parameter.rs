//! Passing each argument in the way that the callee's signature asks for.

use std::marker::PhantomData;

use super::detached::{Detached, During, Outcome};
use super::site::{Argument, Plain, Receiver};
use crate::mutator::Mutator;
use crate::ptr::{Erased, Gc, Pointee};
use crate::trace::{In, Trace};

/// The type of a parameter. The compiler learns it before it checks the argument, which so gets the
/// coercions, reborrows and inference of an ordinary call.
///
/// `pass` is found by method lookup, where a trait of the user's can take its place. So it is given
/// nothing that the user could not have anyway.
pub struct Parameter<P>(PhantomData<fn(P) -> P>);

impl<P> Parameter<P> {
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only the macro makes one")]
    pub fn new() -> Self {
        Self(PhantomData)
    }
}

impl<T> Parameter<Plain<T>> {
    #[inline(always)]
    pub fn pass(self, _: &Mutator, value: T) -> T {
        value
    }
}

impl<P> Parameter<Argument<'_, P>> {
    /// Either of `T` and `P` tells the other, so both `None` and a generic callee work.
    #[inline(always)]
    pub fn pass<'gc, T>(self, m: &'gc Mutator, value: T) -> Detached<P>
    where
        T: In<'gc> + Trace<Of<'static> = P>,
        P: Trace<Of<'gc> = T>,
    {
        Outcome::of(&value).detach(During::of(m), value)
    }
}

impl Parameter<Receiver<'_>> {
    #[inline(always)]
    pub fn pass<'gc, T>(self, m: &'gc Mutator, object: Gc<'gc, T>) -> Detached<Gc<'static, Erased>>
    where
        T: ?Sized + Pointee,
        Gc<'gc, T>: In<'gc>,
    {
        let object = Gc::erase(object);
        Outcome::of(&object).detach(During::of(m), object)
    }
}

impl<P> Clone for Parameter<P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P> Copy for Parameter<P> {}
