//! Young collections that must take no longer than one in an empty heap.

use criterion::Criterion;
use tenure::{Gc, GcCell, Heap, HeapConfig, Mutator, Trace};

use crate::contest::{Contest, time_batches};

const MILLION: usize = 1_000_000;

/// With its header, 64 bytes.
#[derive(Trace)]
struct Node<'gc> {
    next: Option<Gc<'gc, Node<'gc>>>,
    data: [u64; 6],
}

pub fn bench(criterion: &mut Criterion) {
    let mut contest = Contest::new(criterion, "young pause");
    beside(&mut contest, "in an empty heap", |_| ());
    beside(&mut contest, "beside 1 GiB of clean old data", |m| {
        let mut list = m.root(None::<Gc<Node>>);
        for _ in 0..1024 {
            let longer = (0..(1 << 20) / 64)
                .fold(list.get(m), |next, k| Some(Gc::new(m, Node { next, data: [k; 6] })));
            list.set(m, longer);
            m.safepoint();
        }
        list
    });
    beside(&mut contest, "after a million roots were dropped", |m| {
        let object = Gc::new(m, 0_u64);
        let mut roots: Vec<_> = (0..=MILLION).map(|_| m.root(object)).collect();
        // The last one stays, so that the shadow stack cannot simply shrink.
        roots.pop()
    });
    beside(&mut contest, "beside a million off-heap cells", |m| m.root(off_heap_cells(m)));
    time_pause(
        &mut contest,
        "beside a million off-heap cells, their owner's neighbour written",
        |m| m.root((off_heap_cells(m), Gc::new(m, GcCell::new(Gc::new(m, 0_u64))))),
        |m, pair| pair.get(m).1.set(m, Gc::new(m, 1)),
    );
}

fn off_heap_cells(m: &Mutator) -> Gc<'_, Vec<GcCell<Gc<'_, u64>>>> {
    let object = Gc::new(m, 0);
    Gc::new(m, (0..MILLION).map(|_| GcCell::new(object)).collect())
}

/// Times the pause in a heap that holds what `set_up` returns, and leaves that untouched. The one
/// survivor is stored in the middle of an array, so that its dirty card covers no other object.
fn beside<S>(contest: &mut Contest, name: &str, set_up: impl Fn(&mut Mutator) -> S) {
    time_pause(
        contest,
        name,
        |m| (set_up(m), m.root(Gc::from_fn(m, 256, |_| GcCell::new(None::<Gc<u64>>)))),
        |m, (_, cells)| cells.get(m)[128].set(m, Some(Gc::new(m, 1))),
    );
}

/// Promotes what `set_up` returns, and then times `store` followed by a young collection.
fn time_pause<S>(
    contest: &mut Contest,
    name: &str,
    set_up: impl Fn(&mut Mutator) -> S,
    store: impl Fn(&Mutator, &S),
) {
    let mut prepared = None;
    contest.custom(name, |count| {
        let (kept, heap) = prepared.get_or_insert_with(|| {
            let heap = Heap::new(HeapConfig::builder().max_size(3 << 30).env().build().unwrap()).unwrap();
            let kept = heap.enter(&set_up);
            heap.enter(|m| (0..16).for_each(|_| m.collect_minor()));
            (kept, heap)
        });
        heap.enter(|m| {
            time_batches(count, 1, |_| {
                store(m, kept);
                m.collect_minor();
            })
        })
    });
}
