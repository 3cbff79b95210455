use tenure::{Gc, GcCell, GcVec, Heap, Mutator, Root, Trace};

use super::random::{Aligned, Dice, Element, Owning, Plain, under_each_collector};
use crate::fixtures::{Counted, Drops, after_each_move, heap_with, in_each_heap, make_old, move_everything};

/// Makes one random change to both.
fn change<'gc, E: Element>(
    m: &'gc Mutator,
    ours: &GcVec<'gc, E::Of<'gc>>,
    model: &mut Vec<usize>,
    dice: &mut Dice,
) {
    let (number, length) = (dice.below(1000), model.len());
    let (at, other) = (dice.below(length.max(1)), dice.below(length.max(1)));
    let range = at.min(other)..at.max(other);
    let make = |number| E::make(m, number);
    match dice.below(if length == 0 { 4 } else { 18 }) {
        0 => {
            ours.push(m, make(number));
            model.push(number);
        }
        1 => {
            let numbers = number..number + dice.below(60);
            ours.extend(m, numbers.clone().map(make));
            model.extend(numbers);
        }
        2 => {
            ours.insert(m, at, make(number));
            model.insert(at, number);
        }
        3 => ours.shrink_to_fit(m),
        4 => assert_eq!(ours.pop().as_ref().map(E::number), model.pop()),
        5 => assert_eq!(E::number(&ours.set(m, at, make(number))), std::mem::replace(&mut model[at], number)),
        6 => assert_eq!(E::number(&ours.remove(m, at)), model.remove(at)),
        7 => assert_eq!(E::number(&ours.swap_remove(m, at)), model.swap_remove(at)),
        8 => {
            ours.set(m, at, make(model[at]));
            ours.swap(m, at, other);
            model.swap(at, other);
        }
        9 => {
            ours.borrow_mut(m).sort_by_key(E::number);
            model.sort_unstable();
        }
        10 => {
            let mut elements = ours.borrow_mut(m);
            (elements[at], model[at]) = (make(number), number);
            (*elements.last_mut().unwrap(), model[length - 1]) = (make(other), other);
        }
        11 => {
            ours.borrow_mut(m)[range.clone()].fill_with(|| make(number));
            model[range].fill(number);
        }
        12 => {
            ours.retain(m, |element| E::number(element) % 16 != number % 16);
            model.retain(|element| element % 16 != number % 16);
        }
        13 if number < 300 => {
            assert!(ours.drain(m, range.clone()).map(|element| E::number(&element)).eq(model.drain(range)));
        }
        14 => {
            let tail = ours.split_off(m, at);
            tail.borrow_mut(m).reverse();
            ours.append(m, &tail);
            assert!(tail.is_empty());
            model[at..].reverse();
        }
        15 if number < 100 => {
            ours.truncate(at);
            model.truncate(at);
        }
        _ => ours.reserve(m, number / 10),
    }
}

fn agrees_with_vec<E: Element>() {
    under_each_collector(|m, dice| {
        let in_heap = Root::<Gc<GcVec<E>>>::new(m, Gc::new(m, GcVec::new()));
        let off_heap = Root::<Gc<Box<GcVec<E>>>>::new(m, Gc::new(m, Box::default()));
        let mut models = [Vec::new(), Vec::new()];
        for _ in 0..200 {
            for (ours, model) in [&*in_heap.get(m), &**off_heap.get(m)].into_iter().zip(&mut models) {
                assert!(ours.borrow().iter().map(E::number).eq(model.iter().copied()));
                change::<E>(m, ours, model, dice);
            }
            dice.pause(m);
        }
    });
}

#[test]
fn pointers_agree_with_vec() {
    agrees_with_vec::<Plain>();
}

#[test]
fn elements_with_destructors_agree_with_vec() {
    agrees_with_vec::<Owning>();
}

#[test]
fn over_aligned_elements_agree_with_vec() {
    agrees_with_vec::<Aligned>();
}

#[test]
fn reading_gives_what_a_slice_would() {
    Heap::default().enter(|m| {
        let empty = GcVec::<u128>::new();
        assert_eq!((empty.pop(), empty.first(), empty.last(), empty.capacity()), (None, None, None, 0));
        assert_eq!(empty.borrow().as_ptr().addr() % align_of::<u128>(), 0);
        assert!(empty.borrow_mut(m).last_mut().is_none());

        let digits = GcVec::from_iter(m, 1..=3);
        digits.extend(m, (0..2).map(|index| digits.get(index).unwrap()));
        digits.extend_from_slice(m, &[9]);
        digits.resize(m, 7, 0);
        assert_eq!(format!("{digits:?}"), "[1, 2, 3, 1, 2, 9, 0]");
        assert_eq!((digits.first(), digits.last(), digits.get(7)), (Some(1), Some(0), None));
        assert_eq!(
            (digits.iter().nth(5), digits.iter().nth_back(2), digits.iter().len()),
            (Some(9), Some(2), 7)
        );
        assert!(digits.contains(&9) && digits == GcVec::from_iter(m, digits.to_vec()));
    });
}

