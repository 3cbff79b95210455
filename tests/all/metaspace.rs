//! Constants and symbols.

use std::collections::{HashMap, HashSet};
use std::panic::catch_unwind;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;

use tenure::{Gc, Meta, Mutator, OutOfMemoryKind, Share, Symbol, Trace};

use crate::load::{KIB, MIB, heap};

struct RunOnDrop<F: FnMut()>(F);

impl<F: FnMut()> Drop for RunOnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[test]
fn constants_stay_in_place_without_a_root() {
    #[repr(align(4096))]
    struct Page(u8);

    heap("-Xmx8m -XX:+FullGCALot").enter(|m| {
        let (byte, page, nothing) = (m.constant(7_u8), m.constant(Page(9)), m.constant(()));
        let address = std::ptr::from_ref(page.get(m));
        m.collect_full();
        assert_eq!((*byte.get(m), page.get(m).0, nothing.get(m)), (7, 9, &()));
        assert!(std::ptr::eq(address, page.get(m)) && address.is_aligned());
        assert!(Meta::ptr_eq(byte, byte) && !Meta::ptr_eq(byte, m.constant(7)));
        assert_eq!(m.stats().allocated, 0);
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn handles_live_in_shared_objects_and_as_map_keys() {
    #[derive(Trace, Share)]
    struct Class {
        methods: HashMap<Symbol, Meta<Vec<u8>>>,
    }

    let heap = heap("-Xmx8m");
    let methods = |m: &Mutator| HashMap::from([(m.intern("run"), m.constant(vec![1, 2]))]);
    let class = heap.enter(|m| m.global(Gc::new(m, Class { methods: methods(m) })));
    let look_up = move |m: &mut Mutator| {
        m.collect_full();
        class.get(m).methods[&m.intern("run")].get(m).clone()
    };
    assert_eq!(thread::spawn(move || heap.enter(look_up)).join().unwrap(), [1, 2]);
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn threads_get_one_symbol_for_each_text() {
    let heap = heap("-Xmx8m");
    let texts: Vec<_> = (0..2000).map(|number| format!("é{number}")).chain([String::new()]).collect();
    let intern_all = || heap.enter(|m| texts.iter().map(|text| m.intern(text)).collect::<Vec<_>>());
    let (ours, theirs) = thread::scope(|scope| {
        let other = scope.spawn(intern_all);
        (intern_all(), other.join().unwrap())
    });
    assert_eq!(ours, theirs);
    assert_eq!(ours.iter().collect::<HashSet<_>>().len(), texts.len());
    heap.enter(|m| assert!(ours.iter().map(|symbol| symbol.get(m)).eq(&texts)));
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_handle_is_refused_by_any_other_heap() {
    let (constant, symbol) = heap("-Xmx8m").enter(|m| (m.constant(1), m.intern("a")));
    let next = heap("-Xmx8m");
    assert_ne!(next.enter(|m| (m.constant(2), m.intern("a"))).1, symbol);
    assert!(catch_unwind(|| next.enter(|m| *constant.get(m))).is_err());
    assert!(catch_unwind(|| next.enter(|m| symbol.get(m).len())).is_err());
}

#[test]
fn a_full_metaspace_refuses_only_what_is_new() {
    heap("-Xmx8m -XX:MaxPermSize=64k").enter(|m| {
        let first = m.intern("0");
        let error = (1..64 * KIB).find_map(|number| m.try_intern(&number.to_string()).err()).unwrap();
        assert_eq!(error.kind(), OutOfMemoryKind::Metaspace);
        assert!(error.to_string().contains("raise -XX:MaxMetaspaceSize"), "{error}");
        assert!((63 * KIB..=64 * KIB).contains(&m.stats().metaspace.used));
        assert_eq!(m.try_constant([0_u8; 64]).unwrap_err().kind(), OutOfMemoryKind::Metaspace);
        assert_eq!(m.try_intern("0"), Ok(first));
        assert_eq!(*Gc::new(m, 5), 5);
    });
}

#[test]
fn the_metaspace_starts_at_its_first_size_and_grows() {
    assert_eq!(heap("-Xmx8m").stats().metaspace.capacity, 0);
    heap("-Xmx2m -XX:MetaspaceSize=1m").enter(|m| {
        assert!((MIB..2 * MIB).contains(&m.stats().metaspace.capacity));
        assert_eq!(m.intern(&"x".repeat(4 * MIB)).get(m).len(), 4 * MIB);
    });
}

#[test]
fn the_destructor_of_a_refused_constant_may_use_the_metaspace() {
    let heap = heap("-Xmx8m -XX:MaxMetaspaceSize=0");
    let (handle, runs) = (heap.clone(), Arc::new(AtomicUsize::new(0)));
    let counter = Arc::clone(&runs);
    let value = RunOnDrop(move || _ = counter.fetch_add(1 + handle.stats().metaspace.used, Relaxed));
    heap.enter(|m| assert!(m.try_constant(value).is_err()));
    assert_eq!(runs.load(Relaxed), 1);
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn constants_drop_once_with_the_heap_even_if_some_panic() {
    let (heap, drops) = (heap("-Xmx8m"), Arc::new(AtomicUsize::new(0)));
    heap.enter(|m| {
        for number in 0..10 {
            let drops = Arc::clone(&drops);
            m.constant(RunOnDrop(move || {
                drops.fetch_add(1, Relaxed);
                assert!(number % 4 != 0, "a destructor that panics");
            }));
        }
        m.collect_full();
    });
    assert_eq!(drops.load(Relaxed), 0);
    assert!(catch_unwind(|| drop(heap)).is_err());
    assert_eq!((drops.load(Relaxed), Arc::strong_count(&drops)), (10, 1));
}
