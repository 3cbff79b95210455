//! Counting what objects and roots own outside the heap.

use std::collections::VecDeque;

use tenure::{Gc, GcMap, GcVec, Mutator};

use crate::fixtures::{Counted, Drops, after_each_move, in_each_heap, make_old};
use crate::load::{COLLECTORS, EAGER, KIB, MIB, finish_cycles, heap};

#[test]
fn added_pressure_follows_its_object_until_that_dies() {
    in_each_heap(|m| {
        let drops = Drops::default();
        let hinted = |m: &Mutator, bytes| {
            let object = m.root(Gc::new(m, drops.counted()));
            m.add_pressure(bytes);
            object
        };
        let bystanders = m.root(Gc::from_fn(m, 100, |_| Gc::new(m, drops.counted())));
        let (large, small) = (hinted(m, 2 * MIB), hinted(m, 100 * KIB));
        drop(hinted(m, MIB));
        after_each_move(m, |m| assert_eq!(m.stats().off_heap, 2 * MIB + 100 * KIB));
        drop(bystanders);
        after_each_move(m, |m| assert_eq!(m.stats().off_heap, 2 * MIB + 100 * KIB));
        for (object, left) in [(large, 100 * KIB), (small, 0)] {
            drop(object);
            m.collect_full();
            assert_eq!(m.stats().off_heap, left);
        }
    });
}

#[test]
fn added_pressure_follows_its_object_through_a_cycle() {
    heap("-XX:+UseG1GC -XX:InitiatingHeapOccupancyPercent=0 -XX:G1HeapWastePercent=0").enter(|m| {
        let hinted = |_| (Gc::new(m, String::new()), m.add_pressure(KIB)).0;
        let mut objects = m.root((0..1000).map(hinted).collect::<Vec<_>>());
        make_old(m);
        for left in [100, 10] {
            objects.borrow_mut(m).truncate(left);
            finish_cycles(m);
            assert_eq!(m.stats().off_heap, left * KIB + 1000 * size_of::<Gc<String>>());
        }
    });
}

#[test]
fn added_pressure_has_the_dead_collected_in_proportion_to_the_living() {
    const ALIVE: usize = 64;
    for flags in COLLECTORS {
        heap(&format!("-Xmx256m -Xmn4m {flags}")).enter(|m| {
            let (mut recent, drops) = (m.root(VecDeque::<Gc<Counted>>::new()), Drops::default());
            for made in 1..=2000 {
                recent.borrow_mut(m).push_front(Gc::new(m, drops.counted()));
                m.add_pressure(MIB);
                recent.borrow_mut(m).truncate(ALIVE);
                (0..20).for_each(|_| _ = Gc::new(m, String::new()));
                m.safepoint();
                assert!(made - drops.count() < 5 * ALIVE, "{flags}: {} are held", made - drops.count());
            }
            let markings = m.stats().full_collections + m.stats().mark_sweep_cycles;
            assert!(markings < 2 * 2000 / ALIVE as u64, "{flags}: {markings} markings");
        });
    }
}

const OWNED: usize = 100 * KIB;

fn text() -> String {
    String::with_capacity(OWNED)
}

fn off_heap_after_a_young_collection(m: &mut Mutator) -> usize {
    m.collect_minor();
    m.stats().off_heap
}

#[test]
fn what_is_promoted_during_a_cycle_stays_counted() {
    for flags in EAGER {
        heap(&format!("-XX:MaxTenuringThreshold=0 {flags}")).enter(|m| {
            let mut owners = Vec::new();
            for count in 1..=20 {
                owners.push(m.root(Gc::new(m, text())));
                assert_eq!(off_heap_after_a_young_collection(m), count * OWNED, "{flags}");
            }
        });
    }
}

#[test]
fn whatever_leaves_an_old_vector_is_credited() {
    type Remove = for<'gc> fn(&'gc Mutator, &GcVec<'gc, String>);
    let removals: [(&str, Remove); 9] = [
        ("pop", |_, vector| _ = vector.pop()),
        ("truncate", |_, vector| vector.truncate(0)),
        ("clear", |_, vector| vector.clear()),
        ("remove", |m, vector| _ = vector.remove(m, 0)),
        ("swap_remove", |m, vector| _ = vector.swap_remove(m, 0)),
        ("drain", |m, vector| _ = vector.drain(m, ..)),
        ("retain", |m, vector| vector.retain(m, |_| false)),
        ("set", |m, vector| _ = vector.set(m, 0, String::new())),
        ("borrow_mut", |m, vector| vector.borrow_mut(m)[0] = String::new()),
    ];
    for (name, remove) in removals {
        heap("").enter(|m| {
            let vector = m.root(GcVec::<String>::with_capacity(m, 4));
            make_old(m);
            vector.borrow(m).push(m, text());
            assert_eq!(off_heap_after_a_young_collection(m), OWNED);
            remove(m, vector.borrow(m));
            assert_eq!(off_heap_after_a_young_collection(m), 0, "{name}");
        });
    }
}

#[test]
fn whatever_leaves_an_old_map_is_credited() {
    type Remove = for<'gc> fn(&'gc Mutator, &GcMap<'gc, u8, String>);
    let removals: [(&str, Remove); 8] = [
        ("remove", |_, map| _ = map.remove(&1)),
        ("pop_first", |_, map| _ = map.pop_first()),
        ("pop_last", |_, map| _ = map.pop_last()),
        ("clear", |_, map| map.clear()),
        ("drain", |_, map| _ = map.drain()),
        ("retain", |m, map| map.retain(m, |_, _| false)),
        ("insert", |m, map| _ = map.insert(m, 1, String::new())),
        ("get_mut", |m, map| *map.get_mut(m, &1).unwrap() = String::new()),
    ];
    for (name, remove) in removals {
        heap("").enter(|m| {
            let map = m.root(GcMap::<u8, String>::with_capacity(m, 4));
            make_old(m);
            map.borrow(m).insert(m, 1, text());
            assert_eq!(off_heap_after_a_young_collection(m), OWNED);
            remove(m, map.borrow(m));
            assert_eq!(off_heap_after_a_young_collection(m), 0, "{name}");
        });
    }
}

#[test]
fn what_roots_own_is_in_the_stats_and_the_histogram() {
    in_each_heap(|m| {
        let owners = (m.root(text()), m.global(vec![0_u8; 2 * OWNED]));
        after_each_move(m, |m| assert_eq!(m.stats().off_heap, 3 * OWNED));
        let of_roots = |m: &mut Mutator| {
            m.histogram().types().iter().find(|row| row.name == "(roots)").map(|row| row.off_heap)
        };
        assert!((3 * OWNED..3 * OWNED + 200).contains(&of_roots(m).unwrap()));
        drop(owners);
        assert_eq!((of_roots(m), m.stats().off_heap), (None, 0));
    });
}