#[test]
fn zero_sized_elements_are_counted() {
    #[derive(Clone, Trace)]
    #[repr(align(32))]
    struct Nothing;

    in_each_heap(|m| {
        let both = m.root((GcVec::from_iter(m, [(); 100]), GcVec::<Nothing>::new()));
        both.borrow(m).1.resize(m, 50, Nothing);
        move_everything(m);
        let (units, nothings) = both.borrow(m);
        units.borrow_mut(m)[99] = ();
        nothings.remove(m, 3);
        assert_eq!((units.iter().count(), nothings.iter().count()), (100, 49));
        assert!(units.try_reserve(m, usize::MAX).is_err());
    });
}

#[test]
fn each_element_is_dropped_once_however_often_it_moves() {
    in_each_heap(|m| {
        let drops = Drops::default();
        let vector = m.root(GcVec::<Counted>::new());
        for _ in 0..100 {
            vector.borrow(m).push(m, drops.counted());
            m.safepoint();
        }
        move_everything(m);
        assert_eq!(drops.count(), 0);
        vector.borrow(m).truncate(70);
        assert_eq!(drops.count(), 30);
        drop(vector);
        make_old(m);
        assert_eq!(drops.count(), 100);
    });
}

#[test]
fn outgrown_storage_keeps_nothing_alive() {
    Heap::default().enter(|m| {
        let drops = Drops::default();
        let vector = m.root(GcVec::<Gc<Counted>>::with_capacity(m, 1));
        make_old(m);
        // The old storage gets a dirty card, which a young collection scans though it is garbage.
        vector.borrow(m).push(m, Gc::new(m, drops.counted()));
        vector.borrow(m).reserve(m, 100);
        vector.borrow(m).clear();
        m.collect_minor();
        assert_eq!(drops.count(), 1);
    });
}

#[test]
fn what_elements_own_off_heap_makes_a_collection_due() {
    const BYTES: usize = 8 << 20;
    type Grow = for<'gc> fn(&'gc Mutator, &GcVec<'gc, Vec<u8>>);
    let ways: [Grow; 4] = [
        |m, vector| vector.push(m, Vec::with_capacity(BYTES)),
        |m, vector| _ = vector.set(m, 0, Vec::with_capacity(BYTES)),
        |m, vector| vector.borrow_mut(m)[0].reserve(BYTES),
        |m, vector| vector.borrow_mut(m).iter_mut().for_each(|bytes| bytes.reserve(BYTES)),
    ];
    for grow in ways {
        heap_with("-Xmn1m").enter(|m| {
            let vector = GcVec::from_iter(m, [Vec::new()]);
            assert!(!m.collection_due());
            grow(m, &vector);
            assert!(m.collection_due());
        });
    }
}

#[test]
fn the_newest_vector_grows_where_it_lies() {
    for flags in ["", "-XX:TLABSize=1m"] {
        heap_with(&format!("-Xmn4m -XX:+VerifyAfterGC {flags}")).enter(|m| {
            let vector = GcVec::from_iter(m, [0_u16]);
            let place = vector.borrow().as_ptr();
            (1..16_000).for_each(|number| vector.push(m, number));
            assert_eq!(vector.borrow().as_ptr(), place);
            let neighbour = Gc::new(m, u64::MAX);
            vector.resize(m, vector.capacity() + 1, 0);
            let both = m.root((vector, neighbour));
            m.collect_minor();
            let (vector, neighbour) = both.borrow(m);
            assert!(vector.iter().take(16_000).eq(0..16_000) && **neighbour == u64::MAX);
        });
    }
}

#[test]
fn an_empty_cell_stored_beside_the_heap_passes_the_barrier_later() {
    #[derive(Default, Trace)]
    #[repr(align(4096))]
    struct Page<'gc>(GcCell<Option<Gc<'gc, u8>>>);

    in_each_heap(|m| {
        let vector = m.root(GcVec::<Option<Page>>::with_capacity(m, 3));
        vector.borrow(m).push(m, None);
        make_old(m);
        type Store = for<'gc> fn(&'gc Mutator, &GcVec<'gc, Option<Page<'gc>>>);
        let stores: [Store; 2] = [
            |m, vector| _ = vector.set(m, 0, Some(Page::default())),
            |m, vector| vector.push(m, Some(Page::default())),
        ];
        for (index, store) in stores.into_iter().enumerate() {
            store(m, vector.borrow(m));
            m.collect_minor();
            vector.borrow(m).borrow()[index].as_ref().unwrap().0.set(m, Some(Gc::new(m, 7)));
            after_each_move(m, |m| {
                assert_eq!(vector.borrow(m).borrow()[index].as_ref().unwrap().0.get().as_deref(), Some(&7));
            });
        }
    });
}
