//! The `serde` feature.

#![cfg(feature = "serde")]

use crate::fixtures::heap_with;
use serde::{Serialize, Serializer};
use serde_json::to_string;
use std::cell::Cell;
use std::sync::{Arc, Barrier, Mutex};
use std::thread;
use tenure::{Gc, GcAtomic, GcCell, GcMap, GcMutex, GcRefCell, GcSet, GcVec, Mutator, Share, Trace};

#[test]
fn pointers_and_cells_serialize_as_their_contents() {
    heap_with("").enter(|m| {
        let text = Gc::from_str(m, "a");
        let pointers = (Gc::new(m, 1), Gc::from_slice(m, &[text, text]), Gc::with_header(m, true, &[2]));
        assert_eq!(to_string(&pointers).unwrap(), r#"[1,["a","a"],[true,[2]]]"#);
        let cells =
            (GcCell::new(text), GcRefCell::new([text]), GcAtomic::new(Some(text)), GcMutex::new(text));
        assert_eq!(to_string(&cells).unwrap(), r#"["a",["a"],"a","a"]"#);
    });
}

#[test]
fn collections_serialize_in_insertion_order() {
    heap_with("").enter(|m| {
        let map = GcMap::from_iter(m, [("b", 1), ("a", 2)]);
        let all =
            (GcVec::from_iter(m, [1]), map, GcSet::from_iter(m, [3, 2]), Gc::with_header_str(m, 4, "c"));
        assert_eq!(to_string(&all).unwrap(), r#"[[1],{"b":1,"a":2},[3,2],[4,"c"]]"#);
    });
}

#[test]
fn a_mutably_borrowed_cell_is_an_error() {
    heap_with("").enter(|m| {
        let cell = GcRefCell::new(1);
        let _guard = cell.borrow_mut(m);
        assert!(to_string(&cell).unwrap_err().to_string().contains("borrowed"));
    });
}

#[derive(Default, Trace)]
struct Node<'gc> {
    cell: GcCell<Option<Gc<'gc, Self>>>,
    list: GcVec<'gc, Gc<'gc, Self>>,
    locked: GcMutex<Option<Gc<'gc, Self>>>,
}

impl Serialize for Node<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.cell, &self.list, &self.locked).serialize(serializer)
    }
}

/// The first and the last of `length` nodes.
fn chain(m: &Mutator, length: usize) -> (Gc<'_, Node<'_>>, Gc<'_, Node<'_>>) {
    let last = Gc::new(m, Node::default());
    let link = |next, _| Gc::new(m, Node { cell: GcCell::new(Some(next)), ..Node::default() });
    ((1..length).fold(last, link), last)
}

#[track_caller]
fn assert_cycle(value: &impl Serialize) {
    let message = to_string(value).unwrap_err().to_string();
    assert!(message.contains("cycle"), "{message}");
}

#[test]
fn a_cycle_is_an_error_that_leaves_nothing_behind() {
    heap_with("").enter(|m| {
        for length in [1, 2, 40] {
            let (first, last) = chain(m, length);
            let acyclic = to_string(&first).unwrap();
            last.cell.set(m, Some(first));
            assert_cycle(&first);
            last.list.push(m, last.cell.take(m).unwrap());
            assert_cycle(&first);
            *last.locked.lock(m) = last.list.pop();
            assert_cycle(&first);
            assert_cycle(&last.locked);
            assert_cycle(&*last.locked.lock(m));
            *last.locked.lock(m) = None;
            assert_eq!(to_string(&first).unwrap(), acyclic);
        }
    });
}

#[test]
#[cfg_attr(tenure_asan, ignore = "the sanitizer keeps locals off the stack")]
fn a_cycle_longer_than_the_stack_is_an_error() {
    heap_with("").enter(|m| {
        let (first, last) = chain(m, 200_000);
        last.cell.set(m, Some(first));
        assert_cycle(&first);
    });
}

#[test]
fn an_object_with_several_pointers_to_it_is_no_cycle() {
    heap_with("").enter(|m| {
        let ((first, last), (shared, _)) = (chain(m, 40), chain(m, 3));
        last.list.extend(m, [shared; 5]);
        assert_eq!(to_string(&first).unwrap().matches(&to_string(&shared).unwrap()).count(), 5);
    });
}

#[test]
fn a_type_may_break_its_own_cycles() {
    /// Writes only a null when it is met again.
    #[derive(Default, Trace)]
    struct Once<'gc>(Cell<bool>, GcCell<Option<Gc<'gc, Self>>>);

    impl Serialize for Once<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            (!self.0.replace(true)).then_some([&self.1]).serialize(serializer)
        }
    }

    heap_with("").enter(|m| {
        let last = Gc::new(m, Once::default());
        last.1.set(m, Some(last));
        let first = (1..40).fold(last, |next, _| Gc::new(m, Once(Cell::new(false), Some(next).into())));
        assert_eq!(to_string(&first).unwrap(), "[".repeat(40) + "null" + &"]".repeat(40));
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn threads_that_enter_one_cycle_at_different_locks_do_not_deadlock() {
    /// The first time it is serialized, it waits until every thread has come to one.
    #[derive(Trace, Share)]
    struct Meeting(Mutex<Option<Arc<Barrier>>>);

    impl Serialize for Meeting {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            if let Some(barrier) = self.0.lock().unwrap().take() {
                barrier.wait();
            }
            serializer.serialize_unit()
        }
    }

    #[derive(Trace, Share)]
    struct Station<'gc>(GcMutex<(Meeting, Option<Gc<'gc, Self>>)>);

    impl Serialize for Station<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            self.0.serialize(serializer)
        }
    }

    const THREADS: usize = 3;
    let (heap, barrier) = (heap_with(""), Arc::new(Barrier::new(THREADS)));
    let ring = heap.enter(|m| {
        let station = |_| Station(GcMutex::new((Meeting(Some(barrier.clone()).into()), None)));
        let ring: [_; THREADS] = std::array::from_fn(|index| Gc::new(m, station(index)));
        (0..THREADS).for_each(|index| ring[index].0.lock(m).1 = Some(ring[(index + 1) % THREADS]));
        m.global(ring)
    });
    thread::scope(|scope| {
        for index in 0..THREADS {
            let (heap, ring) = (&heap, &ring);
            scope.spawn(move || heap.enter(|m| assert_cycle(&ring.borrow(m)[index])));
        }
    });
}
