//! Weak references and identity hashes. Each time includes the collections that clear what dies.

use std::hint::black_box;
use std::rc::Rc;

use criterion::Criterion;
use tenure::{FinalizationQueue, Gc, InternSet, Mutator, Weak, WeakMap};

use crate::contest::{Contest, keep};

pub fn bench(criterion: &mut Criterion) {
    pointers(criterion);
    tables(criterion);
    for length in [100_000, 1_000_000] {
        chain(criterion, length);
    }
}

fn pointers(criterion: &mut Criterion) {
    Contest::new(criterion, "weak/new object and pointer")
        .tenure(|m| keep(Weak::new(m, Gc::new(m, 0_u64))))
        .plain("rc", || keep(Rc::downgrade(&Rc::new(0_u64))));
    let strong = Rc::new(0_u64);
    let weak = Rc::downgrade(&strong);
    Contest::new(criterion, "weak/upgrade")
        .tenure_with(
            "tenure",
            |_| (),
            |m, (), count| {
                let weak = Weak::new(m, Gc::new(m, 0_u64));
                (0..count).for_each(|_| keep(black_box(weak).upgrade()));
            },
        )
        .plain("rc", || keep(black_box(&weak).upgrade()));
    Contest::new(criterion, "weak/identity hash of a new object")
        .tenure(|m| keep(Gc::identity_hash(Gc::new(m, 0_u64))));
}

fn tables(criterion: &mut Criterion) {
    let mut serial = 0_u64;
    Contest::new(criterion, "weak/tables")
        .tenure_with(
            "intern a known string",
            |m| m.root(InternSet::<str>::new()),
            |m, names, count| (0..count).for_each(|_| keep(names.borrow(m).intern(m, black_box("length")))),
        )
        .tenure_with(
            "intern a value that dies",
            |m| m.root(InternSet::<u64>::new()),
            |m, numbers, count| {
                for number in serial..serial + count {
                    numbers.borrow(m).intern_with(m, number, |&known| number == known, || Gc::new(m, number));
                }
                serial += count;
            },
        )
        .tenure_with(
            "map a key that dies",
            |m| m.root(WeakMap::<(), u64>::new()),
            |m, map, count| (0..count).for_each(|number| _ = map.borrow(m).insert(m, Gc::new(m, ()), number)),
        )
        .tenure_with(
            "register and finalize",
            |m| m.root(FinalizationQueue::<u64>::new()),
            |m, queue, count| {
                (0..count).for_each(|number| _ = queue.borrow(m).register(m, Gc::new(m, ()), number));
                queue.borrow(m).drain().for_each(keep);
            },
        );
}

/// A full collection in which each entry's key is reachable only from another entry's value.
fn chain(criterion: &mut Criterion, length: usize) {
    let set_up = |m: &mut Mutator| {
        let (map, keys) = (WeakMap::new(), Vec::from_iter((0..=length).map(|number| Gc::new(m, number))));
        for index in (0..length).map(|step| step * 611_953 % length) {
            map.insert(m, keys[index], keys[index + 1]);
        }
        m.root((map, keys[0]))
    };
    Contest::allocating(criterion, "weak/chain", usize::MAX).tenure_with(
        &length.to_string(),
        set_up,
        |m, _, _| m.collect_full(),
    );
}
