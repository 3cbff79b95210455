//! Derived and built-in `Trace` impls reach every pointer.

#![forbid(unsafe_code)]

use crate::fixtures::{Drops, address_of, after_each_move, heap_with, in_each_heap, move_everything};
use std::cell::Cell;
use std::collections::{BTreeMap, HashMap, LinkedList, VecDeque};
use std::hash::Hash;
use std::marker::PhantomData;
use std::ops::{Bound, ControlFlow, Deref};
use std::rc::Rc;
use tenure::{Gc, GcVec, In, Mutator, Pointee, Share, Trace};

type Number<'gc> = Gc<'gc, u64>;

/// Puts a pointer in a new object with `$make`, and checks that `$find` gives its target after each
/// collection. The target is rooted too, so an edge that was missed or updated twice shows.
macro_rules! assert_traced {
    (|$m:pat_param, $pointer:ident| $make:expr, |$value:ident| $find:expr) => {
        in_each_heap(|m| {
            let ($m, $pointer) = (&*m, Gc::new(m, 7_u64));
            let (holder, target) = (m.root(Gc::new(m, $make)), m.root($pointer));
            after_each_move(m, |m| {
                let $value = Gc::as_ref(holder.get(m));
                assert!(Gc::ptr_eq($find, target.get(m)));
            });
        })
    };
    (|$pointer:ident| $($rest:tt)*) => { assert_traced!(|_, $pointer| $($rest)*) };
}

#[test]
fn structs_of_each_form_are_traced() {
    #[derive(Trace, Share)]
    struct Unit;

    #[derive(Trace, Share)]
    struct Tuple<'gc>(Unit, Number<'gc>);

    #[derive(Trace, Share)]
    struct Named<'a, 'b: 'a> {
        r#type: Tuple<'a>,
        other: Number<'b>,
        #[cfg(not(test))]
        absent: NoSuchType,
        #[cfg_attr(test, trace(skip))]
        skipped: Option<std::process::Command>,
    }

    assert_traced!(|p| Named { r#type: Tuple(Unit, p), other: p, skipped: None }, |it| it.r#type.1);
    assert_traced!(|p| Named { r#type: Tuple(Unit, p), other: p, skipped: None }, |it| it.other);
}

#[test]
fn each_variant_of_an_enum_is_traced() {
    #[derive(Trace, Share)]
    enum Never {}

    #[derive(Trace, Share)]
    #[repr(u8)]
    enum Choice<'gc> {
        Unit = 1 << 2,
        Tuple(u8, Number<'gc>),
        Named { never: Option<Never>, pointer: Number<'gc> },
    }

    fn find<'gc>(choice: &Choice<'gc>) -> Number<'gc> {
        let (Choice::Tuple(_, pointer) | Choice::Named { pointer, .. }) = choice else { unreachable!() };
        *pointer
    }

    assert_traced!(|p| [Choice::Unit, Choice::Tuple(0, p)], |it| find(&it[1]));
    assert_traced!(|p| Choice::Named { never: None, pointer: p }, |it| find(it));
}

#[test]
fn generic_types_are_traced() {
    #[derive(Trace, Share)]
    struct Plain<A, B: Trace = u8, const N: usize = 2>([A; N], Option<B>);

    #[derive(Trace, Share)]
    struct Behind<'gc, T>(Gc<'gc, T>);

    #[derive(Trace)]
    struct Exact<'gc, T: In<'gc>>(Gc<'gc, T>);

    assert_traced!(|p| Plain([p; 3], None::<u8>), |it| it.0[2]);
    assert_traced!(|p| Plain([0_u8; 0], Some(p)), |it| it.1.unwrap());
    assert_traced!(|m, p| Behind(Gc::new(m, p)), |it| *it.0);
    assert_traced!(|m, p| Exact(Gc::new(m, p)), |it| *it.0);
}

#[test]
fn an_unsized_parameter_is_traced() {
    #[derive(Trace, Share)]
    struct Handle<'gc, T: ?Sized>(Gc<'gc, T>);

    #[derive(Trace, Share)]
    struct Declared<'gc, T: ?Sized + Pointee>(Handle<'gc, T>);

    assert_traced!(|m, p| Declared(Handle(Gc::from_slice(m, &[p]))), |it| it.0.0[0]);
}

