//! A type parameter does not carry a pointer into what is not traced.

use tenure::{Gc, Mutator, Trace};

#[derive(Trace)]
struct Skipped<T>(#[trace(skip)] T);

#[derive(Trace)]
#[trace(leaf)]
struct Leaf<T>(T);

#[derive(Trace)]
struct Kept<T: 'static>(T);

fn skipped(m: &Mutator) {
    Gc::new(m, Skipped(Gc::new(m, 1)));
}

fn leaf(m: &Mutator) {
    Gc::new(m, Leaf(Gc::new(m, 1)));
}

fn kept(m: &Mutator) {
    Gc::new(m, Kept(Gc::new(m, 1)));
}

fn main() {}
