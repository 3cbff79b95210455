//! An immutable AVL tree, with its last 64 versions kept. Nodes near the top die at once, and nodes
//! near the leaves grow old.

use tenure::{Gc, GcCell, Heap, Mutator, Trace};

use crate::meter::Meter;
use crate::spec::{BATCH, Rng, Size, fold};

const VERSIONS: usize = 64;

#[derive(Trace)]
struct Node<'gc> {
    key: u64,
    value: u64,
    height: i32,
    left: Map<'gc>,
    right: Map<'gc>,
}

type Map<'gc> = Option<Gc<'gc, Node<'gc>>>;

fn height(map: Map) -> i32 {
    map.map_or(0, |node| node.height)
}

fn make<'gc>(m: &'gc Mutator, key: u64, value: u64, left: Map<'gc>, right: Map<'gc>) -> Map<'gc> {
    Some(Gc::new(m, Node { key, value, height: 1 + height(left).max(height(right)), left, right }))
}

/// Joins two subtrees under a copy of `top`, rotating if their heights differ by two.
fn balance<'gc>(m: &'gc Mutator, top: Gc<'gc, Node<'gc>>, left: Map<'gc>, right: Map<'gc>) -> Map<'gc> {
    let copy = |node: Gc<'gc, Node<'gc>>, left, right| make(m, node.key, node.value, left, right);
    let taller = |map: Map<'gc>| map.expect("the taller side is not empty");
    let lean = height(left) - height(right);
    if lean > 1 {
        let left = taller(left);
        if height(left.left) >= height(left.right) {
            return copy(left, left.left, copy(top, left.right, right));
        }
        let middle = taller(left.right);
        copy(middle, copy(left, left.left, middle.left), copy(top, middle.right, right))
    } else if lean < -1 {
        let right = taller(right);
        if height(right.right) >= height(right.left) {
            return copy(right, copy(top, left, right.left), right.right);
        }
        let middle = taller(right.left);
        copy(middle, copy(top, left, middle.left), copy(right, middle.right, right.right))
    } else {
        copy(top, left, right)
    }
}

/// A version of `map` without `key` if it has it, and with it if not.
fn toggle<'gc>(m: &'gc Mutator, map: Map<'gc>, key: u64, value: u64) -> Map<'gc> {
    let Some(top) = map else { return make(m, key, value, None, None) };
    if key < top.key {
        return balance(m, top, toggle(m, top.left, key, value), top.right);
    }
    if key > top.key {
        return balance(m, top, top.left, toggle(m, top.right, key, value));
    }
    let (Some(_), Some(mut successor)) = (top.left, top.right) else { return top.left.or(top.right) };
    while let Some(left) = successor.left {
        successor = left;
    }
    balance(m, successor, top.left, toggle(m, top.right, successor.key, value))
}

fn lookup(mut map: Map, key: u64) -> u64 {
    while let Some(node) = map {
        if node.key == key {
            return node.value;
        }
        map = if key < node.key { node.left } else { node.right };
    }
    0
}

/// A balanced tree whose keys are the doubles of `low..high`.
fn span(m: &Mutator, low: u64, high: u64) -> Map<'_> {
    let mid = (low + high) / 2;
    if low == high { None } else { make(m, 2 * mid, mid + 1, span(m, low, mid), span(m, mid + 1, high)) }
}

fn shape(map: Map) -> u64 {
    map.map_or(0, |node| fold(fold(shape(node.left), node.key + node.value), shape(node.right)))
}

pub fn run(heap: &Heap, meter: &mut Meter, size: Size, seed: u64) -> u64 {
    let (n, steps) = (size.pick([10_000, 1_000_000, 10_000_000]), size.steps([20_000, 600_000, 6_000_000]));
    let (mut rng, mut h) = (Rng(seed), 0);
    heap.enter(|m| {
        let first = span(m, 0, n as u64);
        let mut ring = m.root(Gc::from_fn(m, VERSIONS, |_| GcCell::new(first)));
        meter.run(m, &mut ring, steps, BATCH, |m, ring, s| {
            let key = rng.below(2 * n) as u64;
            ring[(s + 1) % VERSIONS].set(m, toggle(m, ring[s % VERSIONS].get(), key, s as u64 + 1));
            h = fold(h, lookup(ring[rng.below(VERSIONS)].get(), key));
        });
        fold(h, shape(ring.get(m)[steps % VERSIONS].get()))
    })
}
