//! Trees built by mutation and by construction, beside a long-lived tree and a large array.

use std::hint::black_box;

use tenure::{Gc, GcCell, Heap, Mutator, Trace};

use crate::meter::Meter;
use crate::spec::{Rng, Size, fold, tree_batch};

#[derive(Trace)]
struct Node<'gc> {
    left: GcCell<Tree<'gc>>,
    right: GcCell<Tree<'gc>>,
    i: u32,
    j: u32,
}

type Tree<'gc> = Option<Gc<'gc, Node<'gc>>>;

fn node<'gc>(m: &'gc Mutator, left: Tree<'gc>, right: Tree<'gc>, i: usize, j: usize) -> Gc<'gc, Node<'gc>> {
    Gc::new(m, Node { left: GcCell::new(left), right: GcCell::new(right), i: i as u32, j: j as u32 })
}

fn populate<'gc>(m: &'gc Mutator, parent: Gc<'gc, Node<'gc>>, depth: usize, j: usize) {
    if depth > 0 {
        let (left, right) = (node(m, None, None, 2 * depth, j), node(m, None, None, 2 * depth + 1, j));
        parent.left.set(m, Some(left));
        parent.right.set(m, Some(right));
        populate(m, left, depth - 1, j);
        populate(m, right, depth - 1, j);
    }
}

fn top_down(m: &Mutator, depth: usize, j: usize) -> Tree<'_> {
    let top = node(m, None, None, 0, j);
    populate(m, top, depth, j);
    Some(top)
}

fn bottom_up(m: &Mutator, depth: usize, i: usize, j: usize) -> Tree<'_> {
    let child = |i| if depth > 0 { bottom_up(m, depth - 1, i, j) } else { None };
    Some(node(m, child(2 * depth), child(2 * depth + 1), i, j))
}

fn sum(tree: Tree) -> u64 {
    tree.map_or(0, |t| u64::from(t.i + t.j) + sum(t.left.get()) + sum(t.right.get()))
}

/// Sums the nodes on one way down, which the bits of `path` choose.
fn probe(tree: Tree, mut path: u64) -> u64 {
    let (mut total, mut at) = (0, black_box(tree));
    while let Some(t) = at {
        total += u64::from(t.i + t.j);
        at = if path & 1 == 0 { t.left.get() } else { t.right.get() };
        path >>= 1;
    }
    total
}

pub fn run(heap: &Heap, meter: &mut Meter, size: Size, seed: u64) -> u64 {
    let max_depth = size.pick([13, 19, 22]);
    let filled = 4 << max_depth;
    let mut rng = Rng(seed);
    heap.enter(|m| {
        let mut h = fold(0, probe(bottom_up(m, max_depth + 2, 0, 0), rng.next()));
        m.safepoint();
        let mut kept = m.root(top_down(m, max_depth, 1));
        let array =
            m.root(Gc::from_fn(m, 2 * filled, |k| if k < filled { 1.0 / (k + 1) as f64 } else { 0.0 }));
        for depth in (4..=max_depth).step_by(2) {
            let steps = 3 * ((8 << max_depth) - 1) / ((2 << depth) - 1);
            meter.run(m, &mut kept, steps, tree_batch(depth), |m, _, s| {
                h = fold(h, probe(top_down(m, depth, s), rng.next()));
            });
            meter.run(m, &mut kept, steps, tree_batch(depth), |m, _, s| {
                h = fold(h, probe(bottom_up(m, depth, 0, s), rng.next()));
            });
        }
        fold(fold(h, sum(kept.get(m))), array.get(m)[rng.below(filled)].to_bits())
    })
}
