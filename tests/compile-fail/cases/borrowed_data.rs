//! A heap value borrows nothing: not a local, and not another object.

use tenure::{Gc, Mutator, Trace};

fn local(m: &Mutator) {
    let local = 1;
    Gc::new(m, &local);
}

fn object(m: &Mutator) {
    Gc::new(m, Gc::as_ref(Gc::new(m, 1)));
}

#[derive(Trace)]
struct Field<'a>(&'a u8);

#[derive(Trace)]
struct SkippedField<'a>(#[trace(skip)] &'a u8);

fn main() {}
