//! Iterators that are endless, or too long for the heap.

use std::hash::Hash;
use std::iter;

use tenure::{Gc, GcMap, GcSet, GcVec, Mutator, OutOfMemory, OutOfMemoryKind, Trace};

use crate::fixtures::heap_with;

const LIMIT: usize = 2 << 20;
const FLAGS: &str = "-Xmx2m";

type Hint = (usize, Option<usize>);
type Reader<T> = fn(&Mutator, &mut dyn Iterator<Item = T>) -> Result<(), OutOfMemory>;

/// Says `hint` of itself, whatever the truth.
struct Hinted<I>(I, Hint);

impl<I: Iterator> Iterator for Hinted<I> {
    type Item = I::Item;

    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }

    fn size_hint(&self) -> Hint {
        self.1
    }
}

fn sequences<T: Trace>() -> [Reader<T>; 3] {
    [
        |m, values| Gc::try_from_iter(m, values).map(drop),
        |m, values| GcVec::try_from_iter(m, values).map(drop),
        |m, values| GcVec::new().try_extend(m, values),
    ]
}

fn tables<T: Trace + Hash + Eq>() -> [Reader<T>; 2] {
    [
        |m, values| GcSet::try_from_iter(m, values).map(drop),
        |m, values| GcMap::new().try_extend(m, values.map(|key| (key, 0_u8))),
    ]
}

/// `reader` must refuse an endless iterator without reading more than `most` values.
#[track_caller]
fn assert_refused<T>(reader: Reader<T>, hint: Hint, most: usize, make: impl Fn(usize) -> T) {
    let values = (0..).inspect(|&read| assert!(read < most, "read too far with {hint:?}")).map(make);
    let error = heap_with(FLAGS).enter(|m| reader(m, &mut Hinted(values, hint))).unwrap_err();
    assert_eq!(error.kind(), OutOfMemoryKind::RequestTooLarge);
}

fn page(number: usize) -> String {
    let mut text = String::with_capacity(4096);
    text.push_str(&number.to_string());
    text
}

#[test]
fn a_hint_that_cannot_fit_is_refused_at_once() {
    for reader in sequences().into_iter().chain(tables()) {
        assert_refused(reader, iter::repeat(()).size_hint(), 0, |_| ());
    }
    for reader in sequences() {
        assert_refused(reader, (LIMIT / 4, Some(LIMIT / 4)), 0, |_| 0_u64);
    }
}

#[test]
fn values_of_size_zero_count_as_a_byte() {
    for reader in sequences() {
        assert_refused(reader, (0, None), LIMIT + 1, |_| ());
    }
}

#[test]
fn what_values_own_counts_unless_an_end_that_fits_is_promised() {
    for reader in sequences().into_iter().chain(tables()) {
        for hint in [(0, None), (1000, None), (0, Some(usize::MAX)), (0, Some(1))] {
            assert_refused(reader, hint, LIMIT / 4096 + 2, page);
        }
        heap_with(FLAGS).enter(|m| reader(m, &mut (0..1000).map(page))).unwrap();
    }
}

#[test]
fn a_table_counts_only_the_entries_that_it_keeps() {
    for reader in tables() {
        let mut repeats = Hinted((0..5000).map(|number| page(number % 10)), (0, None));
        heap_with(FLAGS).enter(|m| reader(m, &mut repeats)).unwrap();
    }
}
