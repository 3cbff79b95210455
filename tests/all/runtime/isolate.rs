use std::cell::RefCell;
use std::error::Error;
use std::sync::{Arc, Barrier};
use std::thread;

use tenure::{Gc, GcCell, Heap, HeapConfig, Isolate, Mutator, Root, Trace};

use crate::fixtures::{panic_message, with_each_heap};

#[derive(Trace)]
struct Node<'gc> {
    value: usize,
    next: GcCell<Option<Gc<'gc, Node<'gc>>>>,
}

type List = Isolate<Gc<'static, Node<'static>>>;

fn node<'gc>(m: &'gc Mutator, value: usize, next: Option<Gc<'gc, Node<'gc>>>) -> Gc<'gc, Node<'gc>> {
    Gc::new(m, Node { value, next: GcCell::new(next) })
}

fn list(config: HeapConfig, first: usize) -> List {
    Isolate::new(config, |m| m.root(node(m, first, None))).unwrap()
}

fn values(list: &mut List) -> Vec<usize> {
    list.enter(|m, head| {
        std::iter::successors(Some(head.get(m)), |node| node.next.get()).map(|node| node.value).collect()
    })
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn writes_made_on_threads_that_have_ended_survive() {
    with_each_heap(|heap| {
        let mut list = list(heap.config().clone(), 0);
        list.enter(|m, _| m.collect_full());
        for value in (1..=8).rev() {
            let insert = move || {
                list.enter(|m, head| {
                    m.collect_minor();
                    let head = head.get(m);
                    head.next.set(m, Some(node(m, value, head.next.get())));
                });
                list
            };
            list = thread::spawn(insert).join().unwrap();
        }
        assert_eq!(values(&mut list), Vec::from_iter(0..=8));
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn roots_left_on_a_thread_are_kept_up_to_date_and_can_be_dropped_meanwhile() {
    thread_local!(static LEFT: RefCell<Vec<Root<Gc<'static, usize>>>> = const { RefCell::new(Vec::new()) });

    with_each_heap(|heap| {
        let mut list = list(heap.config().clone(), 0);
        list.enter(|m, _| LEFT.set((0..1000_usize).map(|value| m.root(Gc::new(m, value))).collect()));
        let start = Barrier::new(2);
        thread::scope(|scope| {
            scope.spawn(|| {
                start.wait();
                list.enter(|m, _| (0..10).for_each(|_| m.collect_full()));
            });
            start.wait();
            LEFT.with_borrow_mut(|roots| drop(roots.drain(..999)));
        });
        assert_eq!(list.enter(|m, _| LEFT.with_borrow(|roots| *roots[0].get(m))), 999);
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn the_state_and_roots_of_one_isolate_are_refused_by_another() {
    let [mut first, mut second] = [1, 2].map(|value| list(HeapConfig::default(), value));
    first.enter(|m, state| {
        let (root, global) = (m.root(state.get(m)), m.global(Gc::new(m, 1)));
        m.blocking(|| {
            second.enter(|m, _| {
                assert!(panic_message(|| state.get(m).value).contains("another heap"));
                assert!(panic_message(|| state.set(m, node(m, 3, None))).contains("another heap"));
                assert!(panic_message(|| root.get(m).value).contains("another heap"));
                assert!(panic_message(|| *global.get(m)).contains("another heap"));
            });
        });
    });
    assert_eq!([values(&mut first), values(&mut second)], [[1], [2]]);
    let foreign = Heap::default().enter(|m| m.root(node(m, 0, None)));
    assert!(panic_message(|| Isolate::new(HeapConfig::default(), |_| foreign)).contains("another heap"));
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_state_swapped_into_another_isolate_is_refused_and_outlives_its_heap() {
    let [mut first, mut second] = [1, 2].map(|value| list(HeapConfig::default(), value));
    first.enter(|m, state| m.blocking(|| second.enter(|_, other| std::mem::swap(state, other))));
    drop(first);
    assert!(panic_message(|| values(&mut second)).contains("another heap"));
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_panic_inside_leaves_the_state_usable() {
    let mut list = list(HeapConfig::default(), 1);
    let message = panic_message(|| {
        list.enter(|m, head| {
            head.set(m, node(m, 0, Some(head.get(m))));
            panic!("halfway");
        })
    });
    assert_eq!((&*message, values(&mut list)), ("halfway", vec![0, 1]));
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn dropping_it_on_another_thread_or_failing_to_build_it_runs_the_destructors() {
    let owner = Arc::new(());
    let state = |m: &mut Mutator| m.root((Arc::clone(&owner), Gc::new(m, Arc::clone(&owner))));
    let isolate = Isolate::new(HeapConfig::default(), state).unwrap();
    assert_eq!(Arc::strong_count(&owner), 3);
    thread::spawn(|| drop(isolate)).join().unwrap();
    let failed = Isolate::<()>::try_new(HeapConfig::default(), |m| {
        drop(state(m));
        Err(Box::<dyn Error>::from("no script"))
    });
    assert_eq!((&*failed.unwrap_err().to_string(), Arc::strong_count(&owner)), ("no script", 1));
}
