//! Heaps, and data of known size to put in them.

use std::time::Duration;

use tenure::{Gc, Heap, HeapStats, Mutator, OutOfMemory, Root};

pub const KIB: usize = 1 << 10;
pub const MIB: usize = 1 << 20;

/// The three ways to collect the old generation.
pub const COLLECTORS: [&str; 3] = ["", "-XX:+UseConcMarkSweepGC", "-XX:+UseG1GC"];

/// The two that have cycles, set to start one whenever there is none.
pub const EAGER: [&str; 2] = [
    "-XX:+UseConcMarkSweepGC -XX:CMSInitiatingOccupancyFraction=0",
    "-XX:+UseG1GC -XX:InitiatingHeapOccupancyPercent=0",
];

pub type Blocks = Root<Vec<Gc<'static, str>>>;

/// WebAssembly refuses the flags that ask for helper threads, so there the same test runs without them.
pub fn heap(flags: &str) -> Heap {
    let needs_threads = |flag: &str| {
        ["+UseParallelGC", "+UseParNewGC", "ParallelGCThreads"].iter().any(|name| flag.contains(name))
    };
    let usable = flags.split(' ').filter(|flag| !(cfg!(target_family = "wasm") && needs_threads(flag)));
    Heap::new(Vec::from_iter(usable).join(" ").parse().unwrap()).unwrap()
}

/// Text that makes an object of exactly `size` bytes, with its header and length.
pub fn filler(size: usize) -> String {
    "x".repeat(size - 16)
}

/// Roots `count` objects of `size` bytes, with a safepoint after each.
pub fn try_keep(m: &mut Mutator, count: usize, size: usize) -> Result<Blocks, OutOfMemory> {
    let (mut blocks, text) = (Blocks::new(m, Vec::new()), filler(size));
    for _ in 0..count {
        blocks.borrow_mut(m).push(Gc::try_from_str(m, &text)?);
        m.safepoint();
    }
    Ok(blocks)
}

pub fn keep(m: &mut Mutator, count: usize, size: usize) -> Blocks {
    try_keep(m, count, size).unwrap()
}

/// Allocates `bytes` of garbage in objects of `size`, with a safepoint after each.
pub fn churn(m: &mut Mutator, bytes: usize, size: usize) {
    let text = filler(size);
    for _ in 0..bytes / size {
        Gc::from_str(m, &text);
        m.safepoint();
    }
}

/// Finishes the cycle that is under way, which may have marked what has died since, and then another if the
/// heap thinks that worthwhile.
pub fn finish_cycles(m: &mut Mutator) {
    for _ in 0..2 {
        while m.collect_for(Duration::from_secs(1)) {}
    }
}

#[track_caller]
pub fn assert_intact(m: &Mutator, blocks: &Blocks, count: usize, size: usize) {
    let text = filler(size);
    assert_eq!(blocks.borrow(m).iter().filter(|block| ***block == *text).count(), count);
}

/// Eden and both survivor spaces.
pub fn young_size(stats: &HeapStats) -> usize {
    stats.eden.capacity + 2 * stats.survivor.capacity
}
