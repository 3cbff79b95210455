//! Objects of every size and alignment keep their value and identity as they move.

#![forbid(unsafe_code)]

use crate::fixtures::*;
use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use tenure::{Gc, GcRefCell, Mutator, Trace, safepoint};

#[test]
fn pointers_and_their_options_are_one_word_or_eight_bytes() {
    let sizes = [size_of::<Option<Gc<u8>>>(), size_of::<Option<Gc<str>>>(), size_of::<Option<Gc<[u8]>>>()];
    assert_eq!(sizes, [size_of::<usize>(), 8, 8]);
}

#[test]
fn a_cycle_keeps_its_shape() {
    in_each_heap(|m| {
        let first = Link::new(m, 1, None);
        first.next.set(m, Some(Link::new(m, 2, Some(first))));
        let ring = m.root(first);
        after_each_move(m, |m| {
            let second = ring.get(m).next.get().unwrap();
            assert_eq!(second.value, 2);
            assert!(Gc::ptr_eq(second.next.get().unwrap(), ring.get(m)));
        });
    });
}

#[test]
fn comparison_and_hashing_go_by_value_so_moving_changes_neither() {
    in_each_heap(|m| {
        let words = m.root(["b", "a", "b"].map(|word| Gc::from_str(m, word)));
        after_each_move(m, |m| {
            let [first, second, third] = words.get(m);
            assert!(second < first && first == third && !Gc::ptr_eq(first, third));
            assert_eq!(HashSet::from([first, second, third]).len(), 2);
            assert_eq!(format!("{first} {second:?}"), r#"b "a""#);
        });
    });
}

#[test]
fn an_address_lasts_until_a_safepoint_and_a_boxed_one_for_good() {
    in_each_heap(|m| {
        let root = m.root(Gc::new(m, Box::new([7_u8; 64])));
        let (inline, boxed) = (address_of(&*root.get(m)), address_of(&**root.get(m)));
        (0..100).for_each(|_| litter(m));
        assert_eq!(address_of(&*root.get(m)), inline);
        after_each_move(m, |m| assert_eq!(address_of(&**root.get(m)), boxed));
    });
}

#[test]
fn over_aligned_values_stay_aligned() {
    macro_rules! check {
        ($($alignment:literal)*) => {$({
            #[derive(Trace, Clone, Copy)]
            #[repr(align($alignment))]
            struct Aligned<T>(T);

            in_each_heap(|m| {
                let value = Aligned(Gc::new(m, 7_u8));
                let full = m.root((Gc::new(m, value), Gc::from_slice(m, &[value; 3])));
                let empty = m.root((Gc::new(m, Aligned(())), Gc::from_fn(m, 0, |_| value)));
                after_each_move(m, |m| {
                    let ((one, many), (unit, none)) = (full.get(m), empty.get(m));
                    let addresses = [address_of(&*one), address_of(&*many), address_of(&*unit), address_of(&*none)];
                    assert_eq!(addresses.map(|address| address % $alignment), [0; 4]);
                    assert_eq!((*one.0, *many[2].0, many.len(), none.len()), (7, 7, 3, 0));
                });
            });
        })*};
    }

    check!(16 32 4096 16384);
}

#[test]
fn empty_objects_have_identities_of_their_own() {
    in_each_heap(|m| {
        // Enough of them that some end a buffer and a space.
        let make = |_| (Gc::new(m, ()), Gc::from_str(m, ""), Gc::from_slice(m, &[0_u64; 0]));
        let objects = m.root((0..8000).map(make).collect::<Vec<_>>());
        after_each_move(m, |m| {
            assert!(objects.borrow(m).windows(2).all(|pair| {
                let (a, b) = (pair[0], pair[1]);
                !Gc::ptr_eq(a.0, b.0) && !Gc::ptr_eq(a.1, b.1) && !Gc::ptr_eq(a.2, b.2) && a == b
            }));
        });
    });
}

#[test]
fn zero_sized_values_are_each_dropped_once() {
    static DROPS: AtomicUsize = AtomicUsize::new(0);

    #[derive(Trace)]
    #[trace(leaf)]
    struct Token;

    impl Drop for Token {
        fn drop(&mut self) {
            DROPS.fetch_add(1, SeqCst);
        }
    }

    in_each_heap(|m| {
        let root = m.root((Gc::new(m, Token), Gc::from_fn(m, 1000, |_| Token)));
        after_each_move(m, |m| assert_eq!((root.get(m).1.len(), DROPS.load(SeqCst)), (1000, 0)));
        drop(root);
        m.collect_full();
        assert_eq!(DROPS.swap(0, SeqCst), 1001);
    });
}

#[test]
fn strings_of_every_length_keep_their_bytes() {
    in_each_heap(|m| {
        let text = |length| "aé€".chars().cycle().take(length).collect::<String>();
        let strings = m.root(Gc::from_fn(m, 100, |length| Gc::from_str(m, &text(length))));
        after_each_move(m, |m| {
            assert!(strings.get(m).iter().zip(0..).all(|(it, length)| **it == text(length)))
        });
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_panic_while_an_array_is_filled_drops_what_was_made_and_leaves_the_heap_usable() {
    for length in [10, 100_000] {
        with_each_heap(|heap| {
            let drops = Drops::default();
            heap.enter(|m| {
                let element = |index| {
                    assert!(index < 5, "no more");
                    (Link::new(m, index, None), drops.counted())
                };
                assert_eq!(panic_message(|| Gc::from_fn(m, length, element)), "no more");
                let after = m.root(Link::new(m, 7, None));
                after_each_move(m, |m| assert_eq!(after.get(m).value, 7));
                assert_eq!(drops.count(), 5);
            });
            drop(heap);
            assert_eq!(drops.count(), 5);
        });
    }
}

#[test]
fn arrays_can_be_allocated_while_an_array_is_filled() {
    in_each_heap(|m| {
        let rows =
            m.root(Gc::from_fn(m, 50, |row| Gc::from_fn(m, 400, |column| Gc::new(m, row * 400 + column))));
        after_each_move(m, |m| {
            assert!(rows.get(m).iter().flat_map(|row| row.iter()).map(|it| **it).eq(0..20_000))
        });
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_length_whose_size_overflows_is_a_recoverable_error() {
    in_each_heap(|m| {
        for length in [usize::MAX, usize::MAX / 8 + 1, usize::MAX / 8, usize::MAX >> 4] {
            panic_message(|| Gc::from_fn(m, length, |_| 0_u64));
            panic_message(|| Gc::from_fn(m, length, |_| 0_u128));
        }
        let root = m.root(Link::new(m, 7, None));
        after_each_move(m, |m| assert_eq!(root.get(m).value, 7));
    });
}

#[test]
fn allocation_never_collects_even_past_the_end_of_eden() {
    let heap = heap_with("-Xmn256k");
    heap.enter(|m| {
        let list = (0..100_000).fold(None, |next, value| Some(Link::new(m, value, next)));
        assert!(m.collection_due());
        assert_eq!(heap.stats().collections(), 0);
        let root = m.root(list);
        after_each_move(m, |m| {
            assert_eq!(std::iter::successors(root.get(m), |it| it.next.get()).count(), 100_000)
        });
    });
}

#[test]
fn a_very_long_list_collects_and_drops() {
    const LENGTH: usize = 10_000_000;

    #[derive(Trace)]
    struct Node<'gc>(Option<Gc<'gc, Node<'gc>>>, Option<Counted>);

    let drops = Drops::default();
    heap_with("-Xmx1g -Xms1g").enter(|m| {
        let mut list = None;
        for _ in 0..LENGTH {
            list = Some(Gc::new(m, Node(list, Some(drops.counted()))));
            safepoint!(m, list);
        }
        let root = m.root(list);
        m.collect_full();
        assert_eq!(std::iter::successors(root.get(m), |node| node.0).count(), LENGTH);
        assert_eq!(drops.count(), 0);
    });
    assert_eq!(drops.count(), LENGTH);
}

/// Runs `churn` a thousand times, which must leave a megabyte outside the heap each time, and checks
/// that most of it was freed on the way.
#[track_caller]
fn assert_collected_for_its_buffers(flags: &str, churn: impl Fn(&mut Mutator, Counted)) {
    let drops = Drops::default();
    heap_with(flags).enter(|m| {
        for made in 0..1000 {
            churn(m, drops.counted());
            m.safepoint();
            assert!(made - drops.count().min(made) < 300, "{made} made, {} freed", drops.count());
        }
    });
}

fn buffer() -> Vec<u8> {
    Vec::with_capacity(1 << 20)
}

#[test]
fn bytes_that_dead_objects_own_make_a_collection_due() {
    assert_collected_for_its_buffers("", |m, it| _ = Gc::new(m, (it, buffer())));
    assert_collected_for_its_buffers("", |m, it| _ = Gc::new(m, (it, HashMap::from([(buffer(), ())]))));
    assert_collected_for_its_buffers("", |m, it| {
        let mut element = Some((it, vec![buffer()]));
        Gc::from_fn(m, 1, |_| element.take());
    });
}

#[test]
fn bytes_gained_through_a_guard_make_a_collection_due() {
    assert_collected_for_its_buffers("", |m, it| {
        *Gc::new(m, (it, GcRefCell::new(Vec::new()))).1.borrow_mut(m) = buffer()
    });
}

#[test]
fn what_pretenured_objects_own_makes_a_collection_due() {
    assert_collected_for_its_buffers("-XX:PretenureSizeThreshold=16", |m, it| _ = Gc::new(m, (it, buffer())));
}

#[test]
fn reported_pressure_makes_a_collection_due() {
    assert_collected_for_its_buffers("", |m, it| {
        Gc::new(m, it);
        m.add_pressure(1 << 20);
    });
}

#[test]
fn bytes_that_promoted_objects_own_make_a_full_collection_due() {
    assert_collected_for_its_buffers("-XX:MaxTenuringThreshold=0", |m, it| {
        let _root = m.root(Gc::new(m, (it, buffer())));
        m.collect_minor();
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn a_short_object_may_be_aligned_across_two_regions() {
    #[derive(Trace)]
    #[repr(align(262144))]
    struct Aligned;

    let test = |m: &mut Mutator| {
        let kept = m.root(Gc::with_header(m, Aligned, &[1_u8; 100]));
        make_old(m);
        let objects: usize = m.histogram().types().iter().filter(|it| it.bytes > 0).map(|it| it.count).sum();
        assert_eq!((objects, &kept.get(m).slice), (1, &[1; 100][..]));
    };
    // In a debug build, each frame that the value passes through is aligned like it.
    let thread = std::thread::Builder::new().stack_size(64 << 20);
    thread.spawn(move || heap_with("").enter(test)).unwrap().join().unwrap();
}

#[test]
fn no_object_is_put_in_the_padding_of_another() {
    #[derive(Trace)]
    #[repr(align(1024))]
    struct Aligned;

    heap_with("").enter(|m| {
        let kept = m.root(Gc::with_header(m, Aligned, &[1_u8]));
        make_old(m);
        m.collect_full();
        let padded = address_of(&*kept.get(m))..address_of(&*kept.get(m)) + size_of_val(&*kept.get(m));
        assert!((0..1000).all(|_| !padded.contains(&address_of(&*Gc::new_fixed(m, 0_u64)))));
    });
}

#[test]
fn an_odd_allowance_leaves_objects_aligned() {
    heap_with("-Xmx8m -Xmn4m -XX:OverflowAllowance=100001").enter(|m| {
        while Gc::try_new(m, 1_u64).is_ok() {}
        Gc::from_fn(m, 4 << 20, |_| 0_u8);
        assert!(address_of(&*Gc::new(m, 5_u64)).is_multiple_of(8));
    });
}
