//! `gc-arena`: one `mutate` call per batch, then `collect_debt`. An arena belongs to one thread, so
//! there is no `threads`.
//!
//! Arenas sit in `ManuallyDrop`, because tearing down is not part of a workload.

use std::hint::black_box;
use std::mem::ManuallyDrop;

use gc_arena::barrier::{field, unlock};
use gc_arena::metrics::Pacing;
use gc_arena::{Arena, Collect, Gc, Lock, Mutation, Rootable};

use crate::common::*;

const MIN_SLEEP: usize = 1 << 16;

/// Paced for throughput: a whole collection each time the object count has tripled.
pub fn stop_the_world(workload: Workload, seed: u64, meter: &mut Meter) -> Option<u64> {
    run(workload, seed, meter, Pacing { sleep_factor: 2.0, min_sleep: MIN_SLEEP, ..Pacing::STOP_THE_WORLD })
}

/// Paced for short pauses, with the crate's default work factors.
pub fn incremental(workload: Workload, seed: u64, meter: &mut Meter) -> Option<u64> {
    run(workload, seed, meter, Pacing { sleep_factor: 1.0, min_sleep: MIN_SLEEP, ..Pacing::DEFAULT })
}

fn run(workload: Workload, seed: u64, meter: &mut Meter, pacing: Pacing) -> Option<u64> {
    Some(match workload {
        Workload::Trees { depth } => trees::run(depth, meter, pacing),
        Workload::GcBench { depth } => gcbench::run(depth, seed, meter, pacing),
        Workload::Splay { n, steps } => splay::run(n, steps, seed, meter, pacing),
        Workload::Lru { n, steps } => lru::run(n, steps, seed, meter, pacing),
        Workload::Graph { n, steps } => graph::run(n, steps, seed, meter, pacing),
        Workload::Pmap { n, steps } => pmap::run(n, steps, seed, meter, pacing),
        Workload::Threads { .. } => return None,
    })
}

/// Sets the pacing and settles the debt of set-up, so that it is not charged to the first batch.
fn paced<R>(mut arena: Arena<R>, pacing: Pacing) -> ManuallyDrop<Arena<R>>
where
    R: for<'a> Rootable<'a, Root: Sized + Collect<'a>>,
{
    arena.metrics().set_pacing(pacing);
    arena.collect_debt();
    ManuallyDrop::new(arena)
}

type Link<'gc, T> = Lock<Option<Gc<'gc, T>>>;

/// Stores into a `Link` field, with the write barrier.
macro_rules! store {
    ($mc:expr, $object:expr, $type:ident.$field:ident, $value:expr) => {
        unlock!(Gc::write($mc, $object), $type, $field).set($value)
    };
}

mod trees {
    use super::*;

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Node<'gc> {
        left: Option<Gc<'gc, Node<'gc>>>,
        right: Option<Gc<'gc, Node<'gc>>>,
    }

    fn build<'gc>(mc: &Mutation<'gc>, d: usize) -> Gc<'gc, Node<'gc>> {
        let child = || (d > 0).then(|| build(mc, d - 1));
        Gc::new(mc, Node { left: child(), right: child() })
    }

    fn count(t: &Node) -> u64 {
        match (t.left, t.right) {
            (Some(l), Some(r)) => 1 + count(&l) + count(&r),
            _ => 1,
        }
    }

    fn temporary(mc: &Mutation, d: usize) -> u64 {
        count(Gc::as_ref(black_box(build(mc, d))))
    }

    pub fn run(depth: usize, meter: &mut Meter, pacing: Pacing) -> u64 {
        let mut arena = paced(Arena::<Rootable![Option<Gc<'_, Node<'_>>>]>::new(|_| None), pacing);
        let mut h = fold(0, arena.mutate(|mc, _| temporary(mc, depth + 1)));
        arena.collect_debt();
        arena.mutate_root(|mc, kept| *kept = Some(build(mc, depth)));
        arena.collect_debt();
        for d in (4..=depth).step_by(2) {
            let mut total = 0;
            meter.run(1 << (depth - d + 4), tree_batch(d), |batch| {
                arena.mutate(|mc, _| batch.for_each(|_| total += temporary(mc, d)));
                arena.collect_debt();
            });
            h = fold(h, total);
        }
        fold(h, arena.mutate(|_, kept| count(&kept.unwrap())))
    }
}

