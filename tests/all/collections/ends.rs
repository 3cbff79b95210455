//! The oldest and the newest entries of maps and sets.

use std::collections::VecDeque;

use tenure::{Gc, GcMap, GcSet, Heap};

use crate::fixtures::{in_each_heap, make_old, move_everything};

#[test]
fn a_map_is_a_deque_at_every_size() {
    Heap::default().enter(|m| {
        for size in [1, 7, 9, 16, 100] {
            let (map, mut model) = (GcMap::new(), VecDeque::new());
            for key in 0..3000_usize {
                map.insert(m, key, key + 1);
                model.push_back((key, key + 1));
                let excess = if key % 500 == 499 { size + 2 } else { model.len().saturating_sub(size) };
                for turn in 0..excess {
                    // Long runs of each, and then a mixture.
                    match if key < 1500 { key / 500 } else { (key * key / 7 + turn) % 3 } {
                        0 => assert_eq!(map.pop_first(), model.pop_front()),
                        1 => assert_eq!(map.pop_last(), model.pop_back()),
                        _ => _ = model.remove(model.len() / 2).map(|(key, _)| map.remove(&key).unwrap()),
                    }
                }
                assert!(map.iter().eq(model.iter().copied()));
                assert!(map.borrow().keys().rev().eq(model.iter().rev().map(|entry| &entry.0)));
                assert_eq!(map.borrow_mut(m).values_mut().count(), model.len());
                // A lookup that misses ends only at a lane that was never used.
                assert!(!map.contains_key(&usize::MAX));
            }
        }
    });
}

/// Walking the gaps at each step would take tens of billions of steps.
#[test]
fn neither_end_is_found_by_walking_gaps() {
    const SIZE: u32 = 270_000;
    Heap::default().enter(|m| {
        let set = GcSet::from_iter(m, 0..SIZE);
        for oldest in 0..SIZE / 2 {
            assert_eq!((set.iter().next(), set.next_value(&mut 0)), (Some(oldest), Some(oldest)));
            assert_eq!(set.borrow().iter().next(), Some(&oldest));
            assert_eq!(set.pop_first(), Some(oldest));
            assert_eq!(set.pop_last(), Some(SIZE - 1 - oldest));
            assert!(set.insert(m, SIZE) && set.remove(&SIZE));
        }
        assert_eq!((set.pop_first(), set.pop_last()), (None, None));
    });
}

#[test]
fn a_place_that_is_used_again_passes_the_barrier() {
    in_each_heap(|m| {
        let map = m.root(GcMap::from_iter(m, (0..20).map(|key| (key, Gc::new(m, key)))));
        make_old(m);
        map.borrow(m).pop_last();
        map.borrow(m).insert(m, 19, Gc::new(m, 19));
        move_everything(m);
        assert!(map.borrow(m).values().map(|value| *value).eq(0..20));
    });
}

#[test]
fn clearing_gives_back_the_room_of_popped_entries() {
    Heap::default().enter(|m| {
        let set = GcSet::from_iter(m, 0..32);
        let capacity = set.capacity();
        while set.pop_last().is_some() {}
        set.clear();
        assert_eq!(set.capacity(), capacity);
    });
}
