use std::error::Error;
use std::fmt::{Debug, Display};
use std::sync::Arc;
use std::thread;

use tenure::{
    Erased, Gc, GcAtomic, GcCell, HeaderSlice, HeaderStr, Heap, Mutator, Share, Trace, Weak, coerce,
    trait_object,
};

use crate::fixtures::{after_each_move, in_each_heap, make_old};

trait Area {
    fn area(&self) -> u64;
}
trait_object!(dyn Area);

trait Labelled<'gc>: Area {
    fn label(&self) -> Gc<'gc, str>;
    fn relabel(&self, m: &Mutator, label: Gc<'gc, str>);
}
trait_object!(<'gc> dyn Labelled<'gc>);

#[derive(Trace)]
struct Square<'gc> {
    side: u64,
    label: GcCell<Gc<'gc, str>>,
}

fn square<'gc>(m: &'gc Mutator, side: u64) -> Gc<'gc, Square<'gc>> {
    Gc::new(m, Square { side, label: GcCell::new(Gc::from_str(m, "square")) })
}

impl Area for Square<'_> {
    fn area(&self) -> u64 {
        self.side * self.side
    }
}

impl<'gc> Labelled<'gc> for Square<'gc> {
    fn label(&self) -> Gc<'gc, str> {
        self.label.get()
    }

    fn relabel(&self, m: &Mutator, label: Gc<'gc, str>) {
        self.label.set(m, label);
    }
}

#[derive(Trace)]
#[repr(align(256))]
struct Aligned(u64);

impl Area for Aligned {
    fn area(&self) -> u64 {
        assert!(std::ptr::from_ref(self).is_aligned());
        self.0
    }
}

impl Area for () {
    fn area(&self) -> u64 {
        0
    }
}

impl Area for Arc<u64> {
    fn area(&self) -> u64 {
        **self
    }
}

#[test]
fn no_pointer_takes_more_than_eight_bytes() {
    assert_eq!(size_of::<Option<Gc<dyn Labelled>>>(), 8);
    assert_eq!(size_of::<Option<Gc<Erased>>>(), size_of::<usize>());
    assert_eq!(size_of::<Option<Gc<HeaderStr<u64>>>>(), 8);
}

#[test]
fn plain_empty_and_over_aligned_values_dispatch_after_moving() {
    #[derive(Trace)]
    struct Drawing<'gc>([Gc<'gc, dyn Area>; 3]);

    in_each_heap(|m| {
        let shapes = [
            coerce!(square(m, 3) => dyn Area),
            coerce!(Gc::new(m, ()) => dyn Area),
            coerce!(Gc::new(m, Aligned(7)) => dyn Area),
        ];
        let drawing = m.root(Gc::new(m, Drawing(shapes)));
        after_each_move(m, |m| assert_eq!(drawing.get(m).0.map(|shape| shape.area()), [9, 0, 7]));
    });
}

#[test]
fn an_old_object_keeps_a_young_trait_object_and_what_its_methods_store() {
    in_each_heap(|m| {
        let holder = m.root(Gc::new(m, GcCell::new(None::<Gc<dyn Labelled>>)));
        make_old(m);
        holder.get(m).set(m, Some(coerce!(square(m, 2) => dyn Labelled)));
        after_each_move(m, |m| assert_eq!(&*holder.get(m).get().unwrap().label(), "square"));
        holder.get(m).get().unwrap().relabel(m, Gc::from_str(m, "tile"));
        after_each_move(m, |m| assert_eq!(&*holder.get(m).get().unwrap().label(), "tile"));
    });
}

#[test]
fn upcasts_and_downcasts_keep_the_object() {
    in_each_heap(|m| {
        let original = square(m, 5);
        let views = m.root((original, coerce!(coerce!(original => dyn Labelled) => dyn Area)));
        after_each_move(m, |m| {
            let (original, shape) = views.get(m);
            assert_eq!(shape.area(), 25);
            assert!(Gc::ptr_eq(Gc::downcast::<Square>(shape).unwrap(), original));
            assert!(Gc::ptr_eq(Gc::erase(shape), Gc::erase(original)));
            assert!(Gc::downcast::<Aligned>(shape).is_none());
            assert!(Gc::downcast::<dyn Area>(shape).is_none());
        });
        assert_eq!(Gc::downcast::<Aligned>(coerce!(Gc::new(m, Aligned(4)) => dyn Area)).unwrap().area(), 4);
    });
}

