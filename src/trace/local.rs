//! Knowing at compile time which objects hold values that must stay on their thread.
//!
//! A constant cannot follow a recursive type, so `Trace`'s two constants look through only one container,
//! and through no hand-written impl. Instantiating `trace` does follow everything. So each type that
//! enters the heap has its `trace` instantiated with a [`Claim`], which fails to compile at any local
//! value that the constants missed.

use std::marker::PhantomData;

use super::{Check, Shape, Trace, Tracer, Visitor};
use crate::os::Address;

/// The constants of a type that has `parts` inside itself, or that owns a `part` elsewhere.
macro_rules! locality {
    (inline $($parts:ty),+) => {
        const __IS_LOCAL: bool = $(<$parts>::__IS_LOCAL)|+;
        const __HOLDS_LOCAL: bool = $(<$parts>::__HOLDS_LOCAL)|+;
    };
    (owned $part:ty) => {
        const __HOLDS_LOCAL: bool = <$part>::__IS_LOCAL;
    };
}

pub(crate) use locality;

/// A pass that never runs, and that allows local values only if a `T` is known to hold some.
pub(crate) struct Claim<T>(PhantomData<T>);

impl<T: Trace> Tracer for Claim<T> {
    const ALLOWS_LOCAL: bool = T::__HOLDS_LOCAL;

    fn edge(&mut self, _target: &mut Address, _shape: Option<Shape>) {}
}

/// A function that compiles only if `T` holds no local values, or `Known` is known to. The caller keeps
/// the pointer where the compiler must emit it.
pub(crate) const fn claim<T: Trace, Known: Trace>() -> *const () {
    T::trace::<Claim<Known>> as *const ()
}

impl Check {
    #[inline(always)]
    pub fn local<T: 'static, V: Visitor>(self, _visitor: &mut V, _field: &mut T) {
        const {
            assert!(
                V::ALLOWS_LOCAL,
                "a `#[trace(local)]` value is where the heap does not expect one: if it is in nested or \
                 hand-written containers, put `#[trace(local)]` on a type around them; if it is in a \
                 `Box<dyn Trait>` or an isolate's state, put it behind a `Gc`"
            );
        }
    }
}
