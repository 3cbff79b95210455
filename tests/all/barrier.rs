//! A young object that only an old one points to survives, however the pointer got there.

#![forbid(unsafe_code)]

use crate::fixtures::*;
use std::mem;
use tenure::{Gc, GcAtomic, GcCell, GcMutex, GcRefCell, Trace};

type Slot<'gc> = Option<Gc<'gc, u64>>;

const EMPTY: Slot = None;

/// Makes an object with `$make` and lets it grow old. Then, twice, gives it the only pointer to a
/// young object with `$store`, and checks that `$load` finds that after each collection.
macro_rules! assert_survives {
    (|$m:ident, $holder:ident, $young:ident| $make:expr, $store:expr, $load:expr) => {
        in_each_heap(|m| {
            let root = {
                let $m = &*m;
                $m.root($make)
            };
            move_everything(m);
            for value in [7, 8] {
                let ($m, $holder, $young) = (&*m, Gc::as_ref(root.get(m)), Some(Gc::new(m, value)));
                $store;
                after_each_move(m, |$m| {
                    let $holder = Gc::as_ref(root.get($m));
                    assert_eq!($load.map(|young| *young), Some(value));
                });
            }
        })
    };
}

#[test]
fn a_store_to_each_kind_of_cell_is_seen() {
    assert_survives!(|m, it, young| Gc::new(m, GcCell::new(EMPTY)), it.set(m, young), it.get());
    assert_survives!(
        |m, it, young| Gc::new(m, GcRefCell::new(EMPTY)),
        *it.borrow_mut(m) = young,
        it.borrow()
    );
    assert_survives!(|m, it, young| Gc::new(m, GcAtomic::new(EMPTY)), it.store(m, young), it.load());
    assert_survives!(|m, it, young| Gc::new(m, GcMutex::new(EMPTY)), *it.lock(m) = young, it.lock(m));
}

#[test]
fn a_swap_or_an_exchange_is_seen() {
    assert_survives!(|m, it, young| Gc::new(m, GcCell::new(EMPTY)), it.replace(m, young), it.get());
    assert_survives!(|m, it, young| Gc::new(m, GcAtomic::new(EMPTY)), it.swap(m, young), it.load());
    assert_survives!(
        |m, it, young| Gc::new(m, GcAtomic::new(EMPTY)),
        it.compare_exchange(m, it.load(), young).unwrap(),
        it.load()
    );
    assert_survives!(
        |m, it, young| Gc::new(m, GcRefCell::new(EMPTY)),
        mem::swap(&mut *it.borrow_mut(m), &mut *GcRefCell::new(young).borrow_mut(m)),
        it.borrow()
    );
}

#[test]
fn a_store_deep_in_a_big_value_is_seen() {
    assert_survives!(
        |m, it, young| Gc::new(m, GcCell::new([EMPTY; 300])),
        it.set(m, std::array::from_fn(|index| young.filter(|_| index == 299))),
        it.get()[299]
    );
    assert_survives!(
        |m, it, young| Gc::new(m, GcRefCell::new([EMPTY; 300])),
        it.borrow_mut(m)[298..].copy_from_slice(&[None, young]),
        it.borrow()[299]
    );
    assert_survives!(
        |m, it, young| Gc::new(m, std::array::from_fn::<_, 1000, _>(|_| GcCell::new(EMPTY))),
        it[999].set(m, young),
        it[999].get()
    );
}

#[test]
fn a_store_to_any_element_of_an_array_is_seen() {
    #[derive(Trace)]
    struct Wide<'gc>([u64; 100], GcCell<Slot<'gc>>);

    for index in [0, 63, 64, 4999] {
        assert_survives!(
            |m, it, young| Gc::from_fn(m, 5000, |_| GcCell::new(EMPTY)),
            it[index].set(m, young),
            it[index].get()
        );
    }
    assert_survives!(
        |m, it, young| Gc::from_fn(m, 9, |_| Wide([0; 100], GcCell::new(None))),
        it[5].1.set(m, young),
        it[5].1.get()
    );
}

#[test]
fn a_push_to_an_owned_vector_is_seen() {
    assert_survives!(
        |m, it, young| Gc::new(m, GcRefCell::new(vec![EMPTY])),
        it.borrow_mut(m).push(young),
        it.borrow().last().unwrap()
    );
}

#[test]
fn a_store_to_a_cell_outside_the_heap_is_seen() {
    #[derive(Trace)]
    #[repr(align(64))]
    struct Aligned<'gc>(GcCell<Slot<'gc>>);

    assert_survives!(|m, it, young| Gc::new(m, vec![GcCell::new(EMPTY)]), it[0].set(m, young), it[0].get());
    assert_survives!(
        |m, it, young| Gc::new(m, Box::new(GcAtomic::new(EMPTY))),
        it.store(m, young),
        it.load()
    );
    assert_survives!(|m, it, young| Gc::new(m, Aligned(GcCell::new(None))), it.0.set(m, young), it.0.get());
    assert_survives!(
        |m, it, young| Gc::from_fn(m, 200, |_| Aligned(GcCell::new(None))),
        it[199].0.set(m, young),
        it[199].0.get()
    );
    assert_survives!(
        |m, it, young| Gc::from_fn(m, 200, |_| Box::new(GcRefCell::new(EMPTY))),
        *it[199].borrow_mut(m) = young,
        it[199].borrow()
    );
}

