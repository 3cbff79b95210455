//! A coercion changes nothing but the type, and needs the user's own `unsafe` for an unsafe argument.

use std::fmt::Debug;
use std::ops::Deref;
use tenure::{Gc, GcCell, Mutator, Trace, coerce};

#[derive(Trace)]
struct Wrapper(u8);

impl Deref for Wrapper {
    type Target = dyn Debug;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

fn through_deref(m: &Mutator) {
    coerce!(Gc::new(m, Wrapper(1)) => dyn Debug);
}

fn to_a_slice(m: &Mutator) {
    coerce!(Gc::new(m, [1_u8]) => [u8]);
}

trait Undeclared {}
impl Undeclared for u8 {}

fn undeclared(m: &Mutator) {
    coerce!(Gc::new(m, 1_u8) => dyn Undeclared);
}

fn claims_to_be_sync(m: &Mutator) {
    coerce!(Gc::new(m, GcCell::new(1_u8)) => dyn Debug + Sync);
}

fn shared_trait_object(m: &Mutator) {
    let _ = m.global(coerce!(Gc::new(m, 1_u8) => dyn Debug));
}

fn shared_erased(m: &Mutator) {
    let _ = m.global(Gc::erase(Gc::new(m, 1_u8)));
}

fn unsafe_argument(pointer: *const Gc<u8>) {
    coerce!(*pointer => dyn Debug);
}

fn main() {}
