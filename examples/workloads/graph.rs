//! Random stores into old objects, which die in cycles of two.

use std::array;

use tenure::{Gc, GcCell, Heap, Mutator, Trace};

use crate::meter::Meter;
use crate::spec::{BATCH, Rng, Size, fold};

#[derive(Trace)]
struct Node<'gc> {
    id: u64,
    edges: [GcCell<Option<Ref<'gc>>>; 4],
}

type Ref<'gc> = Gc<'gc, Node<'gc>>;
type Nodes<'gc> = [GcCell<Ref<'gc>>];

impl<'gc> Node<'gc> {
    fn edge(&self, k: usize) -> Ref<'gc> {
        self.edges[k].get().expect("the set-up wired every edge")
    }
}

fn node<'gc>(m: &'gc Mutator, id: usize, mut edge: impl FnMut() -> Option<Ref<'gc>>) -> Ref<'gc> {
    Gc::new(m, Node { id: id as u64, edges: array::from_fn(|_| GcCell::new(edge())) })
}

fn any<'gc>(nodes: &Nodes<'gc>, rng: &mut Rng) -> Ref<'gc> {
    nodes[rng.below(nodes.len())].get()
}

fn random_graph<'gc>(m: &'gc Mutator, n: usize, rng: &mut Rng) -> Gc<'gc, Nodes<'gc>> {
    let nodes = Gc::from_fn(m, n, |id| GcCell::new(node(m, id, || None)));
    for slot in nodes.iter() {
        for edge in &slot.get().edges {
            edge.set(m, Some(any(&nodes, rng)));
        }
    }
    nodes
}

/// Replaces two nodes with fresh ones, and turns all the edges of the old pair on each other.
fn retire_pair<'gc>(m: &'gc Mutator, nodes: &Nodes<'gc>, next_id: usize, rng: &mut Rng) {
    let n = nodes.len();
    let i = rng.below(n);
    let j = (i + 1 + rng.below(n - 1)) % n;
    let (a, b) = (nodes[i].get(), nodes[j].get());
    nodes[i].set(m, node(m, next_id, || Some(any(nodes, rng))));
    nodes[j].set(m, node(m, next_id + 1, || Some(any(nodes, rng))));
    for k in 0..4 {
        a.edges[k].set(m, Some(b));
        b.edges[k].set(m, Some(a));
    }
}

pub fn run(heap: &Heap, meter: &mut Meter, size: Size, seed: u64) -> u64 {
    let (n, steps) = (size.pick([10_000, 400_000, 4_000_000]), size.steps([50_000, 1_500_000, 15_000_000]));
    let (mut rng, mut h) = (Rng(seed), 0);
    heap.enter(|m| {
        let mut nodes = m.root(random_graph(m, n, &mut rng));
        meter.run(m, &mut nodes, steps, BATCH, |m, nodes, s| {
            let nodes = Gc::as_ref(*nodes);
            for k in 0..4 {
                let source = any(nodes, &mut rng);
                source.edges[k].set(m, Some(any(nodes, &mut rng)));
            }
            retire_pair(m, nodes, n + 2 * s, &mut rng);
            let mut at = any(nodes, &mut rng);
            let path = rng.next();
            for hop in 0..4 {
                at = at.edge((path >> (2 * hop)) as usize & 3);
                h = fold(h, at.id);
            }
        });
        let nodes = Gc::as_ref(nodes.get(m)).iter().map(GcCell::get);
        nodes.fold(h, |h, node| fold(h, node.id + (0..4).map(|k| node.edge(k).id).sum::<u64>()))
    })
}
