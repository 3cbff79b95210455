//! Heaps are independent of each other, and refuse each other's roots.

#![forbid(unsafe_code)]

use crate::fixtures::*;
use tenure::Gc;

#[test]
fn many_heaps_collect_independently() {
    let heaps: Vec<_> = (0..100).map(|_| heap_with("-Xmx16m")).collect();
    let roots: Vec<_> = heaps
        .iter()
        .zip(0..)
        .map(|(heap, value)| heap.enter(|m| m.root(Link::new(m, value, None))))
        .collect();
    for heap in heaps.iter().step_by(2) {
        heap.enter(move_everything);
    }
    for (value, (heap, root)) in heaps.iter().zip(&roots).enumerate() {
        assert_eq!(heap.enter(|m| root.get(m).value), value);
        assert_eq!(heap.stats().collections() > 0, value % 2 == 0);
    }
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_root_refuses_the_mutator_of_another_heap() {
    let home = heap_with("");
    let (mut root, global) = home.enter(|m| (m.root(Gc::new(m, 1_u8)), m.global(Gc::new(m, 2_u8))));
    heap_with("").enter(|m| {
        let messages = [
            panic_message(|| root.get(m)),
            panic_message(|| root.borrow(m)),
            panic_message(|| root.borrow_mut(m)),
            panic_message(|| root.set(m, Gc::new(m, 3))),
            panic_message(|| root.duplicate(m)),
            panic_message(|| global.get(m)),
            panic_message(|| global.borrow(m)),
        ];
        assert!(messages.iter().all(|message| message.contains("heap")), "{messages:?}");
    });
    home.enter(|m| assert_eq!((*root.get(m), *global.get(m)), (1, 2)));
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_root_of_a_dropped_heap_is_refused_by_its_successors() {
    let (root, global) = heap_with("").enter(|m| (m.root(Gc::new(m, 1_u8)), m.global(Gc::new(m, 2_u8))));
    for _ in 0..10 {
        heap_with("").enter(|m| {
            assert!(panic_message(|| root.get(m)).contains("heap"));
            assert!(panic_message(|| global.get(m)).contains("heap"));
        });
    }
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn entering_a_second_heap_is_refused_and_does_no_harm() {
    let (heap, other) = (heap_with(""), heap_with(""));
    heap.enter(|m| {
        let root = m.root(Link::new(m, 7, None));
        assert!(panic_message(|| other.enter(|_| {})).contains("blocking"));
        after_each_move(m, |m| assert_eq!(root.get(m).value, 7));
    });
}

#[test]
fn any_heap_can_be_entered_inside_blocking() {
    with_each_heap(|heap| {
        heap.enter(|m| {
            let root = m.root(Link::new(m, 7, None));
            let made_inside = m.blocking(|| {
                heap_with("").enter(move_everything);
                heap.enter(|m| {
                    move_everything(m);
                    m.root(Link::new(m, 8, Some(root.get(m))))
                })
            });
            after_each_move(m, |m| assert!(Gc::ptr_eq(made_inside.get(m).next.get().unwrap(), root.get(m))));
        });
    });
}

#[test]
fn a_heap_can_be_dropped_from_inside_another() {
    let (doomed, drops) = (heap_with(""), Drops::default());
    doomed.enter(|m| _ = Gc::new(m, drops.counted()));
    heap_with("").enter(|m| {
        let link = Link::new(m, 7, None);
        drop(doomed);
        assert_eq!((link.value, drops.count()), (7, 1));
        let root = m.root(link);
        after_each_move(m, |m| assert_eq!(root.get(m).value, 7));
    });
}

/// `exit` runs this thread's thread-local destructors, and so drops the heap that it is inside.
#[test]
#[cfg(all(target_os = "linux", not(tenure_asan)))]
fn a_process_can_exit_inside_a_heap_that_is_kept_in_a_thread_local() {
    thread_local!(static HEAP: tenure::Heap = heap_with(""));
    let exit_inside = |m: &mut tenure::Mutator| {
        let _old = m.root(Gc::new(m, String::from("old")));
        make_old(m);
        let _young = m.root(Gc::new(m, String::from("young")));
        std::process::exit(42)
    };
    if let Some(output) = crate::process::output_of("true", || HEAP.with(|heap| heap.enter(exit_inside))) {
        assert_eq!((output.status.code(), &*String::from_utf8_lossy(&output.stderr)), (Some(42), ""));
    }
}
