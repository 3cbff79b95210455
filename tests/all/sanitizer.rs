//! AddressSanitizer would pass any program if it took the whole heap to be alive.

use tenure::{Gc, Mutator};

use crate::fixtures::make_old;
use crate::load::{EAGER, KIB, MIB, finish_cycles, heap};

unsafe extern "C" {
    safe fn __asan_address_is_poisoned(address: *const u8) -> i32;
}

type Allocate = fn(&Mutator) -> Gc<'_, [u8]>;

const KINDS: [(&str, Allocate); 5] = [
    ("small", |m| Gc::from_slice(m, &[1; KIB])),
    ("large", |m| Gc::from_slice(m, &[1; 100 * KIB])),
    ("larger than a region", |m| Gc::from_slice(m, &vec![1; 3 * MIB])),
    ("fixed", |m| Gc::from_fn_fixed(m, KIB, |_| 1)),
    ("large and fixed", |m| Gc::from_fn_fixed(m, 100 * KIB, |_| 1)),
];

fn is_forbidden(address: *const u8) -> bool {
    __asan_address_is_poisoned(address) == 1
}

/// The victim has a neighbour that lives on, so that a small one leaves a hole, not an empty region.
fn assert_forbidden_after(flags: &str, age: fn(&mut Mutator), collect: fn(&mut Mutator)) {
    for (kind, allocate) in KINDS {
        heap(&format!("-Xmx64m -Xmn16m {flags}")).enter(|m| {
            let neighbour = m.root(allocate(m));
            age(m);
            let victim = m.root(allocate(m));
            age(m);
            // A hole is whole cards, so the ends of a small object may stay open.
            let victim = victim.into_inner(m);
            let inside = [128, victim.len() - 128].map(|offset| &raw const victim[offset]);
            assert_eq!(inside.map(is_forbidden), [false; 2], "{kind}");
            collect(m);
            assert_eq!(inside.map(is_forbidden), [true; 2], "{kind}");
            assert!(neighbour.get(m).iter().all(|&byte| byte == 1), "{kind}");
        });
    }
}

#[test]
fn a_young_collection_forbids_what_it_frees() {
    assert_forbidden_after("", |_| {}, Mutator::collect_minor);
}

#[test]
fn a_full_collection_forbids_what_it_frees() {
    assert_forbidden_after("", make_old, Mutator::collect_full);
}

#[test]
fn a_cycle_forbids_what_it_frees() {
    for flags in EAGER {
        assert_forbidden_after(flags, make_old, finish_cycles);
    }
}

#[test]
fn a_large_object_opens_only_its_own_part_of_a_freed_region() {
    heap("-Xmx16m").enter(|m| {
        Gc::from_slice(m, &[1_u8; 200 * KIB]);
        m.collect_minor();
        let end = Gc::from_slice(m, &[1_u8; 100 * KIB]).as_ptr_range().end;
        assert_eq!([end.wrapping_sub(1), end].map(is_forbidden), [false, true]);
    });
}
