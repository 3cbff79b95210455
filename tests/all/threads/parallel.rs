//! Map, reduce and sort on rayon's threads.

#![cfg(feature = "rayon")]
#![forbid(unsafe_code)]

use std::sync::Barrier;
use std::thread;

use tenure::{Gc, GcVec, Isolate, Mutator, Root};

use crate::fixtures::*;

fn on_threads<R: Send>(count: usize, body: impl FnOnce() -> R + Send) -> R {
    rayon::ThreadPoolBuilder::new().num_threads(count).build().unwrap().install(body)
}

fn numbers(m: &Mutator, length: usize) -> Root<Gc<'static, [usize]>> {
    m.root(Gc::from_fn(m, length, |index| index))
}

#[test]
fn results_come_in_order_while_the_workers_collect() {
    with_each_heap(|heap| {
        let check = |m: &mut Mutator, length: usize| {
            let texts =
                numbers(m, length).par_map::<Gc<str>>(m, |m, number| Gc::from_str(m, &format!("{number},")));
            let joined = texts.par_reduce(m, |m, left, right| Gc::from_str(m, &format!("{left}{right}")));
            let expected: String = (0..length).map(|number| format!("{number},")).collect();
            assert_eq!(joined.map(|text| text.get(m).to_string()), (length > 0).then_some(expected));

            let lists =
                numbers(m, length).par_map_with::<GcVec<Gc<str>>, _>(m, &texts, |m, texts, &index| {
                    GcVec::from_iter(m, [texts[index]])
                });
            assert!(lists.get(m).iter().map(|list| list.get(0).unwrap()).eq(texts.get(m).iter().copied()));
        };
        on_threads(3, || heap.enter(|m| [0, 1, 2, 120].map(|length| check(m, length))));
    });
}

#[test]
fn sorting_is_stable_and_its_comparisons_may_make_more_garbage_than_the_heap_holds() {
    let heap = heap_with("-Xmx4m");
    let keys: [fn(usize) -> usize; 3] = [|index| index * 7919 % 1009, |_| 0, |index| usize::MAX - index];
    for (key, length) in keys.into_iter().flat_map(|key| [0, 1, 600, 12_000].map(|length| (key, length))) {
        let sort = |m: &mut Mutator| {
            let pairs = m.root(Gc::from_fn(m, length, |index| Gc::new(m, (key(index), index))));
            let sorted = pairs.par_sort_by(m, |m, a, b| Gc::new(m, [a.0; 8])[0].cmp(&b.0));
            sorted.get(m).iter().map(|pair| **pair).collect::<Vec<_>>()
        };
        let mut expected: Vec<_> = (0..length).map(|index| (key(index), index)).collect();
        expected.sort_unstable();
        assert_eq!(on_threads(3, || heap.enter(sort)), expected);
    }
}

#[test]
fn a_slice_too_long_for_one_deal_is_sorted() {
    let sort = |m: &mut Mutator| {
        let keys = m.root(Gc::from_fn(m, 1 << 20, |index| (index as u32).wrapping_mul(7919) % (1 << 20)));
        assert!(keys.par_sort_by(m, |_, a, b| a.cmp(b)).get(m).iter().copied().eq(0..1 << 20));
    };
    on_threads(2, || heap_with("").enter(sort));
}

#[test]
fn the_workers_run_at_once() {
    let (heap, together) = (heap_with(""), Barrier::new(3));
    let leaders = |m: &mut Mutator| {
        let is_leader = |_: &Mutator, _: &usize| usize::from(together.wait().is_leader());
        numbers(m, 3).par_map_reduce::<usize>(m, is_leader, |_, a, b| a + b).unwrap().get(m)
    };
    assert_eq!(on_threads(3, || heap.enter(leaders)), 1);
}

#[test]
fn a_panic_reaches_the_caller_and_leaks_nothing() {
    let (heap, drops, made) = (heap_with(""), Drops::default(), Drops::default());
    let fail = |m: &mut Mutator| {
        let items = numbers(m, 500);
        let message = panic_message(|| {
            items.par_map::<Gc<Counted>>(m, |m, &number| {
                assert!(number != 300, "three hundred");
                drop(made.counted());
                Gc::new(m, drops.counted())
            })
        });
        m.collect_full();
        assert_eq!((message.as_str(), drops.count()), ("three hundred", made.count()));
    };
    on_threads(3, || heap.enter(fail));
}

#[test]
fn it_works_in_a_nested_enter_and_keeps_to_one_thread_in_an_isolate() {
    let (heap, mut isolate) =
        (heap_with(""), Isolate::new("".parse().unwrap(), |m| numbers(m, 200)).unwrap());
    on_threads(3, || {
        let sum = |m: &mut Mutator| numbers(m, 200).par_reduce(m, |_, a, b| a + b).unwrap().get(m);
        assert_eq!(heap.enter(|_| heap.enter(sum)), 199 * 100);

        let caller = thread::current().id();
        let is_on_caller = |_: &Mutator, _: &usize| (thread::yield_now(), thread::current().id() == caller).1;
        isolate.enter(|m, _| {
            let places = numbers(m, 5000).par_map::<bool>(m, is_on_caller);
            assert!(!places.get(m).contains(&false));
        });
    });
}
