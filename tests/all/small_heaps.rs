//! With no flags, a heap takes little more than its live data, and a small one keeps all of that young.

use tenure::{Gc, GcCell, GcVec, Mutator, Root, Trace, Weak, WeakMap};

use crate::fixtures::{Counted, Drops};
use crate::load::{KIB, MIB, heap};

type Link<'gc> = GcCell<Option<Gc<'gc, Message<'gc>>>>;

/// A dead one still points to the next, as in most queues.
#[derive(Trace)]
struct Message<'gc> {
    number: usize,
    next: Link<'gc>,
    /// The same again, in a cell outside the heap.
    also_next: Vec<Link<'gc>>,
    body: Gc<'gc, [u8]>,
    _counted: Counted,
}

#[derive(Trace)]
struct Queue<'gc> {
    head: Gc<'gc, Message<'gc>>,
    tail: Gc<'gc, Message<'gc>>,
    /// A large and a fixed object, which stay old. They point to the first message that is never taken out.
    table: Gc<'gc, [Link<'gc>]>,
    pinned: Gc<'gc, Link<'gc>>,
    weak: Weak<'gc, Message<'gc>>,
}

const BODY: usize = 400;
const HINT: usize = 10;

fn message<'gc>(m: &'gc Mutator, number: usize, drops: &Drops) -> Gc<'gc, Message<'gc>> {
    let (next, body) = (GcCell::new(None), Gc::from_fn(m, BODY, |_| number as u8));
    let message =
        Gc::new(m, Message { number, also_next: vec![next.clone()], next, body, _counted: drops.counted() });
    m.add_pressure(HINT);
    message
}

fn queue(m: &Mutator, drops: &Drops) -> Root<Queue<'static>> {
    let (first, kept) = (message(m, 0, drops), message(m, usize::MAX, drops));
    let table = Gc::from_fn(m, 10_000, |_| GcCell::new(Some(kept)));
    let pinned = Gc::new_fixed(m, GcCell::new(Some(kept)));
    m.root(Queue { head: first, tail: first, table, pinned, weak: Weak::new(m, kept) })
}

/// Puts `count` messages through, keeping the last `length`.
fn pass(m: &mut Mutator, queue: &mut Root<Queue<'static>>, drops: &Drops, count: usize, length: usize) {
    for _ in 0..count {
        let queue = queue.borrow_mut(m);
        let last = message(m, queue.tail.number + 1, drops);
        queue.tail.next.set(m, Some(last));
        queue.tail.also_next[0].set(m, Some(last));
        queue.tail = last;
        while last.number - queue.head.number >= length {
            let next = queue.head.next.get().unwrap();
            assert!(Gc::ptr_eq(next, queue.head.also_next[0].get().unwrap()));
            assert_eq!((next.number, next.body[BODY - 1]), (queue.head.number + 1, next.number as u8));
            queue.head = next;
        }
        m.safepoint();
    }
}

#[test]
fn a_short_queue_ends_up_with_nothing_promoted() {
    const LENGTH: usize = 2000;
    let drops = Drops::default();
    heap("-XX:+VerifyAfterGC -XX:+VerifyBeforeGC").enter(|m| {
        // Young collections skip a root that is left alone, once it points to nothing young.
        let (mut queue, untouched) = (queue(m, &drops), m.root(Gc::from_str(m, "untouched")));
        pass(m, &mut queue, &drops, 100_000, LENGTH);
        let before = m.stats();
        pass(m, &mut queue, &drops, 100_000, LENGTH);
        let after = m.stats();
        let (promoted, allocated) = (after.promoted - before.promoted, after.allocated - before.allocated);
        assert!(promoted < allocated / 5, "{promoted} of {allocated} bytes");

        assert_eq!(&*untouched.get(m), "untouched");
        m.collect_full();
        assert_eq!(drops.count(), 200_001 - LENGTH);
        assert_eq!(m.stats().off_heap, (LENGTH + 1) * (HINT + size_of::<Link>()));
        let queue = queue.borrow(m);
        let kept = [queue.table[9999].get(), queue.pinned.get(), queue.weak.upgrade()];
        assert_eq!(kept.map(|message| message.unwrap().number), [usize::MAX; 3]);
    });
}

#[test]
fn both_generations_stay_within_twice_the_live_data() {
    let drops = Drops::default();
    heap("").enter(|m| {
        let mut queue = queue(m, &drops);
        // From all young, past what the survivor spaces hold, to mostly old.
        for length in [500, 5000, 12_000, 50_000] {
            let live = length * (BODY + 96) + 80 * KIB;
            for _ in 0..150 {
                pass(m, &mut queue, &drops, 1000, length);
                let stats = m.stats();
                let size = stats.eden.capacity + 2 * stats.survivor.capacity + stats.old.used;
                assert!(size < live * 18 / 10 + 8 * MIB, "{} KiB for {} KiB", size / KIB, live / KIB);
            }
        }
    });
}

#[test]
fn a_small_heap_with_a_weak_table_mostly_collects_its_young_generation() {
    heap("").enter(|m| {
        let state = m.root((GcVec::<Gc<[u8]>>::new(), WeakMap::<[u8], Gc<[u8]>>::new()));
        for step in 0..400_000 {
            let ((keys, table), key) = (state.borrow(m), Gc::from_fn(m, 100, |_| 0_u8));
            table.insert(m, key, Gc::from_fn(m, 100, |_| 0_u8));
            match keys.len() {
                ..1000 => keys.push(m, key),
                _ if step % 4 == 0 => _ = keys.set(m, step / 4 * 7919 % 1000, key),
                _ => {}
            }
            m.safepoint();
        }
        let stats = m.stats();
        assert!(stats.full_collections * 3 < stats.young_collections, "{stats:?}");
    });
}