mod gcbench {
    use super::*;

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Node<'gc> {
        left: Link<'gc, Node<'gc>>,
        right: Link<'gc, Node<'gc>>,
        i: u32,
        j: u32,
    }

    type Tree<'gc> = Option<Gc<'gc, Node<'gc>>>;

    fn node<'gc>(mc: &Mutation<'gc>, l: Tree<'gc>, r: Tree<'gc>, i: usize, j: usize) -> Gc<'gc, Node<'gc>> {
        Gc::new(mc, Node { left: Lock::new(l), right: Lock::new(r), i: i as u32, j: j as u32 })
    }

    fn populate<'gc>(mc: &Mutation<'gc>, t: Gc<'gc, Node<'gc>>, d: usize, j: usize) {
        if d > 0 {
            let (l, r) = (node(mc, None, None, 2 * d, j), node(mc, None, None, 2 * d + 1, j));
            let t = Gc::write(mc, t);
            unlock!(t, Node, left).set(Some(l));
            unlock!(t, Node, right).set(Some(r));
            populate(mc, l, d - 1, j);
            populate(mc, r, d - 1, j);
        }
    }

    fn top_down<'gc>(mc: &Mutation<'gc>, d: usize, j: usize) -> Tree<'gc> {
        let t = node(mc, None, None, 0, j);
        populate(mc, t, d, j);
        Some(t)
    }

    fn bottom_up<'gc>(mc: &Mutation<'gc>, d: usize, i: usize, j: usize) -> Tree<'gc> {
        let child = |i| if d > 0 { bottom_up(mc, d - 1, i, j) } else { None };
        Some(node(mc, child(2 * d), child(2 * d + 1), i, j))
    }

    fn sum(t: Tree) -> u64 {
        t.map_or(0, |t| u64::from(t.i + t.j) + sum(t.left.get()) + sum(t.right.get()))
    }

    fn probe(root: Tree, mut path: u64) -> u64 {
        let (mut total, mut at) = (0, black_box(root));
        while let Some(t) = at {
            total += u64::from(t.i + t.j);
            at = if path & 1 == 0 { t.left.get() } else { t.right.get() };
            path >>= 1;
        }
        total
    }

    pub fn run(depth: usize, seed: u64, meter: &mut Meter, pacing: Pacing) -> u64 {
        let mut rng = Rng(seed);
        let mut arena = paced(Arena::<Rootable![Tree<'_>]>::new(|_| None), pacing);
        let mut h = fold(0, arena.mutate(|mc, _| probe(bottom_up(mc, depth + 2, 0, 0), rng.next())));
        arena.collect_debt();
        arena.mutate_root(|mc, kept| *kept = top_down(mc, depth, 1));
        arena.collect_debt();
        let array = black_box(gcbench_array(depth)).leak();
        for d in (4..=depth).step_by(2) {
            for downward in [true, false] {
                meter.run(gcbench_steps(depth, d), tree_batch(d), |batch| {
                    arena.mutate(|mc, _| {
                        for s in batch {
                            let t = if downward { top_down(mc, d, s) } else { bottom_up(mc, d, 0, s) };
                            h = fold(h, probe(t, rng.next()));
                        }
                    });
                    arena.collect_debt();
                });
            }
        }
        fold(fold(h, arena.mutate(|_, kept| sum(*kept))), array[rng.below(array.len() / 2)].to_bits())
    }
}

mod splay {
    use super::*;

    #[derive(Collect)]
    #[collect(no_drop)]
    enum Payload<'gc> {
        Branch(Gc<'gc, Payload<'gc>>, Gc<'gc, Payload<'gc>>),
        Leaf(Box<[u64]>, Box<[u8]>),
    }

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Node<'gc> {
        key: i64,
        payload: Gc<'gc, Payload<'gc>>,
        left: Link<'gc, Node<'gc>>,
        right: Link<'gc, Node<'gc>>,
    }

    type Tree<'gc> = Option<Gc<'gc, Node<'gc>>>;

    fn payload<'gc>(mc: &Mutation<'gc>, d: usize, x: u64) -> Gc<'gc, Payload<'gc>> {
        let p = if d > 0 {
            let (l, r) = splay_children(x);
            Payload::Branch(payload(mc, d - 1, l), payload(mc, d - 1, r))
        } else {
            let (words, text) = splay_leaf(x);
            Payload::Leaf(words, text)
        };
        Gc::new(mc, p)
    }

    fn weigh(p: &Payload) -> u64 {
        match p {
            Payload::Branch(l, r) => fold(weigh(l), weigh(r)),
            Payload::Leaf(words, text) => splay_leaf_weight(words, text),
        }
    }

    fn splay<'gc>(mc: &Mutation<'gc>, mut t: Gc<'gc, Node<'gc>>, key: i64) -> Gc<'gc, Node<'gc>> {
        let (mut low_head, mut low_tail, mut high_head, mut high_tail) = (None, None, None, None);
        while key != t.key {
            if key < t.key {
                let Some(mut c) = t.left.get() else { break };
                if key < c.key {
                    store!(mc, t, Node.left, c.right.get());
                    store!(mc, c, Node.right, Some(t));
                    t = c;
                    let Some(next) = t.left.get() else { break };
                    c = next;
                }
                match high_tail.replace(t) {
                    Some(tail) => store!(mc, tail, Node.left, Some(t)),
                    None => high_head = Some(t),
                }
                t = c;
            } else {
                let Some(mut c) = t.right.get() else { break };
                if key > c.key {
                    store!(mc, t, Node.right, c.left.get());
                    store!(mc, c, Node.left, Some(t));
                    t = c;
                    let Some(next) = t.right.get() else { break };
                    c = next;
                }
                match low_tail.replace(t) {
                    Some(tail) => store!(mc, tail, Node.right, Some(t)),
                    None => low_head = Some(t),
                }
                t = c;
            }
        }
        if let Some(tail) = low_tail {
            store!(mc, tail, Node.right, t.left.get());
            store!(mc, t, Node.left, low_head);
        }
        if let Some(tail) = high_tail {
            store!(mc, tail, Node.left, t.right.get());
            store!(mc, t, Node.right, high_head);
        }
        t
    }

    fn insert<'gc>(mc: &Mutation<'gc>, root: &mut Tree<'gc>, key: i64) {
        let payload = payload(mc, 2, key as u64);
        let n = Gc::new(mc, Node { key, payload, left: Lock::new(None), right: Lock::new(None) });
        if let Some(t) = root.replace(n) {
            let t = splay(mc, t, key);
            if key < t.key {
                store!(mc, n, Node.left, t.left.take());
                store!(mc, n, Node.right, Some(t));
            } else {
                store!(mc, n, Node.right, t.right.take());
                store!(mc, n, Node.left, Some(t));
            }
        }
    }

    fn remove<'gc>(mc: &Mutation<'gc>, root: &mut Tree<'gc>, key: i64) -> u64 {
        let t = splay(mc, root.unwrap(), key);
        *root = t.right.get();
        if let Some(left) = t.left.get() {
            let top = splay(mc, left, key);
            store!(mc, top, Node.right, root.replace(top));
        }
        weigh(&t.payload)
    }

    fn shape(t: Tree) -> u64 {
        t.map_or(0, |t| fold(fold(shape(t.left.get()), t.key as u64), shape(t.right.get())))
    }

    pub fn run(n: usize, steps: usize, seed: u64, meter: &mut Meter, pacing: Pacing) -> u64 {
        let (mut fresh, mut stale, mut h) = (Rng(seed), Rng(seed), 0);
        let arena = Arena::<Rootable![Tree<'_>]>::new(|mc| {
            let mut root = None;
            (0..n).for_each(|_| insert(mc, &mut root, fresh.next() as i64));
            root
        });
        let mut arena = paced(arena, pacing);
        meter.run(steps, BATCH, |batch| {
            arena.mutate_root(|mc, root| {
                for _ in batch {
                    insert(mc, root, fresh.next() as i64);
                    h = fold(h, remove(mc, root, stale.next() as i64));
                }
            });
            arena.collect_debt();
        });
        fold(h, arena.mutate(|_, root| shape(*root)))
    }
}

