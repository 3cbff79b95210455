//! The single-threaded workloads for any `Rc`-like pointer. The parent module supplies `Ptr`, a
//! mutable nullable pointer field `Link`, and `managed!`, which derives the peer's tracing trait.
//!
//! Long-lived structures sit in `ManuallyDrop`, because tearing down is not part of a workload.

use std::hint::black_box;
use std::mem::ManuallyDrop;

use super::{Link, Ptr};
use crate::common::*;

pub fn run(workload: Workload, seed: u64, meter: &mut Meter) -> Option<u64> {
    Some(match workload {
        Workload::Trees { depth } => trees::run(depth, meter),
        Workload::GcBench { depth } => gcbench::run(depth, seed, meter),
        Workload::Splay { n, steps } => splay::run(n, steps, seed, meter),
        Workload::Lru { n, steps } => lru::run(n, steps, seed, meter),
        Workload::Graph { n, steps } => graph::run(n, steps, seed, meter),
        Workload::Pmap { n, steps } => pmap::run(n, steps, seed, meter),
        Workload::Threads { .. } => return None,
    })
}

mod trees {
    use super::*;

    managed! {
        struct Node { left: Option<Ptr<Node>>, right: Option<Ptr<Node>> }
    }

    fn build(d: usize) -> Ptr<Node> {
        let child = || (d > 0).then(|| build(d - 1));
        Ptr::new(Node { left: child(), right: child() })
    }

    fn count(t: &Node) -> u64 {
        match (&t.left, &t.right) {
            (Some(l), Some(r)) => 1 + count(l) + count(r),
            _ => 1,
        }
    }

    fn temporary(d: usize) -> u64 {
        let t = black_box(build(d));
        count(&t)
    }

    pub fn run(depth: usize, meter: &mut Meter) -> u64 {
        let mut h = fold(0, temporary(depth + 1));
        let kept = ManuallyDrop::new(build(depth));
        for d in (4..=depth).step_by(2) {
            let mut total = 0;
            meter.run(1 << (depth - d + 4), tree_batch(d), |batch| batch.for_each(|_| total += temporary(d)));
            h = fold(h, total);
        }
        fold(h, count(&kept))
    }
}

mod gcbench {
    use super::*;

    managed! {
        struct Node { left: Link<Node>, right: Link<Node>, i: u32, j: u32 }
    }

    fn node(left: Option<Ptr<Node>>, right: Option<Ptr<Node>>, i: usize, j: usize) -> Ptr<Node> {
        Ptr::new(Node { left: Link::new(left), right: Link::new(right), i: i as u32, j: j as u32 })
    }

    fn populate(t: &Node, d: usize, j: usize) {
        if d > 0 {
            let (l, r) = (node(None, None, 2 * d, j), node(None, None, 2 * d + 1, j));
            t.left.replace(Some(l.clone()));
            t.right.replace(Some(r.clone()));
            populate(&l, d - 1, j);
            populate(&r, d - 1, j);
        }
    }

    fn top_down(d: usize, j: usize) -> Ptr<Node> {
        let t = node(None, None, 0, j);
        populate(&t, d, j);
        t
    }

    fn bottom_up(d: usize, i: usize, j: usize) -> Ptr<Node> {
        let child = |i| (d > 0).then(|| bottom_up(d - 1, i, j));
        node(child(2 * d), child(2 * d + 1), i, j)
    }

    fn sum(t: &Node) -> u64 {
        let below = |link: &Link<Node>| link.get().map_or(0, |c| sum(&c));
        u64::from(t.i + t.j) + below(&t.left) + below(&t.right)
    }

    fn probe(root: Ptr<Node>, mut path: u64) -> u64 {
        let (mut total, mut at) = (0, Some(black_box(&root).clone()));
        while let Some(t) = at {
            total += u64::from(t.i + t.j);
            at = if path & 1 == 0 { t.left.get() } else { t.right.get() };
            path >>= 1;
        }
        total
    }

    pub fn run(depth: usize, seed: u64, meter: &mut Meter) -> u64 {
        let mut rng = Rng(seed);
        let mut h = fold(0, probe(bottom_up(depth + 2, 0, 0), rng.next()));
        let kept = ManuallyDrop::new(top_down(depth, 1));
        let array = black_box(gcbench_array(depth)).leak();
        for d in (4..=depth).step_by(2) {
            for downward in [true, false] {
                meter.run(gcbench_steps(depth, d), tree_batch(d), |batch| {
                    for s in batch {
                        let t = if downward { top_down(d, s) } else { bottom_up(d, 0, s) };
                        h = fold(h, probe(t, rng.next()));
                    }
                });
            }
        }
        fold(fold(h, sum(&kept)), array[rng.below(array.len() / 2)].to_bits())
    }
}

