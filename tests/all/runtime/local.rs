//! `#[trace(local)]` values are used and dropped only on their own thread.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::rc::Rc;
use std::sync::Barrier;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, ThreadId};

use tenure::{Gc, GcMap, GcRefCell, GcVec, Heap, HeapConfig, Isolate, Mutator, Root, Trace, WeakMap};

use crate::fixtures::{
    address_of, after_each_move, heap_with, in_each_heap, move_everything, panic_message, with_each_heap,
};

/// Says, as it is dropped, whether that is on the thread that made it.
#[derive(Trace)]
#[trace(leaf, local)]
struct Witness(ThreadId, Sender<bool>, PhantomData<Rc<()>>);

impl Drop for Witness {
    fn drop(&mut self) {
        _ = self.1.send(self.0 == thread::current().id());
    }
}

#[derive(Trace)]
#[repr(align(64))]
struct Aligned(#[trace(local)] AlignedWitness);

#[repr(align(64))]
struct AlignedWitness(#[expect(dead_code, reason = "it is only dropped")] Witness);

impl Drop for AlignedWitness {
    fn drop(&mut self) {
        assert_eq!(std::hint::black_box(address_of(self)) % 64, 0);
    }
}

#[derive(Trace)]
#[trace(local)]
struct Deep(Vec<Vec<Witness>>);

const WITNESSES: usize = 9;

/// Makes garbage with a witness in every kind of place, young or, if `is_old`, old.
fn litter_witnesses(m: &mut Mutator, sender: &Sender<bool>, is_old: bool) {
    let witness = || Witness(thread::current().id(), sender.clone(), PhantomData);
    let (filled_later, key) = (Gc::new(m, GcRefCell::new(Vec::new())), Gc::new(m, ()));
    filled_later.borrow_mut(m).push(witness());
    let weak_map = WeakMap::new();
    weak_map.insert(m, key, witness());
    let objects = m.root((
        Gc::new(m, witness()),
        Gc::from_fn(m, 1, |_| Some(witness())),
        Gc::new(m, Aligned(AlignedWitness(witness()))),
        Gc::new(m, Deep(vec![vec![witness()]])),
        Gc::new(m, HashMap::from([(1, witness())])),
        Gc::new(m, GcVec::from_iter(m, [witness()])),
        Gc::new(m, GcMap::from_iter(m, [(1, witness())])),
        Gc::new(m, (filled_later, key, weak_map)),
    ));
    if is_old {
        move_everything(m);
    }
    drop(objects);
}

#[track_caller]
fn assert_dropped_at_home(receiver: &Receiver<bool>, count: usize) {
    assert_eq!(receiver.try_iter().collect::<Vec<_>>(), vec![true; count]);
}

fn elsewhere<R: Send>(action: impl FnOnce() -> R + Send) -> R {
    thread::scope(|scope| scope.spawn(action).join().unwrap())
}

#[test]
fn values_that_are_not_send_lie_beside_pointers() {
    #[derive(Trace)]
    struct Button<'gc, F> {
        label: Gc<'gc, str>,
        #[trace(local)]
        font: Rc<str>,
        #[trace(local)]
        on_click: F,
        #[trace(local)]
        on_hover: Box<dyn Fn(&Mutator) -> usize>,
    }

    in_each_heap(|m| {
        let (font, tip): (Rc<str>, Root<Gc<str>>) = (Rc::from("serif"), m.root(Gc::from_str(m, "tip")));
        let captured = Rc::clone(&font);
        let button = m.root(Gc::new(
            m,
            Button {
                label: Gc::from_str(m, "ok"),
                font: Rc::clone(&font),
                on_click: move || captured.len(),
                on_hover: Box::new(move |m| tip.get(m).len()),
            },
        ));
        after_each_move(m, |m| {
            let Button { label, font, on_click, on_hover } = Gc::as_ref(button.get(m));
            assert_eq!((&**label, &**font, on_click(), on_hover(m)), ("ok", "serif", 5, 3));
        });
        drop(button);
        m.collect_full();
        assert_eq!(Rc::strong_count(&font), 1);
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn a_thread_that_collects_leaves_the_destructors_to_the_owner() {
    with_each_heap(|heap| {
        let (sender, receiver) = channel();
        for is_old in [false, true] {
            heap.enter(|m| {
                litter_witnesses(m, &sender, is_old);
                m.blocking(|| {
                    elsewhere(|| heap.enter(Mutator::collect_full));
                    assert_dropped_at_home(&receiver, 0);
                });
                assert_dropped_at_home(&receiver, WITNESSES);
            });
        }
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn each_of_several_threads_drops_its_own() {
    with_each_heap(|heap| {
        let ((sender, receiver), all_collected) = (channel(), Barrier::new(3));
        let work = || {
            for is_old in [false, true, false] {
                heap.enter(|m| litter_witnesses(m, &sender, is_old));
            }
            heap.enter(Mutator::collect_full);
            all_collected.wait();
        };
        // The last of them are dropped as their threads end.
        thread::scope(|scope| [(); 3].map(|()| scope.spawn(work)).map(|thread| thread.join().unwrap()));
        assert_dropped_at_home(&receiver, 9 * WITNESSES);
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn a_heap_that_ends_elsewhere_sends_its_values_home() {
    let (heap, (sender, receiver)) = (heap_with(""), channel());
    heap.enter(|m| litter_witnesses(m, &sender, false));
    elsewhere(move || drop(heap));
    assert_dropped_at_home(&receiver, 0);
    Heap::default().enter(|_| assert_dropped_at_home(&receiver, WITNESSES));
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn values_whose_thread_has_ended_are_never_dropped() {
    let (heap, (sender, receiver)) = (heap_with(""), channel());
    elsewhere(|| heap.enter(|m| litter_witnesses(m, &sender, true)));
    elsewhere(|| heap.enter(|m| litter_witnesses(m, &sender, false)));
    let dropped_in_time = receiver.try_iter().collect::<Vec<_>>();
    drop(heap);
    assert!(!dropped_in_time.contains(&false));
    assert_dropped_at_home(&receiver, 0);
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn an_isolate_stays_on_the_thread_of_its_local_values() {
    #[derive(Trace)]
    struct Name(#[trace(local)] Rc<str>);

    let mut isolate =
        Isolate::new(HeapConfig::builder().build().unwrap(), |m| m.root(GcVec::<Name>::new())).unwrap();
    elsewhere(|| isolate.enter(|m, names| assert!(names.borrow(m).is_empty())));
    let name = Rc::from("mine");
    isolate.enter(|m, names| names.borrow(m).push(m, Name(Rc::clone(&name))));
    elsewhere(|| {
        assert!(!isolate.can_enter());
        assert!(panic_message(|| isolate.enter(|_, _| ())).contains("another thread"));
    });
    isolate.enter(|m, names| assert_eq!(&*names.borrow(m).borrow()[0].0, "mine"));
    drop(isolate);
    assert_eq!(Rc::strong_count(&name), 1);
}