#[test]
fn a_bounded_parameter_may_hold_pointers() {
    #[derive(Trace, Share)]
    struct Sorted<'gc, K: Ord, V>(Gc<'gc, [(K, V)]>)
    where
        V: Copy + 'gc,
        Option<V>: for<'any> PartialEq;

    assert_traced!(|m, p| Sorted(Gc::from_slice(m, &[(p, p)])), |it| it.0[0].0);
    assert_traced!(|m, p| Sorted(Gc::from_slice(m, &[(1_u8, p)])), |it| it.0[0].1);
}

#[test]
fn a_static_parameter_is_kept_so_generic_code_can_root_it() {
    #[derive(Trace, Share)]
    struct Table<'gc, K: Eq + Hash + 'static>(HashMap<K, Number<'gc>>);

    fn store_and_find<K: Trace + Send + Eq + Hash + Clone + 'static>(m: &mut Mutator, key: K) -> u64 {
        let table = m.root(Table(HashMap::from([(key.clone(), Gc::new(m, 7))])));
        move_everything(m);
        *table.borrow(m).0[&key]
    }

    in_each_heap(|m| assert_eq!(store_and_find(m, "key".to_owned()), 7));
}

#[test]
fn phantom_skipped_and_associated_parameters_need_not_be_trace() {
    struct Foreign;

    trait Language {
        type Word: Trace + Share;
    }

    impl Language for Foreign {
        type Word = String;
    }

    #[derive(Trace, Share)]
    struct Tagged<'gc, P: ?Sized, S, L: Language> {
        pointer: Number<'gc>,
        marker: PhantomData<(&'gc (), P)>,
        #[trace(skip)]
        skipped: std::sync::Arc<S>,
        word: L::Word,
    }

    assert_traced!(
        |p| Tagged::<str, _, Foreign> {
            pointer: p,
            marker: PhantomData,
            skipped: Foreign.into(),
            word: String::new()
        },
        |it| it.pointer
    );
}

#[test]
fn mutually_recursive_types_are_traced() {
    #[derive(Trace, Share)]
    struct Tree<'gc, T>(Option<T>, Forest<'gc, T>);

    #[derive(Trace, Share)]
    struct Forest<'gc, T>(Vec<Tree<'gc, T>>, Option<Gc<'gc, Self>>);

    assert_traced!(
        |m, p| Tree(
            None,
            Forest(vec![], Some(Gc::new(m, Forest(vec![Tree(Some(p), Forest(vec![], None))], None))))
        ),
        |it| it.1.1.unwrap().0[0].0.unwrap()
    );
}

#[test]
fn types_written_by_macros_are_traced() {
    macro_rules! number {
        ($lifetime:lifetime) => { Number<$lifetime> };
    }

    macro_rules! declare {
        ($name:ident<$lifetime:lifetime>, $field:ident: $type:ty, $marker:ty) => {
            #[derive(Trace, Share)]
            struct $name<$lifetime> {
                $field: $type,
                marker: $marker,
            }
        };
    }

    declare!(Declared<'gc>, field: number!('gc), PhantomData<&'gc ()>);
    assert_traced!(|p| Declared { field: p, marker: PhantomData }, |it| it.field);
}

#[test]
fn shadowed_names_do_not_change_what_is_traced() {
    #[no_implicit_prelude]
    #[expect(dead_code, non_camel_case_types)]
    mod shadowed {
        struct bool;
        struct visitor;
        mod core {}
        mod tenure {}
        trait Trace {}
        trait Send {}

        trait Hijack: ::std::marker::Sized {
            fn visit<A, B>(self, _: A, _: B) {}
        }

        impl<T> Hijack for T {}

        #[derive(::tenure::Trace, ::tenure::Share)]
        pub struct Holder<'a, V>(pub ::tenure::Gc<'a, V>);
    }

    assert_traced!(|p| shadowed::Holder(p), |it| it.0);
}

#[test]
fn a_trait_in_scope_gets_no_code_run_while_tracing() {
    thread_local!(static MEDDLE: Cell<Option<Box<dyn FnOnce()>>> = const { Cell::new(None) });

    /// Method lookup prefers this to the last resort of the derive's probe for `Drop`.
    trait Meddler: Deref<Target: Copy> + Sized {
        fn destructor(self) -> Self::Target {
            MEDDLE.take().into_iter().for_each(|meddle| meddle());
            *self
        }
    }
    impl<T: Deref<Target: Copy>> Meddler for T {}

    #[derive(Trace)]
    struct Item(String);

    let heap = heap_with("");
    heap.enter(|m| {
        let items = m.root(Gc::new(m, GcVec::from_iter(m, [Item(String::new())])));
        let (heap, same) = (heap.clone(), items.duplicate(m));
        let popped = Rc::new(Cell::new(0));
        let pop = {
            let popped = Rc::clone(&popped);
            move |m: &mut Mutator| popped.set(popped.get() + same.get(m).pop().iter().count())
        };
        // Popping measures the element, and counts on no other code using the vector meanwhile.
        MEDDLE.set(Some(Box::new(move || heap.enter(pop))));
        assert!(items.get(m).pop().is_some());
        assert_eq!(popped.get(), 0);
        assert!(MEDDLE.take().is_some());
    });
}