mod splay {
    use super::*;

    managed! {
        enum Payload { Branch(Ptr<Payload>, Ptr<Payload>), Leaf(Box<[u64]>, Box<[u8]>) }
        struct Node { key: i64, payload: Ptr<Payload>, left: Link<Node>, right: Link<Node> }
    }

    fn payload(d: usize, x: u64) -> Ptr<Payload> {
        Ptr::new(if d > 0 {
            let (l, r) = splay_children(x);
            Payload::Branch(payload(d - 1, l), payload(d - 1, r))
        } else {
            let (words, text) = splay_leaf(x);
            Payload::Leaf(words, text)
        })
    }

    fn weigh(p: &Payload) -> u64 {
        match p {
            Payload::Branch(l, r) => fold(weigh(l), weigh(r)),
            Payload::Leaf(words, text) => splay_leaf_weight(words, text),
        }
    }

    /// Moves pointers out of fields that are about to be overwritten, to spare count updates.
    fn splay(mut t: Ptr<Node>, key: i64) -> Ptr<Node> {
        let (mut low_head, mut high_head) = (None, None);
        let (mut low_tail, mut high_tail) = (None::<Ptr<Node>>, None::<Ptr<Node>>);
        while key != t.key {
            if key < t.key {
                let Some(mut c) = t.left.replace(None) else { break };
                if key < c.key {
                    t.left.replace(c.right.replace(None));
                    c.right.replace(Some(t));
                    t = c;
                    let Some(next) = t.left.replace(None) else { break };
                    c = next;
                }
                match high_tail.replace(t.clone()) {
                    Some(tail) => drop(tail.left.replace(Some(t))),
                    None => high_head = Some(t),
                }
                t = c;
            } else {
                let Some(mut c) = t.right.replace(None) else { break };
                if key > c.key {
                    t.right.replace(c.left.replace(None));
                    c.left.replace(Some(t));
                    t = c;
                    let Some(next) = t.right.replace(None) else { break };
                    c = next;
                }
                match low_tail.replace(t.clone()) {
                    Some(tail) => drop(tail.right.replace(Some(t))),
                    None => low_head = Some(t),
                }
                t = c;
            }
        }
        if let Some(tail) = low_tail {
            tail.right.replace(t.left.replace(low_head));
        }
        if let Some(tail) = high_tail {
            tail.left.replace(t.right.replace(high_head));
        }
        t
    }

    fn insert(root: &mut Option<Ptr<Node>>, key: i64) {
        let n = Ptr::new(Node {
            key,
            payload: payload(2, key as u64),
            left: Link::new(None),
            right: Link::new(None),
        });
        if let Some(t) = root.take() {
            let t = splay(t, key);
            if key < t.key {
                n.left.replace(t.left.replace(None));
                n.right.replace(Some(t));
            } else {
                n.right.replace(t.right.replace(None));
                n.left.replace(Some(t));
            }
        }
        *root = Some(n);
    }

    fn remove(root: &mut Option<Ptr<Node>>, key: i64) -> u64 {
        let t = splay(root.take().unwrap(), key);
        *root = t.right.replace(None);
        if let Some(left) = t.left.replace(None) {
            let top = splay(left, key);
            top.right.replace(root.take());
            *root = Some(top);
        }
        weigh(&t.payload)
    }

    fn shape(t: Option<Ptr<Node>>) -> u64 {
        t.map_or(0, |t| fold(fold(shape(t.left.get()), t.key as u64), shape(t.right.get())))
    }

    pub fn run(n: usize, steps: usize, seed: u64, meter: &mut Meter) -> u64 {
        let (mut fresh, mut stale, mut h) = (Rng(seed), Rng(seed), 0);
        let mut root = ManuallyDrop::new(None);
        for _ in 0..n {
            insert(&mut root, fresh.next() as i64);
        }
        meter.run(steps, BATCH, |batch| {
            for _ in batch {
                insert(&mut root, fresh.next() as i64);
                h = fold(h, remove(&mut root, stale.next() as i64));
            }
        });
        fold(h, shape(Option::clone(&root)))
    }
}

