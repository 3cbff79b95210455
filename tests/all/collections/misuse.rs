//! Conflicting borrows, panics in callbacks, and running out of memory.

use std::cell::Cell;
use std::hash::{Hash, Hasher};
use std::mem;

use tenure::{Gc, GcMap, GcVec, Heap, OutOfMemoryKind, Trace, WeakMap};

use crate::fixtures::{
    Counted, Drops, OnDrop, heap_with, in_each_heap, make_old, move_everything, panic_message,
};

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn conflicting_borrows_panic_and_change_nothing() {
    Heap::default().enter(|m| {
        let (vector, map) = (GcVec::from_iter(m, [1, 2]), GcMap::from_iter(m, [(1, 2)]));
        let changes: [&dyn Fn(); 5] = [
            &|| vector.iter().for_each(|number| vector.push(m, number)),
            &|| vector.extend_from_slice(m, &vector.borrow()),
            &|| vector.append(m, &vector),
            &|| map.keys().for_each(|key| _ = map.remove(&key)),
            &|| _ = map.entry(m, 5).or_insert_with(|| map.insert(m, 6, 0).unwrap_or(0)),
        ];
        changes.iter().for_each(|change| assert!(panic_message(change).starts_with("cannot change")));
        assert!(panic_message(|| vector.retain(m, |_| vector.is_empty())).starts_with("cannot read"));
        assert!(panic_message(|| map.retain(m, |_, _| map.is_empty())).starts_with("cannot read"));
        assert_eq!(format!("{vector:?} {map:?}"), "[1, 2] {1: 2}");

        let _guard = vector.borrow_mut(m);
        assert!(vector.try_borrow().is_err() && vector.try_borrow_mut(m).is_err());
        assert_eq!(format!("{vector:?}"), "<borrowed>");
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn an_index_out_of_bounds_panics_and_changes_nothing() {
    Heap::default().enter(|m| {
        let vector = GcVec::from_iter(m, [1, 2]);
        vector.reserve(m, 10);
        let misses: [&dyn Fn(); 8] = [
            &|| _ = vector.set(m, 2, 0),
            &|| vector.insert(m, 3, 0),
            &|| _ = vector.remove(m, 2),
            &|| _ = vector.swap_remove(m, 2),
            &|| vector.swap(m, 0, 2),
            &|| _ = vector.drain(m, 1..3),
            &|| _ = vector.split_off(m, 3),
            &|| vector.borrow_mut(m)[2] = 0,
        ];
        misses.iter().for_each(|miss| assert!(panic_message(miss).contains("index")));
        assert_eq!(vector.to_vec(), [1, 2]);
    });
}

#[test]
fn a_store_through_a_forgotten_guard_is_traced() {
    in_each_heap(|m| {
        let drops = Drops::default();
        let none = None::<Gc<Counted>>;
        let both = m.root((GcVec::from_iter(m, [none]), GcMap::from_iter(m, [(0, none)])));
        make_old(m);
        let (vector, map) = both.borrow(m);
        let (mut elements, mut value) = (vector.borrow_mut(m), map.get_mut(m, &0).unwrap());
        (elements[0], *value) = (Some(Gc::new(m, drops.counted())), Some(Gc::new(m, drops.counted())));
        mem::forget((elements, value));
        move_everything(m);
        assert_eq!(drops.count(), 0);
        drop(both);
        make_old(m);
        assert_eq!(drops.count(), 2);
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_panic_while_elements_move_loses_none() {
    in_each_heap(|m| {
        let vector = m.root(GcVec::from_iter(m, (0..50).map(|number| Gc::new(m, number))));
        make_old(m);
        let numbers = vector.borrow(m);
        numbers.set(m, 30, Gc::new(m, 30));
        let check = |number: &Gc<i32>| if **number == 40 { panic!("forty") } else { **number % 3 };
        assert_eq!(panic_message(|| numbers.retain(m, |number| check(number) == 0)), "forty");
        assert_eq!(panic_message(|| numbers.borrow_mut(m).sort_by_key(check)), "forty");
        move_everything(m);
        vector.borrow(m).borrow_mut(m).sort();
        assert!(vector.borrow(m).iter().map(|number| *number).eq(0..50));
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_panic_in_eq_leaves_the_map_usable() {
    #[derive(Trace)]
    struct Touchy(u8);

    impl Hash for Touchy {
        fn hash<H: Hasher>(&self, _: &mut H) {}
    }

    impl PartialEq for Touchy {
        fn eq(&self, other: &Self) -> bool {
            assert!(self.0 != 99 && other.0 != 99, "touchy");
            self.0 == other.0
        }
    }

    impl Eq for Touchy {}

    Heap::default().enter(|m| {
        let map = GcMap::from_iter(m, (0..16).map(|key| (Touchy(key), key)));
        assert_eq!(panic_message(|| map.insert(m, Touchy(99), 0)), "touchy");
        assert_eq!(panic_message(|| map.remove(&Touchy(99))), "touchy");
        assert!(map.values().eq(0..16) && map.get(&Touchy(15)) == Some(15));
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_panicking_destructor_drops_no_element_twice() {
    in_each_heap(|m| {
        let drops = Drops::default();
        let element = |key| (drops.counted(), OnDrop::new(move || assert!(key != 3, "three")));
        let (vector, map) = (GcVec::new(), GcMap::new());
        vector.extend(m, (0..20).map(element));
        map.extend(m, (0..20).map(|key| (key, element(key))));
        assert_eq!([panic_message(|| vector.clear()), panic_message(|| map.clear())], ["three"; 2]);
        assert!(vector.is_empty() && map.is_empty() && !map.contains_key(&4));
        make_old(m);
        assert_eq!(drops.count(), 40);
    });
}

#[test]
fn a_request_past_the_limit_is_refused_and_changes_nothing() {
    heap_with("-Xmx8m").enter(|m| {
        let (vector, map) = (GcVec::from_iter(m, [7_u64]), GcMap::from_iter(m, [(1_u64, 2_u64)]));
        for additional in [1 << 21, usize::MAX >> 8, usize::MAX - 1, usize::MAX] {
            for result in [vector.try_reserve(m, additional), map.try_reserve(m, additional)] {
                assert_eq!(result.unwrap_err().kind(), OutOfMemoryKind::RequestTooLarge);
            }
        }
        assert!(GcVec::<u128>::try_with_capacity(m, 1 << 20).is_err());
        assert_eq!((vector.to_vec(), map.get(&1)), (vec![7], Some(2)));
    });
}

#[test]
fn collections_that_fill_the_heap_keep_what_they_had() {
    heap_with("-Xmx4m").enter(|m| {
        let all = m.root(<(GcVec<Gc<usize>>, GcMap<usize, Gc<usize>>, WeakMap<usize, usize>)>::default());
        let mut count = 0_usize;
        let add = |m: &tenure::Mutator, number| {
            let ((vector, map, weak), key) = (all.borrow(m), Gc::try_new(m, number)?);
            vector.try_push(m, key)?;
            map.try_insert(m, number, key)?;
            weak.try_insert(m, key, number).map(drop)
        };
        while add(m, count).is_ok() {
            count += 1;
            m.safepoint();
        }
        let (vector, map, weak) = all.borrow(m);
        assert!(count > 1000 && weak.len() == count);
        for (number, key) in vector.iter().take(count).enumerate() {
            assert_eq!((map.get(&number), weak.get(key)), (Some(key), Some(key)));
        }
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn an_iterator_that_lies_or_a_clone_that_panics_leaves_whole_elements() {
    /// Promises ten.
    struct Liar<I>(I);

    impl<I: Iterator> Iterator for Liar<I> {
        type Item = I::Item;

        fn next(&mut self) -> Option<I::Item> {
            self.0.next()
        }

        fn size_hint(&self) -> (usize, Option<usize>) {
            (10, Some(10))
        }
    }

    #[derive(Trace)]
    struct Fragile<'gc>(Gc<'gc, usize>);

    impl Clone for Fragile<'_> {
        fn clone(&self) -> Self {
            assert!(*self.0 != 2, "two");
            Self(self.0)
        }
    }

    in_each_heap(|m| {
        for count in [3, 30] {
            let copy = m.root(GcVec::<Fragile>::with_capacity(m, 50));
            make_old(m);
            let source = GcVec::from_iter(m, Liar((0..count).map(|number| Fragile(Gc::new(m, number)))));
            assert!(source.borrow().iter().map(|element| *element.0).eq(0..count));
            assert_eq!(panic_message(|| copy.borrow(m).extend_from_slice(m, &source.borrow())), "two");
            move_everything(m);
            assert!(copy.borrow(m).iter().map(|element| *element.0).eq(0..2));
        }
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_clone_cannot_change_the_vector_it_is_read_from() {
    #[derive(Trace)]
    struct Meddler<'gc>(Gc<'gc, GcVec<'gc, Meddler<'gc>>>);

    impl Clone for Meddler<'_> {
        fn clone(&self) -> Self {
            self.0.pop().unwrap()
        }
    }

    Heap::default().enter(|m| {
        let vector = Gc::new(m, GcVec::new());
        vector.push(m, Meddler(vector));
        assert!(panic_message(|| vector.get(0)).starts_with("cannot change"));
        assert!(vector.pop().is_some());
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn the_destructor_of_a_rejected_value_may_use_the_vector() {
    thread_local!(static VECTOR: Cell<*const ()> = const { Cell::new(std::ptr::null()) });

    #[derive(Trace)]
    #[trace(leaf)]
    struct Popper(bool);

    impl Drop for Popper {
        fn drop(&mut self) {
            if self.0 {
                // SAFETY: the test keeps the vector in place while it has a `Popper(true)`.
                unsafe { &*VECTOR.get().cast::<GcVec<Self>>() }.pop().unwrap();
            }
        }
    }

    heap_with("-Xmx2m").enter(|m| {
        let vectors = [(); 3].map(|()| GcVec::from_iter(m, [false; 1000].map(Popper)));
        while Gc::try_new(m, 0_u64).is_ok() {}
        let [pushed, inserted, set] = &vectors;
        let aim = |vector: &GcVec<Popper>| VECTOR.set(std::ptr::from_ref(vector).cast());
        aim(pushed);
        assert!(pushed.try_push(m, Popper(true)).is_err());
        aim(inserted);
        assert!(inserted.try_insert(m, 0, Popper(true)).is_err());
        aim(set);
        assert!(panic_message(|| set.set(m, 1000, Popper(true))).contains("index"));
        assert_eq!(vectors.each_ref().map(GcVec::len), [999; 3]);
    });
}
