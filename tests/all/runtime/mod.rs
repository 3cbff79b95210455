//! What a language runtime needs of pointers and heaps.

#![forbid(unsafe_code)]

mod header_slices;
mod isolate;
mod packed;
mod trait_objects;

use std::panic::{AssertUnwindSafe, catch_unwind};

use tenure::{Heap, HeapConfig, Mutator};

/// Default settings, and each kind of stress with verification.
fn configs() -> [HeapConfig; 3] {
    let verified = |stress| format!("-Xmx16m -XX:+VerifyBeforeGC -XX:+VerifyAfterGC {stress}");
    [String::new(), verified("-XX:+ScavengeALot"), verified("-XX:+FullGCALot")]
        .map(|flags| flags.parse().unwrap())
}

fn in_each_heap(test: impl Fn(&mut Mutator)) {
    for config in configs() {
        Heap::new(config).unwrap().enter(&test);
    }
}

/// Copies, promotes and slides whatever is rooted, and calls `check` after each move.
fn after_each_move(m: &mut Mutator, check: impl Fn(&Mutator)) {
    for collect in [Mutator::safepoint, Mutator::collect_minor, Mutator::collect_full, Mutator::collect_minor]
    {
        collect(m);
        check(m);
    }
}

fn panic_message<R>(body: impl FnOnce() -> R) -> String {
    let payload = catch_unwind(AssertUnwindSafe(body)).err().expect("it should panic");
    payload
        .downcast_ref::<&str>()
        .map_or_else(|| payload.downcast_ref::<String>().unwrap().clone(), |&text| text.into())
}