mod lru {
    use super::*;

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Entry<'gc> {
        key: u64,
        value: Box<[u8]>,
        chain: Link<'gc, Entry<'gc>>,
        prev: Link<'gc, Entry<'gc>>,
        next: Link<'gc, Entry<'gc>>,
    }

    type Ref<'gc> = Gc<'gc, Entry<'gc>>;

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Cache<'gc> {
        table: Vec<Option<Ref<'gc>>>,
        head: Ref<'gc>,
    }

    fn entry<'gc>(mc: &Mutation<'gc>, key: u64, value: Box<[u8]>, chain: Option<Ref<'gc>>) -> Ref<'gc> {
        Gc::new(
            mc,
            Entry { key, value, chain: Lock::new(chain), prev: Lock::new(None), next: Lock::new(None) },
        )
    }

    fn join<'gc>(mc: &Mutation<'gc>, prev: Ref<'gc>, next: Ref<'gc>) {
        store!(mc, prev, Entry.next, Some(next));
        store!(mc, next, Entry.prev, Some(prev));
    }

    fn unlink<'gc>(mc: &Mutation<'gc>, e: Ref<'gc>) {
        join(mc, e.prev.get().unwrap(), e.next.get().unwrap());
    }

    impl<'gc> Cache<'gc> {
        fn push_front(&self, mc: &Mutation<'gc>, e: Ref<'gc>) {
            join(mc, e, self.head.next.get().unwrap());
            join(mc, self.head, e);
        }

        fn add(&mut self, mc: &Mutation<'gc>, key: u64, rng: &mut Rng) {
            let b = lru_bucket(key, self.table.len());
            let e = entry(mc, key, bytes(16 + rng.below(185), key), self.table[b]);
            self.table[b] = Some(e);
            self.push_front(mc, e);
        }

        fn find(&self, key: u64) -> Option<Ref<'gc>> {
            let mut e = self.table[lru_bucket(key, self.table.len())]?;
            while e.key != key {
                e = e.chain.get()?;
            }
            Some(e)
        }

        fn evict(&mut self, mc: &Mutation<'gc>) {
            let e = self.head.prev.get().unwrap();
            unlink(mc, e);
            let b = lru_bucket(e.key, self.table.len());
            let mut p = self.table[b].unwrap();
            if Gc::ptr_eq(p, e) {
                self.table[b] = e.chain.get();
                return;
            }
            while let Some(next) = p.chain.get().filter(|next| !Gc::ptr_eq(*next, e)) {
                p = next;
            }
            store!(mc, p, Entry.chain, e.chain.get());
        }
    }

    pub fn run(n: usize, steps: usize, seed: u64, meter: &mut Meter, pacing: Pacing) -> u64 {
        let (mut rng, mut h, mut misses) = (Rng(seed), 0, 0);
        let arena = Arena::<Rootable![Cache<'_>]>::new(|mc| {
            let head = entry(mc, 0, Box::default(), None);
            join(mc, head, head);
            let mut cache = Cache { table: vec![None; n.next_power_of_two()], head };
            (0..n as u64).rev().for_each(|key| cache.add(mc, key, &mut rng));
            cache
        });
        let mut arena = paced(arena, pacing);
        meter.run(steps, BATCH, |batch| {
            arena.mutate_root(|mc, cache| {
                for _ in batch {
                    let key = lru_key(&mut rng, n);
                    if let Some(e) = cache.find(key) {
                        h = fold(h, digest(&e.value));
                        unlink(mc, e);
                        cache.push_front(mc, e);
                    } else {
                        misses += 1;
                        cache.evict(mc);
                        cache.add(mc, key, &mut rng);
                    }
                }
            });
            arena.collect_debt();
        });
        arena.mutate(|_, cache| {
            let mut e = cache.head.next.get().unwrap();
            while !Gc::ptr_eq(e, cache.head) {
                h = fold(h, e.key);
                e = e.next.get().unwrap();
            }
        });
        fold(h, misses)
    }
}

