use std::cell::Cell;
use std::hash::{Hash, Hasher};

use tenure::collections::CachedKey;
use tenure::{Gc, GcMap, GcSet, Heap, Mutator, Root, Trace};

use super::random::{Aligned, Dice, Element, Owning, Plain, under_each_collector};
use crate::fixtures::{Counted, Drops, after_each_move, in_each_heap, make_old, move_everything};

type Model = Vec<(usize, usize)>;

/// Makes one random change to both. The model keeps insertion order.
fn change<'gc, E: Element>(
    m: &'gc Mutator,
    ours: &GcMap<'gc, Gc<'gc, usize>, E::Of<'gc>>,
    model: &mut Model,
    (dice, keys): (&mut Dice, usize),
) {
    let (key, number) = (dice.below(keys), dice.below(1000));
    let place = model.iter().position(|entry| entry.0 == key);
    let old = place.map(|place| model[place].1);
    let mut store = |number| match place {
        Some(place) => model[place].1 = number,
        None => model.push((key, number)),
    };
    let make = |number| E::make(m, number);
    match dice.below(100) {
        0..35 => {
            assert_eq!(ours.insert(m, Gc::new(m, key), make(number)).as_ref().map(E::number), old);
            store(number);
        }
        35..50 => {
            let entry =
                ours.entry(m, Gc::new(m, key)).and_modify(|value| *value = make(E::number(value) + 1));
            let expected = old.map_or(number, |old| old + 1);
            assert_eq!(E::number(&entry.or_insert_with(|| make(number))), expected);
            store(expected);
        }
        50..60 => {
            assert_eq!(ours.get_mut(m, &key).map(|mut value| *value = make(number)).is_some(), old.is_some());
            old.inspect(|_| store(number));
        }
        60..92 => {
            assert_eq!(ours.remove(&key).as_ref().map(E::number), old);
            model.retain(|entry| entry.0 != key);
        }
        92 => {
            ours.retain(m, |key, value| {
                *value = make(number);
                **key % 8 != number % 8
            });
            model.retain(|entry| entry.0 % 8 != number % 8);
            model.iter_mut().for_each(|entry| entry.1 = number);
        }
        93 => {
            ours.borrow_mut(m).iter_mut().for_each(|(key, value)| *value = make(**key));
            model.iter_mut().for_each(|entry| entry.1 = entry.0);
        }
        94 => ours.shrink_to_fit(m),
        95 => ours.reserve(m, number % keys),
        96 if number < 200 => {
            assert!(ours.drain().map(|(key, value)| (*key, E::number(&value))).eq(model.drain(..)));
        }
        97 if number < 200 => {
            ours.clear();
            model.clear();
        }
        _ => assert_eq!(ours.contains_key(&key), old.is_some()),
    }
}

fn agrees_with_a_list<E: Element>() {
    under_each_collector(|m, dice| {
        for keys in [10, 150] {
            let map = Root::<Gc<GcMap<Plain, E>>>::new(m, Gc::new(m, GcMap::new()));
            let mut model = Model::new();
            for _ in 0..100 {
                (0..keys / 10).for_each(|_| change::<E>(m, &map.get(m), &mut model, (dice, keys)));
                dice.pause(m);
                let map = map.get(m);
                let entries = map.borrow();
                assert_eq!(map.len(), model.len());
                assert!(
                    entries.iter().map(|(key, value)| (**key, E::number(value))).eq(model.iter().copied())
                );
                assert!(model.iter().all(|(key, number)| entries.get(key).map(E::number) == Some(*number)));
            }
        }
    });
}

#[test]
fn pointers_agree_with_a_list() {
    agrees_with_a_list::<Plain>();
}

#[test]
fn values_with_destructors_agree_with_a_list() {
    agrees_with_a_list::<Owning>();
}

#[test]
fn over_aligned_values_agree_with_a_list() {
    agrees_with_a_list::<Aligned>();
}

thread_local! {
    static CALLS: Cell<usize> = const { Cell::new(0) };
}

/// Counts its `Hash` and `Eq` calls. Only the first number is hashed.
#[derive(Trace)]
struct Watched(u64, u64);

impl Hash for Watched {
    fn hash<H: Hasher>(&self, state: &mut H) {
        CALLS.set(CALLS.get() + 1);
        self.0.hash(state);
    }
}

impl PartialEq for Watched {
    fn eq(&self, other: &Self) -> bool {
        CALLS.set(CALLS.get() + 1);
        (self.0, self.1) == (other.0, other.1)
    }
}

impl Eq for Watched {}

