use tenure::{Gc, GcCell, GcMap, GcRefCell, GcSet, GcVec, OutOfMemory, OutOfMemoryKind, Trace, WeakMap};

use crate::fixtures::{after_each_move, heap_with, in_each_heap};

#[test]
fn a_slice_collected_from_an_iterator_keeps_its_pointers() {
    in_each_heap(|m| {
        let kept = "a bb c dd".split(' ').filter(|word| word.len() == 2);
        let words = m.root(Gc::from_iter(m, kept.map(|word| Gc::from_str(m, word))));
        after_each_move(m, |m| assert!(words.get(m).into_iter().eq(&["bb", "dd"])));
    });
}

#[test]
fn taking_from_a_cell_leaves_the_default() {
    in_each_heap(|m| {
        let (cell, list) = (GcCell::new(Some(1)), GcRefCell::new(vec![2]));
        assert_eq!((cell.take(m), list.take(m)), (Some(1), vec![2]));
        assert_eq!((cell.get(), list.borrow().len()), (None, 0));
    });
}

#[test]
fn an_error_type_holds_allocation_failures_beside_pointers() {
    #[derive(Trace)]
    struct Failure<'gc>(Gc<'gc, str>, OutOfMemory);

    heap_with("-Xmx2m").enter(|m| {
        let endless = Gc::try_from_iter(m, std::iter::repeat(0_u64)).unwrap_err();
        let failure = m.root(Failure(Gc::from_str(m, "repeat"), endless));
        m.collect_full();
        let Failure(place, error) = failure.borrow(m);
        assert_eq!((&**place, error.kind()), ("repeat", OutOfMemoryKind::RequestTooLarge));
    });
}

#[test]
fn bulk_operations_on_a_full_heap_fail_and_change_nothing() {
    heap_with("-Xmx2m").enter(|m| {
        let (short, long) = (GcVec::from_iter(m, [1_u64]), GcVec::from_iter(m, 0..1000));
        let (notes, key) = (WeakMap::new(), Gc::new(m, 0));
        while Gc::try_new(m, 0_u64).is_ok() {}
        assert!(short.try_resize(m, 1000, 0).is_err());
        assert!(short.try_extend_from_slice(m, &[0; 1000]).is_err());
        assert!(short.try_append(m, &long).is_err());
        assert!(notes.try_get_or_insert_with(m, key, || 0_u64).is_err());
        assert_eq!((short.to_vec(), long.len(), notes.len()), (vec![1], 1000, 0));
        assert!(GcSet::<u64>::try_with_capacity(m, 1000).is_err());
        assert!(GcSet::try_from_iter(m, 0..1000).is_err());
        assert!(GcMap::try_from_iter(m, (0..1000).zip(0..)).is_err());
    });
}