mod graph {
    use super::*;

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Node<'gc> {
        id: u64,
        edges: [Link<'gc, Node<'gc>>; 4],
    }

    type Ref<'gc> = Gc<'gc, Node<'gc>>;

    fn node<'gc>(mc: &Mutation<'gc>, id: usize, mut edge: impl FnMut() -> Option<Ref<'gc>>) -> Ref<'gc> {
        Gc::new(mc, Node { id: id as u64, edges: std::array::from_fn(|_| Lock::new(edge())) })
    }

    fn set_edge<'gc>(mc: &Mutation<'gc>, v: Ref<'gc>, k: usize, to: Ref<'gc>) {
        field!(Gc::write(mc, v), Node, edges)[k].unlock().set(Some(to));
    }

    pub fn run(n: usize, steps: usize, seed: u64, meter: &mut Meter, pacing: Pacing) -> u64 {
        let (mut rng, mut h) = (Rng(seed), 0);
        let arena = Arena::<Rootable![Vec<Ref<'_>>]>::new(|mc| {
            let nodes: Vec<_> = (0..n).map(|k| node(mc, k, || None)).collect();
            for &v in &nodes {
                (0..4).for_each(|k| set_edge(mc, v, k, nodes[rng.below(n)]));
            }
            nodes
        });
        let mut arena = paced(arena, pacing);
        meter.run(steps, BATCH, |batch| {
            arena.mutate_root(|mc, nodes| {
                for s in batch {
                    for k in 0..4 {
                        set_edge(mc, nodes[rng.below(n)], k, nodes[rng.below(n)]);
                    }
                    let (i, j) = graph_pair(&mut rng, n);
                    let (a, b) = (nodes[i], nodes[j]);
                    nodes[i] = node(mc, n + 2 * s, || Some(nodes[rng.below(n)]));
                    nodes[j] = node(mc, n + 2 * s + 1, || Some(nodes[rng.below(n)]));
                    for k in 0..4 {
                        set_edge(mc, a, k, b);
                        set_edge(mc, b, k, a);
                    }
                    let mut v = nodes[rng.below(n)];
                    let path = rng.next();
                    for hop in 0..4 {
                        v = v.edges[(path >> (2 * hop)) as usize & 3].get().unwrap();
                        h = fold(h, v.id);
                    }
                }
            });
            arena.collect_debt();
        });
        arena.mutate(|_, nodes| {
            nodes
                .iter()
                .fold(h, |h, v| fold(h, v.id + v.edges.iter().map(|e| e.get().unwrap().id).sum::<u64>()))
        })
    }
}

