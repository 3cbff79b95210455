//! In-heap collections beside those of `std`. Each time is that of one pass over all the elements.

use std::collections::HashMap;
use std::hint::black_box;

use criterion::Criterion;
use tenure::{Gc, GcMap, GcVec, Mutator, WeakMap};

use crate::barrier::promoted;
use crate::contest::{Contest, keep};

pub fn bench(criterion: &mut Criterion) {
    for size in [8, 1000, 1_000_000] {
        push(criterion, size);
        index(criterion, size);
        insert(criterion, size);
        look_up(criterion, size);
    }
    young_pause(criterion);
}

/// Every index below `size` once, in an order that defeats prefetching and vectorising.
fn scattered(size: usize) -> Vec<usize> {
    (0..size).map(|step| step * 611_953 % size).collect()
}

fn push(criterion: &mut Criterion, size: usize) {
    Contest::allocating(criterion, &format!("collections/push {size}"), 16 * size)
        .tenure(|m| {
            let vector = GcVec::new();
            (0..black_box(size)).for_each(|number| vector.push(m, number));
            keep(vector);
        })
        .tenure_with(
            "tenure, from_iter",
            |_| (),
            |m, (), count| {
                (0..count).for_each(|_| keep(GcVec::from_iter(m, 0..black_box(size))));
            },
        )
        .plain("std", || {
            let mut vector = Vec::new();
            (0..black_box(size)).for_each(|number| vector.push(number));
            keep(vector);
        });
}

fn index(criterion: &mut Criterion, size: usize) {
    let (order, mut vector) = (scattered(size), Vec::from_iter(0..size));
    let set_up = |m: &mut Mutator| m.root(Gc::new(m, GcVec::from_iter(m, 0..size)));
    Contest::allocating(criterion, &format!("collections/get {size}"), size)
        .tenure_with("tenure", set_up, |m, vector, count| {
            let vector = vector.get(m);
            for _ in 0..count {
                let vector = black_box(vector);
                keep(order.iter().map(|&index| vector.get(index).unwrap()).sum::<usize>());
            }
        })
        .plain("std", || {
            let vector = black_box(&vector);
            keep(order.iter().map(|&index| vector[index]).sum::<usize>());
        });
    Contest::allocating(criterion, &format!("collections/set {size}"), size)
        .tenure_with("tenure", set_up, |m, vector, count| {
            let vector = vector.get(m);
            for _ in 0..count {
                let vector = black_box(vector);
                order.iter().for_each(|&index| _ = vector.set(m, index, index));
            }
        })
        .tenure_with("tenure, through a guard", set_up, |m, vector, count| {
            let vector = vector.get(m);
            for _ in 0..count {
                let mut elements = Gc::as_ref(black_box(vector)).borrow_mut(m);
                order.iter().for_each(|&index| elements[index] = index);
            }
        })
        .plain("std", || {
            let vector = black_box(&mut vector);
            order.iter().for_each(|&index| vector[index] = index);
        });
}

fn insert(criterion: &mut Criterion, size: usize) {
    let keys = scattered(size);
    Contest::allocating(criterion, &format!("collections/insert {size}"), 64 * size)
        .tenure(|m| {
            let map = GcMap::new();
            keys.iter().for_each(|&key| _ = map.insert(m, key, key));
            keep(map);
        })
        .plain("std", || {
            let mut map = HashMap::new();
            keys.iter().for_each(|&key| _ = map.insert(key, key));
            keep(map);
        });
}

fn look_up(criterion: &mut Criterion, size: usize) {
    let entries = || (0..size).map(|key| (key, key));
    for (outcome, offset) in [("hit", 0), ("miss", size)] {
        let keys = Vec::from_iter(scattered(size).into_iter().map(|key| key + offset));
        let map = std::cell::LazyCell::new(|| HashMap::<_, _>::from_iter(entries()));
        Contest::allocating(criterion, &format!("collections/{outcome} {size}"), size)
            .tenure_with(
                "tenure",
                |m| m.root(GcMap::from_iter(m, entries())),
                |m, map, count| {
                    for _ in 0..count {
                        let map = black_box(map.borrow(m));
                        keep(keys.iter().filter_map(|key| map.get(key)).sum::<usize>());
                    }
                },
            )
            .plain("std", || {
                let map = black_box(&*map);
                keep(keys.iter().filter_map(|key| map.get(key)).sum::<usize>());
            });
    }
}

/// One write of a young pointer to a large old collection, and the young collection after it.
fn young_pause(criterion: &mut Criterion) {
    Contest::allocating(criterion, "collections/write and young pause", usize::MAX)
        .tenure_with(
            "vector",
            |m| promoted(m, |m| m.root(GcVec::from_iter(m, million(m)))),
            |m, vector, _| {
                vector.borrow(m).set(m, 500_000, Gc::new(m, 0));
                m.collect_minor();
            },
        )
        .tenure_with(
            "map",
            |m| promoted(m, |m| m.root(GcMap::from_iter(m, (0..).zip(million(m))))),
            |m, map, _| {
                map.borrow(m).insert(m, 500_000, Gc::new(m, 0));
                m.collect_minor();
            },
        )
        .tenure_with(
            "weak map",
            |m| {
                promoted(m, |m| {
                    let (map, keys) = (WeakMap::new(), GcVec::from_iter(m, million(m)));
                    keys.iter().for_each(|key| _ = map.insert(m, key, 0));
                    m.root((map, keys))
                })
            },
            |m, both, _| {
                let (map, keys) = both.borrow(m);
                map.insert(m, keys.get(500_000).unwrap(), 1);
                m.collect_minor();
            },
        );
}

fn million(m: &Mutator) -> impl Iterator<Item = Gc<'_, usize>> {
    (0..1_000_000).map(|number| Gc::new(m, number))
}
