//! A macro of the library lends no `unsafe` to its arguments.

use tenure::Mutator;

unsafe fn dangerous<T>(value: T) -> T {
    value
}

fn carry(m: &mut Mutator) {
    tenure::safepoint!(dangerous(&mut *m));
}

fn main() {}
