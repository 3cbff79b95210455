//! A root cannot be set or dropped under a reference to its value.

use tenure::{Mutator, Root};

fn set(m: &Mutator, mut root: Root<String>) -> usize {
    let text = root.borrow(m);
    root.set(m, String::new());
    text.len()
}

fn dropped(m: &Mutator, root: Root<String>) -> usize {
    let text = root.borrow(m);
    drop(root);
    text.len()
}

fn main() {}
