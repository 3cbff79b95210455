//! A splay tree in which every object lives equally long, and each step rewrites dozens of pointers.

use tenure::{Gc, GcCell, Heap, Mutator, Trace};

use crate::meter::Meter;
use crate::spec::{BATCH, Rng, Size, bytes, digest, fold};

#[derive(Trace)]
enum Payload<'gc> {
    Branch { left: Gc<'gc, Payload<'gc>>, right: Gc<'gc, Payload<'gc>> },
    Leaf { words: Gc<'gc, [u64]>, text: Gc<'gc, [u8]> },
}

#[derive(Trace)]
struct Node<'gc> {
    key: i64,
    payload: Gc<'gc, Payload<'gc>>,
    left: GcCell<Tree<'gc>>,
    right: GcCell<Tree<'gc>>,
}

type Tree<'gc> = Option<Gc<'gc, Node<'gc>>>;

fn payload(m: &Mutator, depth: usize, x: u64) -> Gc<'_, Payload<'_>> {
    let payload = if depth > 0 {
        Payload::Branch {
            left: payload(m, depth - 1, x.wrapping_mul(3).wrapping_add(1)),
            right: payload(m, depth - 1, x.wrapping_mul(5).wrapping_add(2)),
        }
    } else {
        Payload::Leaf {
            words: Gc::from_fn(m, 2 + (x & 7) as usize, |k| x.wrapping_add(k as u64)),
            text: bytes(m, 8 + ((x >> 3) & 31) as usize, x),
        }
    };
    Gc::new(m, payload)
}

fn weigh(payload: &Payload) -> u64 {
    match payload {
        Payload::Branch { left, right } => fold(weigh(left), weigh(right)),
        Payload::Leaf { words, text } => words[words.len() - 1].wrapping_add(digest(text)),
    }
}

/// Brings the node nearest to `key` to the top, gathering those it passes in a low and a high tree.
fn splay<'gc>(m: &'gc Mutator, mut top: Gc<'gc, Node<'gc>>, key: i64) -> Gc<'gc, Node<'gc>> {
    let [mut low_head, mut low_tail, mut high_head, mut high_tail]: [Tree<'gc>; 4] = [None; 4];
    while key != top.key {
        if key < top.key {
            let Some(mut child) = top.left.get() else { break };
            if key < child.key {
                top.left.set(m, child.right.get());
                child.right.set(m, Some(top));
                top = child;
                let Some(next) = top.left.get() else { break };
                child = next;
            }
            match high_tail.replace(top) {
                Some(tail) => tail.left.set(m, Some(top)),
                None => high_head = Some(top),
            }
            top = child;
        } else {
            let Some(mut child) = top.right.get() else { break };
            if key > child.key {
                top.right.set(m, child.left.get());
                child.left.set(m, Some(top));
                top = child;
                let Some(next) = top.right.get() else { break };
                child = next;
            }
            match low_tail.replace(top) {
                Some(tail) => tail.right.set(m, Some(top)),
                None => low_head = Some(top),
            }
            top = child;
        }
    }
    if let Some(tail) = low_tail {
        tail.right.set(m, top.left.get());
        top.left.set(m, low_head);
    }
    if let Some(tail) = high_tail {
        tail.left.set(m, top.right.get());
        top.right.set(m, high_head);
    }
    top
}

fn insert<'gc>(m: &'gc Mutator, tree: &mut Tree<'gc>, key: i64) {
    let payload = payload(m, 2, key as u64);
    let node = Gc::new(m, Node { key, payload, left: GcCell::new(None), right: GcCell::new(None) });
    let Some(top) = tree.replace(node) else { return };
    let top = splay(m, top, key);
    if key < top.key {
        node.left.set(m, top.left.get());
        node.right.set(m, Some(top));
        top.left.set(m, None);
    } else {
        node.right.set(m, top.right.get());
        node.left.set(m, Some(top));
        top.right.set(m, None);
    }
}

/// Returns the weight of the payload that was under `key`.
fn remove<'gc>(m: &'gc Mutator, tree: &mut Tree<'gc>, key: i64) -> u64 {
    let removed = splay(m, tree.expect("the key is in the tree"), key);
    *tree = removed.right.get();
    if let Some(left) = removed.left.get() {
        let top = splay(m, left, key);
        top.right.set(m, tree.replace(top));
    }
    weigh(&removed.payload)
}

fn shape(tree: Tree) -> u64 {
    tree.map_or(0, |t| fold(fold(shape(t.left.get()), t.key as u64), shape(t.right.get())))
}

pub fn run(heap: &Heap, meter: &mut Meter, size: Size, seed: u64) -> u64 {
    let (n, steps) = (size.pick([4_000, 100_000, 1_000_000]), size.steps([16_000, 300_000, 3_000_000]));
    // `stale` trails `fresh` by `n` keys, so it always yields the oldest in the tree.
    let (mut fresh, mut stale, mut h) = (Rng(seed), Rng(seed), 0);
    heap.enter(|m| {
        let mut tree = m.root::<Tree>(None);
        meter.for_set_up().run(m, &mut tree, n, BATCH, |m, tree, _| insert(m, tree, fresh.next() as i64));
        meter.run(m, &mut tree, steps, BATCH, |m, tree, _| {
            insert(m, tree, fresh.next() as i64);
            h = fold(h, remove(m, tree, stale.next() as i64));
        });
        fold(h, shape(tree.get(m)))
    })
}