mod pmap {
    use super::*;

    #[derive(Collect)]
    #[collect(no_drop)]
    struct Node<'gc> {
        key: u64,
        value: u64,
        height: i32,
        left: Map<'gc>,
        right: Map<'gc>,
    }

    type Map<'gc> = Option<Gc<'gc, Node<'gc>>>;

    fn height(t: Map) -> i32 {
        t.map_or(0, |t| t.height)
    }

    fn make<'gc>(mc: &Mutation<'gc>, key: u64, value: u64, left: Map<'gc>, right: Map<'gc>) -> Map<'gc> {
        Some(Gc::new(mc, Node { key, value, height: 1 + height(left).max(height(right)), left, right }))
    }

    fn balance<'gc>(mc: &Mutation<'gc>, t: Gc<'gc, Node<'gc>>, l: Map<'gc>, r: Map<'gc>) -> Map<'gc> {
        let copy = |t: Gc<'gc, Node<'gc>>, l, r| make(mc, t.key, t.value, l, r);
        let lean = height(l) - height(r);
        if lean > 1 {
            let l = l.unwrap();
            if height(l.left) >= height(l.right) {
                return copy(l, l.left, copy(t, l.right, r));
            }
            let m = l.right.unwrap();
            copy(m, copy(l, l.left, m.left), copy(t, m.right, r))
        } else if lean < -1 {
            let r = r.unwrap();
            if height(r.right) >= height(r.left) {
                return copy(r, copy(t, l, r.left), r.right);
            }
            let m = r.left.unwrap();
            copy(m, copy(t, l, m.left), copy(r, m.right, r.right))
        } else {
            copy(t, l, r)
        }
    }

    fn toggle<'gc>(mc: &Mutation<'gc>, t: Map<'gc>, key: u64, value: u64) -> Map<'gc> {
        let Some(t) = t else { return make(mc, key, value, None, None) };
        if key < t.key {
            return balance(mc, t, toggle(mc, t.left, key, value), t.right);
        }
        if key > t.key {
            return balance(mc, t, t.left, toggle(mc, t.right, key, value));
        }
        let (Some(_), Some(mut m)) = (t.left, t.right) else { return t.left.or(t.right) };
        while let Some(left) = m.left {
            m = left;
        }
        balance(mc, m, t.left, toggle(mc, t.right, m.key, value))
    }

    fn lookup(mut at: Map, key: u64) -> u64 {
        while let Some(t) = at {
            if t.key == key {
                return t.value;
            }
            at = if key < t.key { t.left } else { t.right };
        }
        0
    }

    fn span<'gc>(mc: &Mutation<'gc>, lo: u64, hi: u64) -> Map<'gc> {
        let mid = (lo + hi) / 2;
        if lo == hi { None } else { make(mc, 2 * mid, mid + 1, span(mc, lo, mid), span(mc, mid + 1, hi)) }
    }

    fn shape(t: Map) -> u64 {
        t.map_or(0, |t| fold(fold(shape(t.left), t.key + t.value), shape(t.right)))
    }

    pub fn run(n: usize, steps: usize, seed: u64, meter: &mut Meter, pacing: Pacing) -> u64 {
        let (mut rng, mut h) = (Rng(seed), 0);
        let mut arena =
            paced(Arena::<Rootable![[Map<'_>; 64]]>::new(|mc| [span(mc, 0, n as u64); 64]), pacing);
        meter.run(steps, BATCH, |batch| {
            arena.mutate_root(|mc, ring| {
                for s in batch {
                    let key = rng.below(2 * n) as u64;
                    ring[(s + 1) % 64] = toggle(mc, ring[s % 64], key, s as u64 + 1);
                    h = fold(h, lookup(ring[rng.below(64)], key));
                }
            });
            arena.collect_debt();
        });
        fold(h, arena.mutate(|_, ring| shape(ring[steps % 64])))
    }
}