#[test]
fn a_store_to_a_cell_that_an_old_object_gained_later_is_seen() {
    in_each_heap(|m| {
        let root = m.root(Gc::new(m, GcRefCell::new(Vec::<GcCell<Slot>>::new())));
        for collections_before_the_store in 0..3 {
            move_everything(m);
            *root.get(m).borrow_mut(m) = vec![GcCell::new(None)];
            (0..collections_before_the_store).for_each(|_| m.collect_minor());
            root.get(m).borrow()[0].set(m, Some(Gc::new(m, 7)));
            after_each_move(m, |m| assert_eq!(*root.get(m).borrow()[0].get().unwrap(), 7));
        }
    });
}

#[test]
fn the_initial_value_of_a_large_object_is_seen() {
    for flags in ["-Xmn256k", "-XX:PretenureSizeThreshold=1k"] {
        heap_with(flags).enter(|m| {
            let array =
                m.root(Gc::from_fn(m, 100_000, |index| (index % 1000 == 999).then(|| Gc::new(m, index))));
            let copy = m.root(Gc::from_slice(m, &[Gc::new(m, 7_u8); 100_000]));
            let single = m.root(Gc::new(m, [Gc::new(m, 8_u8); 1000]));
            after_each_move(m, |m| {
                assert!(array.get(m).iter().flatten().map(|it| **it).eq((999..100_000).step_by(1000)));
                assert_eq!((*copy.get(m)[99_999], *single.get(m)[999]), (7, 8));
            });
        });
    }
}

#[test]
fn a_store_through_a_forgotten_guard_is_seen() {
    fn empty<'gc>() -> Vec<Gc<'gc, Counted>> {
        Vec::new()
    }

    // The cell stays borrowed, so the target shows that it is alive by not being dropped.
    with_each_heap(|heap| {
        let drops = Drops::default();
        heap.enter(|m| {
            let root = m.root((Gc::new(m, GcRefCell::new(empty())), Gc::new(m, GcMutex::new(empty()))));
            move_everything(m);
            let (cell, mutex) = root.get(m);
            let (mut borrowed, mut locked) = (Gc::as_ref(cell).borrow_mut(m), Gc::as_ref(mutex).lock(m));
            borrowed.push(Gc::new(m, drops.counted()));
            locked.push(Gc::new(m, drops.counted()));
            mem::forget((borrowed, locked));
            after_each_move(m, |_| assert_eq!(drops.count(), 0));
        });
        drop(heap);
        assert_eq!(drops.count(), 2);
    });
}

#[test]
fn contents_under_a_forgotten_borrow_are_updated() {
    in_each_heap(|m| {
        let cell = Gc::new(m, GcRefCell::new(Gc::new(m, 7_u8)));
        mem::forget(cell.borrow());
        let root = m.root(cell);
        after_each_move(m, |m| assert_eq!(**root.get(m).borrow(), 7));
    });
}

#[test]
fn a_slot_written_many_times_is_updated_once() {
    in_each_heap(|m| {
        let doomed = m.root(Gc::new(m, [0_u64; 50]));
        let (holder, target) = (m.root(Link::new(m, 0, None)), m.root(Link::new(m, 1, None)));
        move_everything(m);
        for value in 0..100 {
            holder.get(m).next.set(m, Some(Link::new(m, value, None)));
        }
        holder.get(m).next.set(m, Some(target.get(m)));
        drop(doomed);
        make_old(m);
        assert!(Gc::ptr_eq(holder.get(m).next.get().unwrap(), target.get(m)));
    });
}

#[test]
fn a_large_array_at_the_start_of_an_element_keeps_its_outside_cells() {
    type Cells<'gc> = Vec<GcCell<Option<Gc<'gc, u64>>>>;
    #[derive(Trace)]
    #[repr(C)]
    struct Row<'gc>([Cells<'gc>; 100], Cells<'gc>);

    heap_with("-XX:MaxTenuringThreshold=0").enter(|m| {
        let cells = || (0..200).map(|_| GcCell::new(None)).collect();
        let rows = m.root(Gc::from_fn(m, 1, |_| Row(std::array::from_fn(|_| cells()), cells())));
        for index in [99, 50, 0] {
            rows.get(m)[0].0[index][100].set(m, Some(Gc::new(m, 42)));
            m.collect_minor();
            litter(m);
            assert_eq!(rows.get(m)[0].0[index][100].get().as_deref(), Some(&42));
        }
    });
}
