//! Storing a pointer in an object.

use std::cell::Cell;
use std::hint::black_box;
use std::rc::Rc;
use std::sync::{Arc, Mutex};

use criterion::Criterion;
use tenure::{Gc, GcAtomic, GcCell, GcMutex, GcRefCell, Mutator};

use crate::contest::Contest;

const SLOTS: usize = 1 << 16;

pub fn bench(criterion: &mut Criterion) {
    cell(criterion);
    array(criterion);
    ref_cell(criterion);
    shared(criterion);
}

pub fn promoted<R>(m: &mut Mutator, make: impl FnOnce(&Mutator) -> R) -> R {
    let roots = make(m);
    (0..16).for_each(|_| m.collect_minor());
    roots
}

/// Times storing a young `$value` in an old `$owner`.
macro_rules! young_into_old {
    ($contest:expr, $name:expr, |$m:ident, $value:ident| $make:expr, |$owner:ident| $store:expr) => {
        $contest.tenure_with(
            $name,
            |m| {
                promoted(m, |$m| {
                    let $value = Gc::new($m, 0_u64);
                    $m.root(Gc::new($m, $make))
                })
            },
            |$m, owner, count| {
                let (owner, value) = (owner.get($m), Gc::new($m, 1_u64));
                for _ in 0..count {
                    let ($owner, $value) = (black_box(owner), black_box(value));
                    $store;
                }
            },
        )
    };
}

fn cell(criterion: &mut Criterion) {
    let mut contest = Contest::new(criterion, "barrier/cell");
    young_into_old!(contest, "tenure, young into old", |m, value| GcCell::new(value), |cell| cell
        .set(m, value));
    young_into_old!(contest, "tenure, young into a Box", |m, value| Box::new(GcCell::new(value)), |cell| {
        cell.set(m, value)
    });
    let (rc_cell, rc) = (Rc::new(Cell::new(Rc::new(0_u64))), Rc::new(1_u64));
    contest
        .tenure_with(
            "tenure, old into old",
            |m| promoted(m, |m| m.root(Gc::new(m, GcCell::new(Gc::new(m, 0_u64))))),
            |m, cell, count| {
                let (cell, value) = (cell.get(m), cell.get(m).get());
                (0..count).for_each(|_| black_box(cell).set(m, black_box(value)));
            },
        )
        .tenure_with(
            "tenure, young into young",
            |_| (),
            |m, (), count| {
                let value = Gc::new(m, 0_u64);
                let cell = Gc::new(m, GcCell::new(value));
                (0..count).for_each(|_| black_box(cell).set(m, black_box(value)));
            },
        )
        .plain("rc", || black_box(&*rc_cell).set(Rc::clone(black_box(&rc))))
        .gc_arena_batches(|mc, count| {
            let value = gc_arena::Gc::new(mc, 0_u64);
            let cell = gc_arena::Gc::new(mc, gc_arena::Lock::new(value));
            (0..count).for_each(|_| black_box(cell).set(mc, black_box(value)));
        });
}

/// Stores of fresh objects all over an old array, so the time includes scanning the dirty cards.
fn array(criterion: &mut Criterion) {
    let mut index = 0;
    let mut next_index = || {
        index = (index + 40_503) % SLOTS;
        index
    };
    let mut rcs = vec![None; SLOTS];
    Contest::new(criterion, "barrier/fresh object into array")
        .tenure_with(
            "tenure",
            |m| promoted(m, |m| m.root(Gc::from_fn(m, SLOTS, |_| GcCell::new(None::<Gc<u64>>)))),
            |m, slots, count| {
                let slots = slots.get(m);
                (0..count).for_each(|k| slots[next_index()].set(m, Some(Gc::new(m, k))));
            },
        )
        .plain("rc", || rcs[next_index()] = Some(Rc::new(0_u64)));
}

fn ref_cell(criterion: &mut Criterion) {
    let mut contest = Contest::new(criterion, "barrier/ref cell");
    young_into_old!(contest, "tenure", |m, value| GcRefCell::new(value), |cell| *cell.borrow_mut(m) = value);
    contest.gc_arena_batches(|mc, count| {
        let value = gc_arena::Gc::new(mc, 0_u64);
        let cell = gc_arena::Gc::new(mc, gc_arena::RefLock::new(value));
        (0..count).for_each(|_| *black_box(cell).borrow_mut(mc) = black_box(value));
    });
}

fn shared(criterion: &mut Criterion) {
    let mut contest = Contest::new(criterion, "barrier/shared");
    young_into_old!(contest, "tenure, atomic", |m, value| GcAtomic::new(value), |cell| cell.store(m, value));
    young_into_old!(contest, "tenure, mutex", |m, value| GcMutex::new(value), |cell| *cell.lock(m) = value);
    let (mutex, arc) = (Mutex::new(Arc::new(0_u64)), Arc::new(1_u64));
    contest.plain("arc in a mutex", || *black_box(&mutex).lock().unwrap() = Arc::clone(black_box(&arc)));
}