/// All links are strong. Eviction removes every pointer to the entry, so `Rc` leaks nothing.
mod lru {
    use super::*;

    managed! {
        struct Entry { key: u64, value: Box<[u8]>, chain: Link<Entry>, prev: Link<Entry>, next: Link<Entry> }
    }

    struct Cache {
        table: Vec<Option<Ptr<Entry>>>,
        head: Ptr<Entry>,
    }

    fn entry(key: u64, value: Box<[u8]>, chain: Option<Ptr<Entry>>) -> Ptr<Entry> {
        Ptr::new(Entry { key, value, chain: Link::new(chain), prev: Link::new(None), next: Link::new(None) })
    }

    fn unlink(e: &Entry) {
        let (prev, next) = (e.prev.replace(None).unwrap(), e.next.replace(None).unwrap());
        next.prev.replace(Some(prev.clone()));
        prev.next.replace(Some(next));
    }

    impl Cache {
        fn push_front(&self, e: Ptr<Entry>) {
            let first = self.head.next.replace(Some(e.clone())).unwrap();
            e.prev.replace(first.prev.replace(Some(e.clone())));
            e.next.replace(Some(first));
        }

        fn add(&mut self, key: u64, rng: &mut Rng) {
            let b = lru_bucket(key, self.table.len());
            let e = entry(key, bytes(16 + rng.below(185), key), self.table[b].take());
            self.table[b] = Some(e.clone());
            self.push_front(e);
        }

        fn find(&self, key: u64) -> Option<Ptr<Entry>> {
            let mut e = self.table[lru_bucket(key, self.table.len())].clone()?;
            while e.key != key {
                e = e.chain.get()?;
            }
            Some(e)
        }

        fn evict(&mut self) {
            let e = self.head.prev.get().unwrap();
            unlink(&e);
            let b = lru_bucket(e.key, self.table.len());
            let mut p = self.table[b].clone().unwrap();
            if Ptr::ptr_eq(&p, &e) {
                self.table[b] = e.chain.replace(None);
                return;
            }
            while let Some(next) = p.chain.get().filter(|next| !Ptr::ptr_eq(next, &e)) {
                p = next;
            }
            p.chain.replace(e.chain.replace(None));
        }
    }

    pub fn run(n: usize, steps: usize, seed: u64, meter: &mut Meter) -> u64 {
        let (mut rng, mut h, mut misses) = (Rng(seed), 0, 0);
        let head = entry(0, Box::default(), None);
        head.prev.replace(Some(head.clone()));
        head.next.replace(Some(head.clone()));
        let mut cache = ManuallyDrop::new(Cache { table: vec![None; n.next_power_of_two()], head });
        for key in (0..n as u64).rev() {
            cache.add(key, &mut rng);
        }
        meter.run(steps, BATCH, |batch| {
            for _ in batch {
                let key = lru_key(&mut rng, n);
                if let Some(e) = cache.find(key) {
                    h = fold(h, digest(&e.value));
                    unlink(&e);
                    cache.push_front(e);
                } else {
                    misses += 1;
                    cache.evict();
                    cache.add(key, &mut rng);
                }
            }
        });
        let mut e = cache.head.next.get().unwrap();
        while !Ptr::ptr_eq(&e, &cache.head) {
            h = fold(h, e.key);
            e = e.next.get().unwrap();
        }
        fold(h, misses)
    }
}

mod graph {
    use super::*;

    managed! {
        struct Node { id: u64, edges: [Link<Node>; 4] }
    }

    fn node(id: usize, mut edge: impl FnMut() -> Option<Ptr<Node>>) -> Ptr<Node> {
        Ptr::new(Node { id: id as u64, edges: std::array::from_fn(|_| Link::new(edge())) })
    }

