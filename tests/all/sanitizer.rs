//! AddressSanitizer would pass any program if it took the whole heap to be alive.

use std::time::Duration;

use tenure::{Gc, Heap, Mutator};

unsafe extern "C" {
    safe fn __asan_address_is_poisoned(address: *const u8) -> i32;
}

fn assert_forbidden_after(is_old: bool, collect: fn(&mut Mutator)) {
    Heap::new("-Xmx16m".parse().unwrap()).unwrap().enter(|m| {
        let text = m.root(Gc::from_str(m, &"x".repeat(if is_old { 4 << 20 } else { 8 })));
        if is_old {
            m.collect_minor();
        }
        let address = text.into_inner(m).as_ptr();
        assert_eq!(__asan_address_is_poisoned(address), 0);
        collect(m);
        assert_eq!(__asan_address_is_poisoned(address), 1);
    });
}

#[test]
fn each_collector_forbids_what_it_frees() {
    assert_forbidden_after(false, Mutator::collect_minor);
    assert_forbidden_after(true, Mutator::collect_full);
    assert_forbidden_after(true, |m| while m.collect_for(Duration::from_secs(1)) {});
}
