//! Two threads on one heap. Each writes trees to its own half of the slots, and reads the other half.

use std::hint::black_box;
use std::thread;

use tenure::{Gc, GcAtomic, Global, Heap, Mutator, Share, Trace};

use crate::meter::Meter;
use crate::spec::{BATCH, Rng, Size, fold};

const DEPTH: usize = 6;
const NODES: u64 = (2 << DEPTH) - 1;

#[derive(Trace, Share)]
struct Node<'gc> {
    value: u64,
    left: Option<Gc<'gc, Node<'gc>>>,
    right: Option<Gc<'gc, Node<'gc>>>,
}

type Slots<'gc> = Gc<'gc, [GcAtomic<Gc<'gc, Node<'gc>>>]>;

fn build(m: &Mutator, depth: usize, value: u64) -> Gc<'_, Node<'_>> {
    let child = |k| (depth > 0).then(|| build(m, depth - 1, value.wrapping_add(k)));
    Gc::new(m, Node { value, left: child(1), right: child(2) })
}

fn sum(tree: &Node) -> u64 {
    match (tree.left, tree.right) {
        (Some(left), Some(right)) => tree.value.wrapping_add(sum(&left)).wrapping_add(sum(&right)),
        _ => tree.value,
    }
}

/// The loop of thread `me`, which is 0 or 1. Returns its checksum.
fn work(
    m: &mut Mutator,
    meter: &mut Meter,
    slots: &Global<Slots<'static>>,
    me: usize,
    steps: usize,
    seed: u64,
) -> u64 {
    let (mut rng, mut h) = (Rng(seed.wrapping_add(me as u64)), 0);
    let mut slots = m.root(slots.get(m));
    meter.run(m, &mut slots, steps, BATCH, |m, slots, s| {
        let half = slots.len() / 2;
        let tree = black_box(build(m, DEPTH, rng.next()));
        h = fold(h, sum(&tree));
        if s % 16 == 0 {
            slots[me * half + rng.below(half)].store(m, tree);
        } else if s % 16 == 8 {
            let theirs = slots[(1 - me) * half + rng.below(half)].load();
            h = fold(h, sum(&theirs).wrapping_sub(theirs.value.wrapping_mul(NODES)));
        }
    });
    h
}

pub fn run(heap: &Heap, meter: &mut Meter, size: Size, seed: u64) -> u64 {
    let (n, steps) = (size.pick([256, 8_192, 81_920]), size.pick([8_000, 600_000, 6_000_000]));
    let slots = &heap.enter(|m| m.global(Gc::from_fn(m, n, |k| GcAtomic::new(build(m, DEPTH, k as u64)))));
    // This thread waits outside `enter`, where it delays no collection.
    let results = thread::scope(|scope| {
        let workers = [0, 1].map(|me| {
            let mut meter = meter.clone();
            scope.spawn(move || (heap.enter(|m| work(m, &mut meter, slots, me, steps, seed)), meter.longest))
        });
        workers.map(|worker| worker.join().expect("a worker panicked"))
    });
    let mut h = 0;
    for (checksum, longest) in results {
        h = fold(h, checksum);
        meter.longest = meter.longest.max(longest);
    }
    heap.enter(|m| slots.get(m).iter().fold(h, |h, slot| fold(h, sum(&slot.load()))))
}