#[test]
fn a_trait_object_is_dropped_once_as_its_own_type() {
    in_each_heap(|m| {
        let owner = Arc::new(6);
        let shape = m.root(coerce!(Gc::new(m, Arc::clone(&owner)) => dyn Area + Send));
        after_each_move(m, |m| assert_eq!((shape.get(m).area(), Arc::strong_count(&owner)), (6, 2)));
        drop(shape);
        make_old(m);
        assert_eq!(Arc::strong_count(&owner), 1);
    });
}

#[test]
fn a_weak_pointer_gives_back_a_trait_object() {
    in_each_heap(|m| {
        let shape = coerce!(Gc::new(m, Aligned(3)) => dyn Area);
        let (strong, weak) = (m.root(shape), m.root(Weak::new(m, shape)));
        after_each_move(m, |m| assert_eq!(weak.get(m).upgrade().unwrap().area(), 3));
        drop(strong);
        make_old(m);
        assert!(weak.get(m).upgrade().is_none());
    });
}

#[test]
fn a_downcast_tells_apart_types_of_one_layout() {
    fn matches(thing: Gc<Erased>) -> [bool; 7] {
        [
            Gc::downcast::<u64>(thing).is_some_and(|number| *number == 1),
            Gc::downcast::<i64>(thing).is_some_and(|number| *number == 1),
            Gc::downcast::<str>(thing).is_some_and(|text| &*text == "a"),
            Gc::downcast::<[u8]>(thing).is_some_and(|bytes| *bytes == *b"a"),
            Gc::downcast::<HeaderSlice<(), u8>>(thing).is_some_and(|bytes| bytes.slice == *b"a"),
            Gc::downcast::<HeaderStr<()>>(thing).is_some_and(|text| &text.text == "a"),
            Gc::downcast::<[Gc<Square>]>(thing).is_some_and(|squares| &*squares[0].label() == "square"),
        ]
    }

    in_each_heap(|m| {
        let things = m.root([
            Gc::erase(Gc::new(m, 1_u64)),
            Gc::erase(Gc::new(m, 1_i64)),
            Gc::erase(Gc::from_str(m, "a")),
            Gc::erase(Gc::from_slice(m, b"a")),
            Gc::erase(Gc::with_header(m, (), b"a")),
            Gc::erase(Gc::with_header_str(m, (), "a")),
            Gc::erase(Gc::from_slice(m, &[square(m, 1)])),
        ]);
        after_each_move(m, |m| {
            for (index, thing) in things.get(m).into_iter().enumerate() {
                assert_eq!(matches(thing), std::array::from_fn(|other| other == index));
            }
            assert_eq!(Gc::type_name(things.get(m)[3]), "[u8]");
        });
    });
}

#[test]
fn standard_traits_need_no_declaration() {
    in_each_heap(|m| {
        let error = coerce!(Gc::new(m, std::io::Error::other("broken")) => dyn Error + Send + Sync);
        let (error, name) = (m.global(error), m.root(coerce!(Gc::new(m, Gc::from_str(m, "x")) => dyn Debug)));
        after_each_move(m, |m| {
            assert_eq!(format!("{} {:?}", coerce!(error.get(m) => dyn Display), name.get(m)), "broken \"x\"");
        });
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn a_generic_trait_with_share_as_its_supertrait_crosses_threads() {
    trait Source<'gc, T>: Share {
        fn read(&self) -> Gc<'gc, T>;
    }
    trait_object!(<'gc, T> dyn Source<'gc, T>);

    impl<'gc, T: Share> Source<'gc, T> for Gc<'gc, T> {
        fn read(&self) -> Gc<'gc, T> {
            *self
        }
    }

    let heap = Heap::default();
    let source = heap.enter(|m| m.global(coerce!(Gc::new(m, Gc::new(m, 8_u8)) => dyn Source<u8>)));
    let read = |m: &mut Mutator| after_each_move(m, |m| assert_eq!(*source.get(m).read(), 8));
    thread::scope(|scope| scope.spawn(|| heap.enter(read)).join().unwrap());
}

#[test]
fn compare_exchange_goes_by_the_object_and_not_the_vtable() {
    trait Outer: Debug + Display {}
    trait_object!(dyn Outer);
    impl Outer for u8 {}

    Heap::default().enter(|m| {
        let [first, second] = [1_u8, 2].map(|number| Gc::new(m, number));
        let field = GcAtomic::new(coerce!(first => dyn Debug));
        let new = coerce!(second => dyn Debug);
        assert!(field.compare_exchange(m, new, new).is_err());
        let upcast = coerce!(coerce!(first => dyn Outer) => dyn Debug);
        assert!(field.compare_exchange(m, upcast, new).is_ok());
        assert_eq!(format!("{:?}", field.load()), "2");
    });
}
