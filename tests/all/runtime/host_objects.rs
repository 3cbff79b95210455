//! The recipes in the interpreter guide, where they could go wrong.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::thread;

use send_wrapper::SendWrapper;
use tenure::{Gc, Heap, Trace};

use crate::fixtures::{after_each_move, in_each_heap, panic_message};

#[derive(Trace)]
#[trace(leaf)]
struct Window(SendWrapper<Rc<Cell<u32>>>);

#[test]
fn a_host_object_moves_on_any_worker_and_is_dropped_by_the_thread_that_collects() {
    in_each_heap(|m| {
        let width = Rc::new(Cell::new(0));
        let window = |_| Gc::new(m, Window(SendWrapper::new(Rc::clone(&width))));
        let windows = m.root(Gc::from_fn(m, 100, window));
        width.set(640);
        after_each_move(m, |m| assert!(windows.get(m).iter().all(|window| window.0.get() == 640)));
        drop(windows);
        m.collect_full();
        assert_eq!(Rc::strong_count(&width), 1);
    });
}

#[test]
fn a_host_object_that_another_thread_collects_panics_and_is_leaked() {
    let (heap, width) = (Heap::default(), Rc::new(Cell::new(0)));
    heap.enter(|m| {
        Gc::new(m, Window(SendWrapper::new(Rc::clone(&width))));
    });
    let collect = move || panic_message(|| heap.enter(|m| m.collect_full()));
    assert!(thread::spawn(collect).join().unwrap().contains("SendWrapper"));
    assert_eq!(Rc::strong_count(&width), 2);
}

#[test]
fn a_buffer_keeps_its_address_while_its_object_moves_and_can_outlive_it() {
    in_each_heap(|m| {
        let buffer = m.root(Gc::new(m, Arc::<[AtomicU8]>::from_iter((0..64).map(AtomicU8::new))));
        let lent = Arc::clone(&buffer.get(m));
        after_each_move(m, |m| assert_eq!(buffer.get(m).as_ptr(), lent.as_ptr()));
        drop(buffer);
        m.collect_full();
        assert_eq!(Arc::strong_count(&lent), 1);
    });
}
