//! Allocating on one thread and on two. The time is the wall clock's for each object, so perfect
//! scaling halves it.

use std::thread;
use std::time::{Duration, Instant};

use criterion::Criterion;
use tenure::{Gc, Heap};

use crate::contest::{Contest, keep, time_batches};

/// Times `count` operations shared evenly among threads.
fn split(count: u64, threads: u64, work: impl Fn(u64) + Sync) -> Duration {
    let start = Instant::now();
    thread::scope(|scope| {
        for _ in 0..threads {
            scope.spawn(|| work(count.div_ceil(threads)));
        }
    });
    start.elapsed()
}

fn allocate(heap: &Heap, count: u64) {
    heap.enter(|m| {
        time_batches(count, 1024, |batch| {
            (0..batch).for_each(|k| keep(Gc::new(m, [k; 3])));
            m.safepoint();
        })
    });
}

pub fn bench(criterion: &mut Criterion) {
    for threads in [1, 2] {
        let heap = Heap::default();
        Contest::new(criterion, &format!("threads/{threads} allocating"))
            .custom("tenure", |count| split(count, threads, |count| allocate(&heap, count)))
            .custom("box", |count| {
                split(count, threads, |count| (0..count).for_each(|k| keep(Box::new([k; 3]))))
            });
    }
}
