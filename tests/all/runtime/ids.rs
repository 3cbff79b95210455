//! Ids are unique, outlast moves and deaths, and are the same on every run.

use std::collections::{BTreeSet, HashSet};
use std::fmt::Debug;

use tenure::{ByIdentity, Gc, Mutator, Weak, coerce};

use crate::fixtures::{after_each_move, heap_with, in_each_heap, with_each_heap};

#[test]
fn an_id_is_the_same_through_every_kind_of_pointer_and_after_death() {
    in_each_heap(|m| {
        let objects = [Gc::new(m, 1), Gc::new(m, 2)].map(|object| coerce!(object => dyn Debug));
        let (weak, kept) = (m.root(objects.map(|object| Weak::new(m, object))), m.root(objects[0]));
        let ids = objects.map(Gc::id);
        assert!(ids[0] < ids[1] && ByIdentity(objects[0]) < ByIdentity(objects[1]));
        after_each_move(m, |m| {
            assert_eq!(weak.get(m).map(Weak::id), ids);
            assert_eq!(Gc::try_id(Gc::erase(kept.get(m))), weak.get(m)[0].try_id());
        });
        assert_eq!(weak.get(m).map(|weak| weak.upgrade().is_some()), [true, false]);
    });
}

#[test]
fn ids_and_hashes_do_not_depend_on_the_run_or_on_collections() {
    fn run(m: &mut Mutator) -> Vec<(u64, u64)> {
        let step = |_| {
            m.safepoint();
            let object = Gc::new(m, ());
            (Gc::identity_hash(object), Gc::id(object).get())
        };
        (0..100).map(step).collect()
    }

    let first = heap_with("").enter(run);
    assert_eq!(first.iter().map(|pair| pair.1).collect::<Vec<_>>(), Vec::from_iter(1..=100));
    assert_eq!(first.iter().map(|pair| pair.0).collect::<HashSet<_>>().len(), 100);
    with_each_heap(|heap| assert_eq!(heap.enter(run), first));
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn threads_never_give_out_the_same_id() {
    let heap = heap_with("");
    let make = || heap.enter(|m| (0..10_000).map(|_| Gc::id(Gc::new(m, ()))).collect::<Vec<_>>());
    let ids: BTreeSet<_> = std::thread::scope(|scope| {
        [(); 4].map(|()| scope.spawn(make)).into_iter().flat_map(|thread| thread.join().unwrap()).collect()
    });
    assert_eq!(ids.len(), 40_000);
}
