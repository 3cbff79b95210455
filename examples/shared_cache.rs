//! A cache that worker threads share. Readers take no lock and count no references, and an evicted
//! entry stays valid for whoever still holds it.
//!
//! ```text
//! cargo run --release --example shared_cache
//! ```
#![forbid(unsafe_code)]

use std::thread;

use tenure::{Gc, GcAtomic, Global, Heap, HeapError, Mutator, Share, Trace};

const WORKERS: u64 = 4;
const SLOTS: usize = 1024;
const KEYS: u64 = 2000;

#[derive(Trace, Share)]
struct Entry<'gc> {
    key: u64,
    page: Gc<'gc, str>,
}

/// Each key has one slot, and evicts whatever was there.
#[derive(Trace, Share)]
struct Cache<'gc>(Gc<'gc, [GcAtomic<Option<Gc<'gc, Entry<'gc>>>>]>);

impl<'gc> Cache<'gc> {
    fn new(m: &'gc Mutator) -> Self {
        Self(Gc::from_fn(m, SLOTS, |_| GcAtomic::new(None)))
    }

    fn get(&self, key: u64) -> Option<Gc<'gc, str>> {
        self.0[key as usize % SLOTS].load().filter(|entry| entry.key == key).map(|entry| entry.page)
    }

    fn insert(&self, m: &'gc Mutator, key: u64, page: &str) -> Gc<'gc, str> {
        let page = Gc::from_str(m, page);
        self.0[key as usize % SLOTS].store(m, Some(Gc::new(m, Entry { key, page })));
        page
    }
}

/// Stands for slow work, such as a query.
fn render(key: u64) -> String {
    format!("<h1>Page {key}</h1>")
}

/// Returns how many of the requests were hits.
fn serve(m: &mut Mutator, cache: &Global<Cache<'static>>, keys: impl Iterator<Item = u64>) -> u64 {
    let mut hits = 0;
    for key in keys {
        let page = if let Some(page) = cache.borrow(m).get(key) {
            hits += 1;
            page
        } else {
            // Other threads may collect while this one waits.
            let text = m.blocking(|| render(key));
            cache.borrow(m).insert(m, key, &text)
        };
        assert_eq!(*page, render(key));
        m.safepoint();
    }
    hits
}

fn run(heap: &Heap, requests: u64) -> u64 {
    let cache = &heap.enter(|m| m.global(Cache::new(m)));
    // This thread is outside the heap while it joins, so it delays no collection.
    thread::scope(|scope| {
        let spawn = |worker| {
            let keys = (worker..worker + requests).map(|request| request * request % KEYS);
            scope.spawn(move || heap.enter(|m| serve(m, cache, keys)))
        };
        let workers: Vec<_> = (0..WORKERS).map(spawn).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).sum()
    })
}

fn main() -> Result<(), HeapError> {
    let (heap, requests) = (Heap::from_env()?, 1_000_000);
    let hits = run(&heap, requests);
    println!(
        "{hits} hits in {} requests, with {} collections",
        WORKERS * requests,
        heap.stats().collections()
    );
    Ok(())
}

#[test]
fn workers_get_the_right_pages_while_others_evict_and_collect() {
    for flags in ["", "-Xmx8m -XX:+ScavengeALot -XX:+VerifyAfterGC"] {
        assert!(run(&Heap::new(flags.parse().unwrap()).unwrap(), 30) > 0);
    }
}
