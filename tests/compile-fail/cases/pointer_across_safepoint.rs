//! Whatever may collect ends every bare pointer.

use tenure::{Gc, Mutator};

fn safepoint(m: &mut Mutator) -> u8 {
    let pointer = Gc::new(m, 1);
    m.safepoint();
    *pointer
}

fn minor(m: &mut Mutator) -> u8 {
    let pointer = Gc::new(m, 1);
    m.collect_minor();
    *pointer
}

fn full(m: &mut Mutator) -> u8 {
    let pointer = Gc::new(m, 1);
    m.collect_full();
    *pointer
}

fn blocking(m: &mut Mutator) -> u8 {
    let pointer = Gc::new(m, 1);
    m.blocking(|| *pointer)
}

fn left_out_of_the_macro(m: &mut Mutator) -> u8 {
    let (mut carried, left) = (Gc::new(m, 1), Gc::new(m, 2));
    tenure::safepoint!(m, carried);
    *carried + *left
}

fn main() {}
