//! A full cache under skewed keys: a hash table whose entries also form a ring, newest first.

use tenure::{Gc, GcCell, Heap, Mutator, Trace};

use crate::meter::Meter;
use crate::spec::{BATCH, GOLDEN, Rng, Size, bytes, digest, fold};

#[derive(Trace)]
struct Entry<'gc> {
    key: u64,
    value: Gc<'gc, [u8]>,
    /// The next entry in the same bucket.
    chain: Link<'gc>,
    prev: Link<'gc>,
    next: Link<'gc>,
}

type Ref<'gc> = Gc<'gc, Entry<'gc>>;
type Link<'gc> = GcCell<Option<Ref<'gc>>>;

#[derive(Trace)]
struct Cache<'gc> {
    /// Its length is a power of two.
    table: Gc<'gc, [Link<'gc>]>,
    /// In the ring, but not in the table.
    head: Ref<'gc>,
}

fn entry<'gc>(m: &'gc Mutator, key: u64, length: usize, chain: Option<Ref<'gc>>) -> Ref<'gc> {
    let (value, chain) = (bytes(m, length, key), GcCell::new(chain));
    Gc::new(m, Entry { key, value, chain, prev: GcCell::new(None), next: GcCell::new(None) })
}

fn follow<'gc>(link: &Link<'gc>) -> Ref<'gc> {
    link.get().expect("every entry is in the ring and in its bucket")
}

fn join<'gc>(m: &'gc Mutator, prev: Ref<'gc>, next: Ref<'gc>) {
    prev.next.set(m, Some(next));
    next.prev.set(m, Some(prev));
}

fn unlink<'gc>(m: &'gc Mutator, entry: Ref<'gc>) {
    join(m, follow(&entry.prev), follow(&entry.next));
}

impl<'gc> Cache<'gc> {
    fn new(m: &'gc Mutator, capacity: usize) -> Self {
        let head = entry(m, 0, 0, None);
        join(m, head, head);
        Self { table: Gc::from_fn(m, capacity.next_power_of_two(), |_| GcCell::new(None)), head }
    }

    fn bucket(&self, key: u64) -> &Link<'gc> {
        &self.table[(key.wrapping_mul(GOLDEN) >> (64 - self.table.len().trailing_zeros())) as usize]
    }

    fn find(&self, key: u64) -> Option<Ref<'gc>> {
        let mut entry = self.bucket(key).get()?;
        while entry.key != key {
            entry = entry.chain.get()?;
        }
        Some(entry)
    }

    fn push_front(&self, m: &'gc Mutator, entry: Ref<'gc>) {
        join(m, entry, follow(&self.head.next));
        join(m, self.head, entry);
    }

    fn add(&self, m: &'gc Mutator, key: u64, rng: &mut Rng) {
        let bucket = self.bucket(key);
        let entry = entry(m, key, 16 + rng.below(185), bucket.get());
        bucket.set(m, Some(entry));
        self.push_front(m, entry);
    }

    fn evict_oldest(&self, m: &'gc Mutator) {
        let oldest = follow(&self.head.prev);
        unlink(m, oldest);
        let mut link = self.bucket(oldest.key);
        while !Gc::ptr_eq(follow(link), oldest) {
            link = &Gc::as_ref(follow(link)).chain;
        }
        link.set(m, oldest.chain.get());
    }

    fn fold_keys(&self, mut h: u64) -> u64 {
        let mut entry = follow(&self.head.next);
        while !Gc::ptr_eq(entry, self.head) {
            h = fold(h, entry.key);
            entry = follow(&entry.next);
        }
        h
    }
}

fn skewed_key(rng: &mut Rng, n: usize) -> u64 {
    let first = rng.below(9 * n / 2);
    let second = rng.below(1 + first);
    rng.below(1 + second) as u64
}

pub fn run(heap: &Heap, meter: &mut Meter, size: Size, seed: u64) -> u64 {
    let (n, steps) = (size.pick([10_000, 400_000, 4_000_000]), size.steps([150_000, 4_000_000, 40_000_000]));
    let (mut rng, mut h, mut misses) = (Rng(seed), 0, 0);
    heap.enter(|m| {
        let mut cache = m.root(Cache::new(m, n));
        meter
            .for_set_up()
            .run(m, &mut cache, n, BATCH, |m, cache, s| cache.add(m, (n - 1 - s) as u64, &mut rng));
        meter.run(m, &mut cache, steps, BATCH, |m, cache, _| {
            let key = skewed_key(&mut rng, n);
            if let Some(entry) = cache.find(key) {
                h = fold(h, digest(&entry.value));
                unlink(m, entry);
                cache.push_front(m, entry);
            } else {
                misses += 1;
                cache.evict_oldest(m);
                cache.add(m, key, &mut rng);
            }
        });
        fold(cache.borrow(m).fold_keys(h), misses)
    })
}