#[test]
fn growing_and_collecting_call_no_hash_or_eq() {
    in_each_heap(|m| {
        let set = m.root(GcSet::from_iter(m, (0..100).map(|number| Gc::new(m, Watched(number, 0)))));
        CALLS.set(0);
        set.borrow(m).reserve(m, 1000);
        move_everything(m);
        assert_eq!(CALLS.get(), 0);
        assert!((0..100).all(|number| set.borrow(m).contains(&Watched(number, 0))));
    });
}

#[test]
fn keys_that_differ_only_in_high_bits_do_not_collide() {
    Heap::default().enter(|m| {
        CALLS.set(0);
        let set = GcSet::from_iter(m, (0..20_000).map(|number| Watched(number << 40, 0)));
        assert!(CALLS.get() < set.len() + 100, "{} calls", CALLS.get());
    });
}

#[test]
fn keys_with_one_hash_stay_distinct() {
    Heap::default().enter(|m| {
        for count in [8, 100] {
            let set = GcSet::from_iter(m, (0..count).map(|number| Watched(0, number)));
            set.retain(|key| key.1 % 2 == 1);
            assert!((0..count).all(|number| set.contains(&Watched(0, number)) == (number % 2 == 1)));
        }
    });
}

#[test]
fn a_map_that_churns_does_not_grow_and_gives_back_its_peak() {
    Heap::default().enter(|m| {
        let map = GcMap::from_iter(m, (0..4000).map(|key| (key, ())));
        map.retain(m, |&key, ()| key < 10);
        for key in 10..20_000 {
            map.insert(m, key, ());
            map.remove(&key);
        }
        assert!(map.keys().eq(0..10) && map.capacity() <= 256, "capacity {}", map.capacity());
    });
}

#[test]
fn a_cursor_walks_on_across_collections_and_removals() {
    in_each_heap(|m| {
        let map = m.root(GcMap::from_iter(m, (0..20).map(|key| (key, Gc::new(m, key)))));
        let (mut cursor, mut seen) = (0, Vec::new());
        while let Some((key, value)) = map.borrow(m).next_entry(&mut cursor) {
            seen.push(*value);
            map.borrow(m).remove(&key);
            map.borrow(m).remove(&(key + 1));
            m.collect_minor();
        }
        assert!(seen.into_iter().eq((0..20).step_by(2)));
    });
}

#[test]
fn each_value_is_dropped_once() {
    in_each_heap(|m| {
        let drops = Drops::default();
        let map = m.root(GcMap::<i32, Counted>::new());
        for key in 0..100 {
            map.borrow(m).insert(m, key % 60, drops.counted());
            map.borrow(m).remove(&(key - 50));
            m.safepoint();
        }
        assert_eq!(drops.count(), 100 - map.borrow(m).len());
        drop(map);
        make_old(m);
        assert_eq!(drops.count(), 100);
    });
}

#[test]
fn sets_combine_and_compare_by_content() {
    Heap::default().enter(|m| {
        let set = |values: &[u8]| GcSet::from_iter(m, values.iter().copied());
        let (left, right) = (set(&[3, 1, 2, 3]), set(&[4, 2]));
        assert!(left.union(&right).eq([3, 1, 2, 4]) && left.intersection(&right).eq([2]));
        assert!(left.difference(&right).eq([3, 1]) && left.symmetric_difference(&right).eq([3, 1, 4]));
        assert!(left.is_superset(&set(&[1, 2])) && !left.is_superset(&right));
        assert!(right.is_disjoint(&set(&[1])) && !right.is_disjoint(&left));
        assert!(left == set(&[1, 2, 3]) && left != set(&[1, 2, 4]));
        assert_eq!((left.insert(m, 1), left.take(&1), left.insert(m, 1)), (false, Some(1), true));
        assert_eq!(format!("{left:?}"), "{3, 2, 1}");
    });
}

#[test]
fn a_cached_key_is_right_for_any_map_whatever_it_last_saw() {
    in_each_heap(|m| {
        let key = m.root(CachedKey::new(Gc::from_str(m, "7")));
        let numbered = |range: std::ops::Range<u8>| {
            GcMap::from_iter(m, range.map(|number| (Gc::from_str(m, &number.to_string()), number)))
        };
        let maps = m.root([0..8, 7..9, 0..7, 3..40, 8..40, 0..0].map(numbered));
        after_each_move(m, |m| {
            for map in maps.borrow(m) {
                let before = map.get("7");
                assert_eq!(map.get_cached(key.borrow(m)), before);
                assert_eq!(map.insert_cached(m, key.borrow(m), 99), before);
                assert_eq!(map.remove("7"), Some(99));
                assert_eq!(map.get_cached(key.borrow(m)), None);
                map.extend(m, before.map(|value| (*key.borrow(m).key(), value)));
            }
        });
    });
}
