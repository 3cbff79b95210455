//! Immutable trees, nearly all dying young.

use std::hint::black_box;

use tenure::{Gc, Heap, Mutator, Trace};

use crate::meter::Meter;
use crate::spec::{Size, fold, tree_batch};

#[derive(Trace)]
struct Node<'gc> {
    left: Option<Gc<'gc, Node<'gc>>>,
    right: Option<Gc<'gc, Node<'gc>>>,
}

fn build(m: &Mutator, depth: usize) -> Gc<'_, Node<'_>> {
    let child = || (depth > 0).then(|| build(m, depth - 1));
    Gc::new(m, Node { left: child(), right: child() })
}

fn count(tree: &Node) -> u64 {
    match (tree.left, tree.right) {
        (Some(left), Some(right)) => 1 + count(&left) + count(&right),
        _ => 1,
    }
}

fn count_temporary(m: &Mutator, depth: usize) -> u64 {
    count(Gc::as_ref(black_box(build(m, depth))))
}

pub fn run(heap: &Heap, meter: &mut Meter, size: Size, _seed: u64) -> u64 {
    let max_depth = size.pick([14, 20, 23]);
    heap.enter(|m| {
        let mut h = fold(0, count_temporary(m, max_depth + 1));
        m.safepoint();
        let mut kept = m.root(build(m, max_depth));
        for depth in (4..=max_depth).step_by(2) {
            let (steps, mut total) = (1 << (max_depth - depth + 4), 0);
            meter.run(m, &mut kept, steps, tree_batch(depth), |m, _, _| total += count_temporary(m, depth));
            h = fold(h, total);
        }
        fold(h, count(&kept.get(m)))
    })
}