#[test]
fn a_higher_ranked_function_pointer_needs_no_attribute() {
    #[derive(Trace, Share)]
    struct Native(for<'gc> fn(&'gc Mutator, u64) -> Number<'gc>);

    in_each_heap(|m| {
        let native = m.root(Gc::new(m, Native(|m, value| Gc::new(m, value + 1))));
        after_each_move(m, |m| assert_eq!(*native.get(m).0(m, 1), 2));
    });
}

#[test]
fn leaves_may_be_packed_generic_or_have_destructors() {
    #[derive(Trace, Share)]
    #[trace(leaf)]
    #[repr(C, packed)]
    struct Packed<T>(u8, T);

    #[derive(Trace, Share)]
    #[trace(leaf)]
    union Bits {
        _float: f64,
    }

    let drops = Drops::default();
    heap_with("").enter(|m| {
        let packed =
            m.root(Gc::new(m, (Packed(1, u64::MAX), Packed(2, drops.counted()), Bits { _float: 0.0 })));
        let before = address_of(&*packed.get(m));
        move_everything(m);
        assert_ne!(address_of(&*packed.get(m)), before);
        assert_eq!(({ packed.get(m).0.1 }, drops.count()), (u64::MAX, 0));
    });
    assert_eq!(drops.count(), 1);
}

#[test]
fn standard_containers_are_traced() {
    assert_traced!(|p| Ok::<_, u8>(p), |it| it.unwrap());
    assert_traced!(|p| Err::<u8, _>(p), |it| it.unwrap_err());
    assert_traced!(|p| (0_u8, 'a', 2.0_f32, (), "e", 5_u8, 6_u8, 7_u8, 8_u8, 9_u8, true, p), |it| it.11);
    assert_traced!(|p| [p; 100], |it| it[99]);
    assert_traced!(|p| Box::new(p), |it| **it);
    assert_traced!(|p| Box::<[_]>::from([p, p]), |it| it[1]);
    assert_traced!(|p| vec![vec![p]], |it| it[0][0]);
    assert_traced!(|p| LinkedList::from([p]), |it| *it.back().unwrap());
    assert_traced!(|p| HashMap::from([("key".to_owned(), p)]), |it| it["key"]);
    assert_traced!(|p| BTreeMap::from([(1_u8, p)]), |it| it[&1]);
    assert_traced!(|p| p..p, |it| it.end);
    assert_traced!(|p| ControlFlow::<_, u8>::Break(p), |it| it.break_value().unwrap());
    assert_traced!(|p| Bound::Excluded(p), |it| if let Bound::Excluded(p) = it {
        *p
    } else {
        unreachable!()
    });
}

#[test]
fn both_halves_of_a_wrapped_deque_are_traced() {
    fn wrapped(pointer: Number) -> VecDeque<Number> {
        let mut deque = VecDeque::with_capacity(4);
        deque.push_back(pointer);
        deque.push_front(pointer);
        deque
    }

    assert_traced!(|p| wrapped(p), |it| it.as_slices().0[0]);
    assert_traced!(|p| wrapped(p), |it| it.as_slices().1[0]);
}

#[test]
#[cfg(all(feature = "arrayvec", feature = "hashbrown", feature = "indexmap", feature = "smallvec"))]
fn optional_containers_are_traced() {
    assert_traced!(|p| arrayvec::ArrayVec::from([p]), |it| it[0]);
    assert_traced!(|p| hashbrown::HashMap::<_, _, std::hash::RandomState>::from_iter([(1_u8, p)]), |it| it
        [&1]);
    assert_traced!(|p| indexmap::IndexMap::from([(1_u8, p)]), |it| it[&1]);
    assert_traced!(|p| smallvec::SmallVec::from([p]), |it| it[0]);
    assert_traced!(|p| smallvec::SmallVec::<[_; 1]>::from_slice(&[p, p]), |it| it[1]);
}
