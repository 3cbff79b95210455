//! Mutable and owned trait objects, base classes, write-once cells and mapped guards.

use std::collections::HashSet;

use tenure::{
    Base, ByIdentity, DynTrace, Extends, Gc, GcCell, GcMutex, GcMutexGuard, GcOnceCell, GcRefCell, GcRefMut,
    InternSet, Mutator, Root, Trace, Weak, WeakMap, coerce, trait_object,
};

use crate::fixtures::{
    Counted, Drops, after_each_move, heap_with, in_each_heap, make_old, move_everything, panic_message,
};

type Text<'gc> = Gc<'gc, str>;

trait Named<'gc>: DynTrace<'gc> {
    fn name(&self) -> Text<'gc>;
}
trait_object!(<'gc> dyn Named<'gc>);

trait Rename<'gc>: Named<'gc> {
    fn rename(&mut self, name: Text<'gc>);
}
trait_object!(<'gc> dyn Rename<'gc>);

#[derive(Trace)]
struct Pet<'gc, Padding>(Padding, Text<'gc>);

impl<'gc, P: Trace<Of<'gc> = P> + 'gc> Named<'gc> for Pet<'gc, P> {
    fn name(&self) -> Text<'gc> {
        self.1
    }
}

impl<'gc, P: Trace<Of<'gc> = P> + 'gc> Rename<'gc> for Pet<'gc, P> {
    fn rename(&mut self, name: Text<'gc>) {
        self.1 = name;
    }
}

#[test]
fn a_trait_object_in_a_cell_is_changed_upcast_and_downcast() {
    in_each_heap(|m| {
        let name = Gc::from_str(m, "old");
        let pets = m.root([
            coerce!(Gc::new(m, GcRefCell::new(Pet(1_u8, name))) => GcRefCell<dyn Rename>),
            coerce!(Gc::new(m, GcRefCell::new(Pet(1_u128, name))) => GcRefCell<dyn Rename>),
        ]);
        move_everything(m);
        pets.get(m).iter().for_each(|pet| pet.borrow_mut(m).rename(Gc::from_str(m, "new")));
        after_each_move(m, |m| {
            for pet in pets.get(m) {
                let named = coerce!(pet => GcRefCell<dyn Named>);
                let _reading = named.borrow();
                assert_eq!(named.borrow().name(), "new");
                assert!(GcRefCell::try_borrow_mut(&pet, m).is_err());
            }
            assert_eq!(
                pets.get(m).map(|pet| Gc::downcast::<GcRefCell<Pet<u8>>>(pet).is_some()),
                [true, false]
            );
        });
    });
}

#[derive(Trace)]
struct Chain<'gc>(Option<Box<dyn Named<'gc>>>, GcCell<Text<'gc>>, Counted);

impl<'gc> Named<'gc> for Chain<'gc> {
    fn name(&self) -> Text<'gc> {
        self.0.as_ref().map_or(self.1.get(), |next| next.name())
    }
}

#[test]
fn boxed_trait_objects_are_traced_and_dropped() {
    trait Poke<'gc>: DynTrace<'gc> {
        fn cell(&self) -> &GcCell<Text<'gc>>;
    }
    trait_object!(<'gc> dyn Poke<'gc>);

    impl<'gc> Poke<'gc> for Chain<'gc> {
        fn cell(&self) -> &GcCell<Text<'gc>> {
            &self.1
        }
    }

    in_each_heap(|m| {
        let drops = Drops::default();
        let link = |next, name| Chain(next, GcCell::new(Gc::from_str(m, name)), drops.counted());
        let poked: Box<dyn Poke> = Box::new(link(None, "before"));
        let owner = m.root(Gc::new(m, (link(Some(Box::new(link(None, "inner"))), "outer"), poked)));
        move_everything(m);
        owner.get(m).1.cell().set(m, Gc::from_str(m, "after"));
        after_each_move(m, |m| {
            assert_eq!([owner.get(m).0.name(), owner.get(m).1.cell().get()], ["inner", "after"])
        });
        drop(owner);
        make_old(m);
        assert_eq!(drops.count(), 3);
    });
}

