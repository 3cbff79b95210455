//! What a pass sees of each type. The tests in `tests/all` run the same types through collections.

use super::owned_bytes;
use crate::{Share, Trace};
use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, OnceLock};

fn measure<const DEEP: bool>(mut value: impl Trace) -> usize {
    owned_bytes::<_, DEEP>(&mut value)
}

const BIG: usize = 1 << 20;

fn big() -> String {
    String::with_capacity(BIG)
}

/// Checks that a deep pass counts the one big string in the value once, and a shallow pass does not.
#[track_caller]
fn assert_owns_out_of_line<T: Trace>(make: impl Fn(String) -> T) {
    assert!((BIG + 1..BIG + 4096).contains(&measure::<true>(make(big()))));
    assert!((1..4096).contains(&measure::<false>(make(big()))));
}

#[test]
fn containers_report_what_their_elements_and_keys_own() {
    assert_owns_out_of_line(Box::new);
    assert_owns_out_of_line(|text| vec![text]);
    assert_owns_out_of_line(|text| vec![text].into_boxed_slice());
    assert_owns_out_of_line(|text| VecDeque::from([text]));
    assert_owns_out_of_line(|text| LinkedList::from([text]));
    assert_owns_out_of_line(|text| BinaryHeap::from([text]));
    assert_owns_out_of_line(|text| HashSet::from([text]));
    assert_owns_out_of_line(|text| BTreeSet::from([text]));
    assert_owns_out_of_line(|text| HashMap::from([(text, 1)]));
    assert_owns_out_of_line(|text| HashMap::from([(1, text)]));
    assert_owns_out_of_line(|text| BTreeMap::from([(text, 1)]));
    assert_owns_out_of_line(|text| BTreeMap::from([(1, text)]));
}

#[test]
#[cfg(all(feature = "arrayvec", feature = "hashbrown", feature = "indexmap", feature = "smallvec"))]
fn optional_containers_report_what_they_own() {
    type State = std::hash::RandomState;
    assert_owns_out_of_line(|text| hashbrown::HashMap::<_, _, State>::from_iter([(1, text)]));
    assert_owns_out_of_line(|text| hashbrown::HashSet::<_, State>::from_iter([text]));
    assert_owns_out_of_line(|text| indexmap::IndexMap::from([(text, 1)]));
    assert_owns_out_of_line(|text| indexmap::IndexSet::from([text]));
    assert_owns_out_of_line(|text| smallvec::SmallVec::<[_; 1]>::from_iter([text, String::new()]));
    assert_eq!(measure::<true>(smallvec::SmallVec::from([big()])), BIG);
    assert_eq!(measure::<true>(arrayvec::ArrayVec::from([big()])), BIG);
}

#[test]
fn wrappers_report_exactly_their_contents() {
    let wrapped = (Some(big()), Err::<u8, _>(big()), [big()], RefCell::new(big()), OnceLock::from(big()));
    assert_eq!(measure::<false>(wrapped), 5 * BIG);
    assert_eq!(measure::<true>(Cow::<str>::Owned(big())), BIG);
    assert_eq!(measure::<true>(Vec::<u64>::with_capacity(100)), 800);
    assert_eq!(measure::<true>(vec![(); 100]), 0);
}

#[test]
fn shared_contents_are_not_measured() {
    assert_eq!(measure::<true>((Arc::new(big()), Cow::Borrowed("text"), "text")), 0);
}

#[test]
fn a_forgotten_lock_guard_does_not_block_a_pass() {
    let lock = Mutex::new(big());
    std::mem::forget(lock.lock());
    assert_eq!(measure::<true>(lock), BIG);
}

#[test]
fn a_shallow_pass_does_not_walk_a_big_array() {
    let array = || std::array::from_fn::<_, 1000, _>(|_| Box::new(0_u8));
    assert_eq!(measure::<false>(array()), 0);
    assert_eq!(measure::<true>(array()), 1000);
}

#[test]
fn derived_types_need_tracing_only_if_a_traced_field_does() {
    #[derive(Trace, Share)]
    struct Pair<'gc, T>(u8, Option<T>, #[trace(skip)] String, PhantomData<&'gc T>);

    #[derive(Trace, Share)]
    enum List {
        End,
        Link(Box<List>),
    }

    let needs = [Pair::<u8>::NEEDS_TRACE, Pair::<String>::NEEDS_TRACE, List::NEEDS_TRACE];
    assert_eq!(needs, [false, true, true]);
    assert_eq!(measure::<true>(Pair(0, Some(big()), big(), PhantomData)), BIG);
    assert_eq!(measure::<true>(List::Link(Box::new(List::End))), size_of::<List>());
}

#[test]
fn what_lies_deep_in_a_value_or_in_a_key_is_counted_once() {
    /// Passes a part that is inside it to `visit_owned`, as a vector with inline storage might.
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    struct Inline(String);

    // SAFETY: it holds no pointer, and visits its one part.
    unsafe impl Trace for Inline {
        type Of<'a> = Self;

        fn trace<V: crate::Visitor>(&mut self, visitor: &mut V) {
            visitor.visit_owned(0, [&mut self.0]);
        }
    }

    #[derive(PartialEq, Eq, PartialOrd, Ord, Trace)]
    struct Level(Inline, Option<Box<Level>>, BTreeSet<Level>);

    for keys_every in [1, 2, 3, 1000] {
        let level = |boxed, keys| Level(Inline(String::with_capacity(7)), boxed, keys);
        let chain = (1..200).fold(level(None, BTreeSet::new()), |inner, depth| match depth % keys_every {
            0 => level(None, BTreeSet::from([inner])),
            _ => level(Some(Box::new(inner)), BTreeSet::new()),
        });
        assert_eq!(measure::<true>(chain), 200 * 7 + 199 * size_of::<Level>());
    }
}
