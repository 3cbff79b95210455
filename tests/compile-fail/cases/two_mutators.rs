//! A thread enters a second heap only inside `blocking`, where the first heap is out of reach.

use tenure::{Gc, GcCell, Heap, Mutator};

fn swapped(outer: &mut Mutator, other: &Heap) {
    outer.blocking(|| other.enter(|inner| std::mem::swap(outer, inner)));
}

fn foreign_pointer(outer: &mut Mutator, other: &Heap) {
    let foreign = Gc::new(outer, 1);
    outer.blocking(|| other.enter(|inner| GcCell::new(None).set(inner, Some(foreign))));
}

fn main() {}
