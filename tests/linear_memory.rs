//! WebAssembly's memory, which never shrinks. These tests share one, so they have a program to themselves, in
//! which they run in the order of their names.
#![cfg(target_arch = "wasm32")]

use tenure::{Gc, GcVec, Heap, Mutator, OutOfMemoryKind};

const KIB: usize = 1 << 10;
const MIB: usize = 1 << 20;

fn linear_memory() -> usize {
    std::arch::wasm32::memory_size::<0>() * 64 * KIB
}

/// Allocates a gigabyte in objects of `size`. Each takes the place of a random one of the 8 MiB that are alive.
fn churn(m: &mut Mutator, size: usize) {
    let (text, count, mut random) = ("x".repeat(size), 8 * MIB / size, 1_u32);
    let mut live = m.root(Vec::from_iter((0..count).map(|_| Gc::from_str(m, &text))));
    for _ in 0..1024 * MIB / size {
        random = random.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        live.borrow_mut(m)[(random >> 8) as usize % count] = Gc::from_str(m, &text);
        m.safepoint();
    }
    assert!(live.borrow(m).iter().all(|kept| **kept == text));
}

#[test]
fn a_gigabyte_goes_through_8_mib_of_live_data_in_under_64() {
    // An object of 129 KiB leaves half of its region unused, which is the worst case.
    for (size, most) in [(4 * KIB, 64), (65 * KIB, 64), (2 * MIB, 64), (129 * KIB, 96)] {
        for flags in ["", "-XX:+UseG1GC"] {
            Heap::new(flags.parse().unwrap()).unwrap().enter(|m| churn(m, size));
            println!("{size} bytes {flags}: {} MiB", linear_memory() / MIB);
            assert!(linear_memory() < most * MIB);
        }
    }
}

#[test]
fn memory_that_cannot_grow_is_an_error_after_which_the_heap_works() {
    // It is never touched, and leaves the heap the top of the address space.
    let mut ballast = Vec::new();
    while linear_memory() < 3900 * MIB {
        ballast.push(Vec::<u8>::with_capacity(64 * MIB));
    }
    Heap::default().enter(|m| {
        for size in [KIB, 3 * MIB] {
            let (kept, text) = (m.root(GcVec::<Gc<str>>::new()), "x".repeat(size));
            let error = loop {
                match Gc::try_from_str(m, &text).and_then(|text| kept.borrow(m).try_push(m, text)) {
                    Ok(()) => m.safepoint(),
                    Err(error) => break error,
                }
            };
            assert_eq!(error.kind(), OutOfMemoryKind::System, "{error}");
            m.collect_full();
            assert!(kept.borrow(m).len() * size > 64 * MIB && kept.borrow(m).iter().all(|it| *it == text));
            drop(kept);
            m.collect_full();
        }
        // The end of this would lie past the last address.
        let zeros = Gc::<[u8]>::try_from_fn(m, 1000 * MIB, |_| 0);
        assert_eq!(zeros.err().map(|error| error.kind()), Some(OutOfMemoryKind::System));
    });
}
