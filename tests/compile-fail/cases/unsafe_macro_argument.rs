//! A macro of the library lends no `unsafe` to its arguments.

use tenure::{Gc, Mutator};

unsafe fn dangerous<T>(value: T) -> T {
    value
}

fn carry(m: &mut Mutator) {
    let mut pointer = Gc::new(m, 1);
    tenure::safepoint!(dangerous(&mut *m), pointer);
}

fn main() {}