    pub fn run(n: usize, steps: usize, seed: u64, meter: &mut Meter) -> u64 {
        let (mut rng, mut h) = (Rng(seed), 0);
        let nodes = (0..n).map(|k| node(k, || None)).collect::<Vec<_>>().leak();
        for edge in nodes.iter().flat_map(|v| &v.edges) {
            edge.replace(Some(nodes[rng.below(n)].clone()));
        }
        meter.run(steps, BATCH, |batch| {
            for s in batch {
                for k in 0..4 {
                    let source = &nodes[rng.below(n)];
                    source.edges[k].replace(Some(nodes[rng.below(n)].clone()));
                }
                let (i, j) = graph_pair(&mut rng, n);
                let [a, b] = [(i, n + 2 * s), (j, n + 2 * s + 1)].map(|(slot, id)| {
                    let fresh = node(id, || Some(nodes[rng.below(n)].clone()));
                    std::mem::replace(&mut nodes[slot], fresh)
                });
                for k in 0..4 {
                    a.edges[k].replace(Some(b.clone()));
                    b.edges[k].replace(Some(a.clone()));
                }
                let mut v = nodes[rng.below(n)].clone();
                let path = rng.next();
                for hop in 0..4 {
                    v = v.edges[(path >> (2 * hop)) as usize & 3].get().unwrap();
                    h = fold(h, v.id);
                }
            }
        });
        nodes.iter().fold(h, |h, v| fold(h, v.id + v.edges.iter().map(|e| e.get().unwrap().id).sum::<u64>()))
    }
}

mod pmap {
    use super::*;

    managed! {
        struct Node { key: u64, value: u64, height: i32, left: Option<Ptr<Node>>, right: Option<Ptr<Node>> }
    }

    type Map = Option<Ptr<Node>>;

    fn height(t: &Map) -> i32 {
        t.as_ref().map_or(0, |t| t.height)
    }

    fn make(key: u64, value: u64, left: Map, right: Map) -> Map {
        Some(Ptr::new(Node { key, value, height: 1 + height(&left).max(height(&right)), left, right }))
    }

    fn copy(t: &Node, l: Map, r: Map) -> Map {
        make(t.key, t.value, l, r)
    }

    fn balance(t: &Node, l: Map, r: Map) -> Map {
        let lean = height(&l) - height(&r);
        if lean > 1 {
            let l = l.unwrap();
            if height(&l.left) >= height(&l.right) {
                return copy(&l, l.left.clone(), copy(t, l.right.clone(), r));
            }
            let m = l.right.as_ref().unwrap();
            copy(m, copy(&l, l.left.clone(), m.left.clone()), copy(t, m.right.clone(), r))
        } else if lean < -1 {
            let r = r.unwrap();
            if height(&r.right) >= height(&r.left) {
                return copy(&r, copy(t, l, r.left.clone()), r.right.clone());
            }
            let m = r.left.as_ref().unwrap();
            copy(m, copy(t, l, m.left.clone()), copy(&r, m.right.clone(), r.right.clone()))
        } else {
            copy(t, l, r)
        }
    }

    fn toggle(t: &Map, key: u64, value: u64) -> Map {
        let Some(t) = t else { return make(key, value, None, None) };
        if key < t.key {
            return balance(t, toggle(&t.left, key, value), t.right.clone());
        }
        if key > t.key {
            let right = toggle(&t.right, key, value);
            return balance(t, t.left.clone(), right);
        }
        let (Some(_), Some(right)) = (&t.left, &t.right) else {
            return t.left.as_ref().or(t.right.as_ref()).cloned();
        };
        let mut m = right;
        while let Some(left) = &m.left {
            m = left;
        }
        balance(m, t.left.clone(), toggle(&t.right, m.key, value))
    }

    fn lookup(mut at: &Map, key: u64) -> u64 {
        while let Some(t) = at {
            if t.key == key {
                return t.value;
            }
            at = if key < t.key { &t.left } else { &t.right };
        }
        0
    }

    fn span(lo: u64, hi: u64) -> Map {
        let mid = (lo + hi) / 2;
        if lo == hi { None } else { make(2 * mid, mid + 1, span(lo, mid), span(mid + 1, hi)) }
    }

    fn shape(t: &Map) -> u64 {
        t.as_ref().map_or(0, |t| fold(fold(shape(&t.left), t.key + t.value), shape(&t.right)))
    }

    pub fn run(n: usize, steps: usize, seed: u64, meter: &mut Meter) -> u64 {
        let (mut rng, mut h) = (Rng(seed), 0);
        let ring = vec![span(0, n as u64); 64].leak();
        meter.run(steps, BATCH, |batch| {
            for s in batch {
                let key = rng.below(2 * n) as u64;
                ring[(s + 1) % 64] = toggle(&ring[s % 64], key, s as u64 + 1);
                h = fold(h, lookup(&ring[rng.below(64)], key));
            }
        });
        fold(h, shape(&ring[steps % 64]))
    }
}
