use std::collections::HashSet;
use std::thread;

use tenure::{ByIdentity, Gc, GcMap, Heap};

use super::random::under_each_collector;
use crate::fixtures::{Drops, after_each_move, make_old};

#[test]
fn a_hash_and_its_object_survive_every_move() {
    under_each_collector(|m, _| {
        let drops = Drops::default();
        let objects =
            m.root((Gc::new(m, ()), Gc::from_str(m, "text"), Gc::new(m, (Gc::new(m, 7), drops.counted()))));
        let hashes = |m: &_| {
            let (unit, text, pair) = objects.get(m);
            assert_eq!((&*text, *pair.0), ("text", 7));
            [Gc::identity_hash(unit), Gc::identity_hash(text), Gc::identity_hash(pair)]
        };
        let before = hashes(m);
        after_each_move(m, |m| assert_eq!(hashes(m), before));
        drop(objects);
        make_old(m);
        assert_eq!(drops.count(), 1);
    });
}

#[test]
fn hashes_are_distinct_and_every_byte_is_uniform() {
    Heap::default().enter(|m| {
        let hashes: HashSet<_> = (0..256 * 200).map(|_| Gc::identity_hash(Gc::new(m, ()))).collect();
        assert_eq!(hashes.len(), 256 * 200);
        for byte in 0..8 {
            let mut counts = [0; 256];
            hashes.iter().for_each(|hash| counts[usize::from(hash.to_le_bytes()[byte])] += 1);
            // Seven standard deviations.
            assert!(counts.iter().all(|count| (100..300).contains(count)), "byte {byte}: {counts:?}");
        }
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn threads_that_race_to_hash_an_object_agree() {
    let heap = Heap::default();
    let objects = heap.enter(|m| m.global(Gc::from_fn(m, 20_000, |_| Gc::new(m, ()))));
    let hashes = || heap.enter(|m| objects.get(m).iter().copied().map(Gc::identity_hash).collect::<Vec<_>>());
    thread::scope(|scope| {
        let other = scope.spawn(hashes);
        assert!(hashes() == other.join().unwrap());
    });
}

#[test]
fn equal_objects_are_distinct_keys_wherever_they_move() {
    under_each_collector(|m, _| {
        let keys = m.root(Gc::from_fn(m, 100, |_| ByIdentity(Gc::from_str(m, "same"))));
        let map = m.root(GcMap::from_iter(m, keys.get(m).iter().copied().zip(0..)));
        after_each_move(m, |m| {
            assert!(keys.get(m).iter().map(|key| map.borrow(m).get(key)).eq((0..100).map(Some)));
        });
    });
}
