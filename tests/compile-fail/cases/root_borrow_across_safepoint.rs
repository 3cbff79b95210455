//! A reference read from a root borrows the mutator, even if its type has no heap lifetime.

use tenure::{Gc, Global, Mutator, Root};

fn get(m: &mut Mutator, root: &Root<Gc<'static, u8>>) -> u8 {
    let pointer = root.get(m);
    m.safepoint();
    *pointer
}

fn borrow(m: &mut Mutator, root: &Root<String>) -> usize {
    let text = root.borrow(m);
    m.safepoint();
    text.len()
}

fn borrow_mut(m: &mut Mutator, root: &mut Root<String>) {
    let text = root.borrow_mut(m);
    m.safepoint();
    text.clear();
}

fn global(m: &mut Mutator, global: &Global<String>) -> usize {
    let text = global.borrow(m);
    m.safepoint();
    text.len()
}

fn main() {}
