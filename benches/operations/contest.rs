//! Times one operation on several memory managers. Each reclaims its garbage on the clock.

use std::time::{Duration, Instant};

use bumpalo::Bump;
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode};
use gc_arena::metrics::Pacing;
use gc_arena::{Arena, Mutation, Rootable};
use tenure::{Heap, Mutator};

/// A group of benchmarks, each reported as the time of one operation.
pub struct Contest<'c> {
    group: BenchmarkGroup<'c, WallTime>,
    /// Operations between two chances to reclaim memory.
    batch: u64,
}

impl<'c> Contest<'c> {
    pub fn new(criterion: &'c mut Criterion, name: &str) -> Self {
        Self::allocating(criterion, name, 64)
    }

    /// For an operation that allocates about `bytes`. A batch allocates 64 KiB.
    pub fn allocating(criterion: &'c mut Criterion, name: &str, bytes: usize) -> Self {
        let mut group = criterion.benchmark_group(name);
        // Long, equal samples, so that each holds its share of the collections.
        group.sampling_mode(SamplingMode::Flat);
        Self { group, batch: ((64 << 10) / bytes as u64).max(1) }
    }

    /// Times `run`, which performs the given number of operations and says how long they took.
    pub fn custom(&mut self, name: &str, mut run: impl FnMut(u64) -> Duration) -> &mut Self {
        self.group.bench_function(name, |bencher| bencher.iter_custom(&mut run));
        self
    }

    /// Times `batch`, which performs the given number of operations and then reclaims memory.
    pub fn batches(&mut self, name: &str, mut batch: impl FnMut(u64)) -> &mut Self {
        let size = self.batch;
        self.custom(name, |count| time_batches(count, size, &mut batch))
    }

    /// Times an operation that needs no context, as those of `Box` and `Rc` do not.
    pub fn plain(&mut self, name: &str, mut operation: impl FnMut()) -> &mut Self {
        self.batches(name, |count| (0..count).for_each(|_| operation()))
    }

    pub fn tenure(&mut self, mut operation: impl FnMut(&Mutator)) -> &mut Self {
        self.tenure_with("tenure", |_| (), |m, (), count| (0..count).for_each(|_| operation(m)))
    }

    /// Times batches on a heap of their own, with a safepoint after each. `set_up` runs once, and only
    /// if the benchmark is selected.
    pub fn tenure_with<S>(
        &mut self,
        name: &str,
        set_up: impl Fn(&mut Mutator) -> S,
        mut batch: impl FnMut(&mut Mutator, &mut S, u64),
    ) -> &mut Self {
        let (size, mut prepared) = (self.batch, None);
        self.custom(name, |count| {
            let (state, heap) = prepared.get_or_insert_with(|| {
                let heap = Heap::default();
                (heap.enter(&set_up), heap)
            });
            heap.enter(|m| {
                time_batches(count, size, |count| {
                    batch(m, state, count);
                    m.safepoint();
                })
            })
        })
    }

    /// Resets the arena after each batch, so its memory stays in the cache: the floor.
    pub fn bumpalo(&mut self, mut operation: impl FnMut(&Bump)) -> &mut Self {
        let mut bump = Bump::new();
        self.batches("bumpalo", |count| {
            (0..count).for_each(|_| operation(&bump));
            bump.reset();
        })
    }

    pub fn gc_arena(&mut self, mut operation: impl FnMut(&Mutation)) -> &mut Self {
        self.gc_arena_batches(|mc, count| (0..count).for_each(|_| operation(mc)))
    }

    /// Collects after each batch that left garbage, while that is still in the cache.
    pub fn gc_arena_batches(&mut self, mut batch: impl FnMut(&Mutation, u64)) -> &mut Self {
        let mut arena = Arena::<Rootable![()]>::new(|_| ());
        arena.metrics().set_pacing(Pacing { min_sleep: 0, ..Pacing::STOP_THE_WORLD });
        self.batches("gc-arena", |count| {
            arena.mutate(|mc, ()| batch(mc, count));
            arena.collect_debt();
        })
    }
}

/// Performs `count` operations, `size` at a time.
pub fn time_batches(count: u64, size: u64, mut batch: impl FnMut(u64)) -> Duration {
    let start = Instant::now();
    for done in (0..count).step_by(size as usize) {
        batch(size.min(count - done));
    }
    start.elapsed()
}

/// Makes a value escape, so that the work of making it cannot be optimised away.
pub fn keep<T>(value: T) {
    std::hint::black_box(value);
}
