//! A cache that worker threads share: a map with `Gc` keys behind a reader-writer lock. Readers count no references,
//! and an evicted page stays valid for whoever still holds it. With the `rayon` feature, the pages
//! that are left at the end are ranked in parallel.
//!
//! ```text
//! cargo run --release --example shared_cache --features rayon
//! ```
#![forbid(unsafe_code)]

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use tenure::{Gc, GcMap, GcRwLock, Global, Heap, HeapError, Mutator, Share, Trace};

const WORKERS: u64 = 4;
const CAPACITY: usize = 200;
const PATHS: u64 = 2000;

#[derive(Trace, Share)]
struct Page<'gc> {
    path: Gc<'gc, str>,
    text: Gc<'gc, str>,
    hits: AtomicU64,
}

/// When it is full, the oldest page goes.
#[derive(Trace, Share, Default)]
struct Cache<'gc>(GcRwLock<GcMap<'gc, Gc<'gc, str>, Gc<'gc, Page<'gc>>>>);

impl<'gc> Cache<'gc> {
    fn get(&self, m: &Mutator, path: &str) -> Option<Gc<'gc, Page<'gc>>> {
        self.0.read(m).get(path).copied()
    }

    fn insert(&self, m: &'gc Mutator, path: &str, text: &str) -> Gc<'gc, Page<'gc>> {
        let (path, text) = (Gc::from_str(m, path), Gc::from_str(m, text));
        let (page, pages) = (Gc::new(m, Page { path, text, hits: AtomicU64::new(0) }), self.0.write(m));
        pages.insert(m, path, page);
        if pages.len() > CAPACITY {
            pages.pop_first();
        }
        page
    }
}

/// Stands for slow work, such as a query.
fn render(path: &str) -> String {
    format!("<h1>{path}</h1>")
}

/// Returns how many of the requests were hits.
fn serve(m: &mut Mutator, cache: &Global<Cache<'static>>, paths: impl Iterator<Item = String>) -> u64 {
    let mut hits = 0;
    for path in paths {
        let page = if let Some(page) = cache.borrow(m).get(m, &path) {
            hits += 1;
            page.hits.fetch_add(1, Relaxed);
            page
        } else {
            // Other threads may collect while this one waits.
            let text = m.blocking(|| render(&path));
            cache.borrow(m).insert(m, &path, &text)
        };
        assert_eq!(*page.text, render(&page.path));
        assert_eq!(*page.path, path);
        m.safepoint();
    }
    hits
}

/// A line for each page in the cache, the most wanted first.
#[cfg(feature = "rayon")]
fn ranking(m: &mut Mutator, cache: &Global<Cache<'static>>) -> Vec<String> {
    let pages = m.root(Gc::from_iter(m, cache.borrow(m).0.read(m).values().copied()));
    let ranked = pages.par_sort_by(m, |_, a, b| b.hits.load(Relaxed).cmp(&a.hits.load(Relaxed)));
    let lines = ranked.par_map::<Gc<str>>(m, |m, page| {
        Gc::from_str(m, &format!("{:8} {}", page.hits.load(Relaxed), page.path))
    });
    lines.get(m).iter().map(|line| line.to_string()).collect()
}

fn run(heap: &Heap, cache: &Global<Cache<'static>>, requests: u64) -> u64 {
    // This thread is outside the heap while it joins, so it delays no collection.
    thread::scope(|scope| {
        let spawn = |worker| {
            let paths = (worker..worker + requests).map(|request| format!("/{}", request * request % PATHS));
            scope.spawn(move || heap.enter(|m| serve(m, cache, paths)))
        };
        let workers: Vec<_> = (0..WORKERS).map(spawn).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).sum()
    })
}

fn main() -> Result<(), HeapError> {
    let (heap, requests) = (Heap::from_env()?, 1_000_000);
    let cache = heap.enter(|m| m.global(Cache::default()));
    let (hits, collections) = (run(&heap, &cache, requests), heap.stats().collections());
    println!("{hits} hits in {} requests, with {collections} collections", WORKERS * requests);
    #[cfg(feature = "rayon")]
    heap.enter(|m| ranking(m, &cache)).iter().take(3).for_each(|line| println!("{line}"));
    Ok(())
}

#[test]
fn workers_get_the_right_pages_while_others_evict_and_collect() {
    for (flags, requests) in [("", 600), ("-Xmx8m -XX:+ScavengeALot -XX:+VerifyAfterGC", 30)] {
        let heap = Heap::new(flags.parse().unwrap()).unwrap();
        let cache = heap.enter(|m| m.global(Cache::default()));
        assert!(run(&heap, &cache, requests) > 0);
        #[cfg(feature = "rayon")]
        {
            let ranking = heap.enter(|m| ranking(m, &cache));
            assert!((1..=CAPACITY).contains(&ranking.len()) && ranking.is_sorted_by(|a, b| a[..8] >= b[..8]));
        }
    }
}