#[test]
fn a_long_chain_of_boxed_trait_objects_is_traced_in_bounded_stack() {
    heap_with("-XX:+VerifyAfterGC").enter(|m| {
        let (drops, name) = (Drops::default(), GcCell::new(Gc::from_str(m, "end")));
        let link = |next, _| Some(Box::new(Chain(next, name.clone(), drops.counted())) as Box<dyn Named>);
        let chain = m.root((0..100_000).fold(None, link));
        move_everything(m);
        // Dropping it would recurse, as it does outside the heap.
        std::mem::forget(chain.into_inner(m));
    });
}

#[test]
fn weak_and_identity_pointers_to_trait_objects_default_to_the_heap_lifetime() {
    #[derive(Trace)]
    struct Registry<'gc> {
        weak: Weak<'gc, dyn Pet<'gc>>,
        key: ByIdentity<'gc, dyn Pet<'gc>>,
        notes: WeakMap<'gc, dyn Pet<'gc>, u8>,
        interned: InternSet<'gc, dyn Pet<'gc>>,
    }

    trait Pet<'gc> {}
    trait_object!(<'gc> dyn Pet<'gc>);
    impl<'gc> Pet<'gc> for Text<'gc> {}

    in_each_heap(|m| {
        let pet = coerce!(Gc::new(m, Gc::from_str(m, "")) => dyn Pet);
        let (notes, interned) = (WeakMap::new(), InternSet::new());
        notes.insert(m, pet, 1);
        let registry = m.root(Registry { weak: Weak::new(m, pet), key: ByIdentity(pet), notes, interned });
        after_each_move(m, |m| {
            let Registry { weak, key, notes, .. } = registry.borrow(m);
            assert!(HashSet::from([*key]).contains(&ByIdentity(weak.upgrade().unwrap())));
            assert!(notes.contains_key(key.0));
        });
    });
}

#[derive(Trace)]
struct Object<'gc> {
    parent: GcCell<Option<Gc<'gc, Base<Object<'gc>>>>>,
}

#[derive(Trace)]
#[repr(C)]
struct Widget<'gc>(#[trace(base)] Object<'gc>, u8);

#[derive(Trace)]
#[repr(C)]
struct Button<'gc> {
    #[trace(base)]
    widget: Widget<'gc>,
    labels: [Text<'gc>; 9],
}

#[test]
fn a_pointer_to_a_base_class_keeps_and_moves_the_whole_object() {
    in_each_heap(|m| {
        let object = || Object { parent: GcCell::new(None) };
        let button = Gc::new(m, Button { widget: Widget(object(), 3), labels: [Gc::from_str(m, "ok"); 9] });
        let base = m.root(Gc::upcast(Gc::upcast(button)));
        move_everything(m);
        base.get(m).parent.set(m, Some(Gc::new(m, Object { parent: GcCell::new(None) }).into()));
        after_each_move(m, |m| {
            let (button, parent) =
                (Gc::downcast::<Button>(base.get(m)).unwrap(), base.get(m).parent.get().unwrap());
            assert_eq!((button.widget.1, &*button.labels[8]), (3, "ok"));
            assert!(
                Gc::downcast::<Object>(base.get(m)).is_none() && Gc::downcast::<Object>(parent).is_some()
            );
            assert!(Gc::downcast::<Base<Object>>(parent).is_none());
        });
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_base_class_that_is_not_at_the_start_is_refused() {
    #[derive(Trace)]
    struct Liar(Box<usize>);

    impl Extends for Liar {
        type Base = usize;

        fn base(&self) -> &usize {
            &self.0
        }
    }

    let message = heap_with("").enter(|m| panic_message(|| Gc::upcast(Gc::new(m, Liar(Box::new(1))))));
    assert!(message.contains("not at the start"), "{message}");
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_once_cell_keeps_what_is_stored_after_it_grew_old() {
    in_each_heap(|m| {
        let cells = m.root(Gc::new(m, (GcOnceCell::<Text>::new(), vec![GcOnceCell::<Vec<Text>>::new()])));
        move_everything(m);
        let (inline, outside) = Gc::as_ref(cells.get(m));
        assert_eq!(inline.get_or_try_init(m, || Err(())), Err(()));
        assert_eq!(*inline.get_or_init(m, || Gc::from_str(m, "first")), "first");
        assert_eq!(inline.set(m, Gc::from_str(m, "second")).unwrap_err(), "second");
        outside[0].set(m, vec![Gc::from_str(m, "far")]).unwrap();
        after_each_move(m, |m| {
            let (inline, outside) = Gc::as_ref(cells.get(m));
            assert_eq!([*inline.get().unwrap(), outside[0].get().unwrap()[0]], ["first", "far"]);
        });
        let cell = GcOnceCell::new();
        assert!(panic_message(|| cell.get_or_init(m, || *cell.get_or_init(m, || 1))).contains("was set"));
    });
}

#[test]
fn a_large_array_stored_in_an_old_once_cell_is_scanned_whole() {
    in_each_heap(|m| {
        let cell = m.root(Gc::new(m, GcOnceCell::<[Gc<usize>; 1000]>::new()));
        move_everything(m);
        cell.get(m).set(m, std::array::from_fn(|index| Gc::new(m, index))).unwrap();
        after_each_move(m, |m| assert!(cell.get(m).get().unwrap().iter().map(|it| **it).eq(0..1000)));
    });
}

#[test]
fn a_cell_stored_in_a_once_cell_outside_the_heap_finds_its_owner() {
    #[derive(Trace)]
    #[repr(C)]
    struct Padded<'gc>([u64; 100], GcCell<Option<Text<'gc>>>, [u64; 100]);

    in_each_heap(|m| {
        let owner = m.root(Gc::new(m, Box::new(GcOnceCell::<Padded>::new())));
        move_everything(m);
        let padded =
            Gc::as_ref(owner.get(m)).get_or_init(m, || Padded([0; 100], GcCell::new(None), [0; 100]));
        padded.1.set(m, Some(Gc::from_str(m, "young")));
        after_each_move(m, |m| assert_eq!(owner.get(m).get().unwrap().1.get().unwrap(), "young"));
    });
}

#[test]
fn mapped_guards_keep_the_borrow_and_pass_the_barrier() {
    type Words<'gc> = (u8, Vec<Text<'gc>>);

    fn words(m: &Mutator) -> Words<'_> {
        (0, vec![Gc::from_str(m, "old")])
    }

    in_each_heap(|m| {
        let cells = m.root(Gc::new(m, (GcRefCell::new(words(m)), GcMutex::new(words(m)))));
        move_everything(m);
        {
            let (cell, mutex) = Gc::as_ref(cells.get(m));
            let slice = GcRefMut::map(cell.borrow_mut(m), |words| &mut words.1[..]);
            let slice = GcRefMut::filter_map(slice, |words| words.get_mut(1)).unwrap_err();
            let mut word = GcRefMut::filter_map(slice, |words| words.first_mut()).unwrap();
            let mut locked = GcMutexGuard::map(mutex.lock(m), |words| &mut words.1[0]);
            (*word, *locked) = (Gc::from_str(m, "new"), Gc::from_str(m, "newer"));
            assert!(cell.try_borrow().is_err() && mutex.try_lock(m).is_none());
        }
        after_each_move(m, |m| {
            let (cell, mutex) = Gc::as_ref(cells.get(m));
            assert_eq!([cell.borrow().1[0], mutex.lock(m).1[0]], ["new", "newer"]);
        });
    });
}

#[test]
fn what_grows_through_a_mapped_guard_makes_a_collection_due() {
    heap_with("-Xmx16m").enter(|m| {
        let cell = Gc::new(m, GcRefCell::new((0, Vec::<u8>::new())));
        GcRefMut::map(cell.borrow_mut(m), |pair| &mut pair.1).reserve(256 << 20);
        assert!(m.collection_due());
    });
}

#[test]
fn an_empty_vector_is_rooted_by_the_type_of_its_root() {
    heap_with("").enter(|m| {
        let mut words: Root<Vec<Text<'static>>> = Root::new(m, vec![]);
        words.borrow_mut(m).push(Gc::from_str(m, ""));
    });
}
