//! Creating a heap, entering it, and the calls that let it collect.

use std::hint::black_box;

use bumpalo::Bump;
use criterion::Criterion;
use gc_arena::{Arena, Rootable};
use tenure::{Gc, Heap, safepoint};

use crate::contest::{Contest, keep};

pub fn bench(criterion: &mut Criterion) {
    Contest::new(criterion, "heap/create, allocate once and drop")
        .plain("tenure", || Heap::default().enter(|m| keep(Gc::new(m, 0_u64))))
        .plain("bumpalo", || keep(Bump::new().alloc(0_u64)))
        .plain("gc-arena", || {
            keep(Arena::<Rootable![gc_arena::Gc<'_, u64>]>::new(|mc| gc_arena::Gc::new(mc, 0)))
        });

    let heap = Heap::default();
    let mut arena = Arena::<Rootable![()]>::new(|_| ());
    Contest::new(criterion, "heap/enter and allocate once")
        .plain("tenure", || heap.enter(|m| keep(Gc::new(m, 0_u64))))
        .plain("gc-arena", || {
            arena.mutate(|mc, ()| keep(gc_arena::Gc::new(mc, 0_u64)));
            arena.collect_debt();
        });

    Contest::new(criterion, "heap")
        .plain("enter", || heap.enter(|m| keep(m)))
        .tenure_with("blocking", |_| (), |m, (), count| (0..count).for_each(|_| m.blocking(|| keep(()))))
        .tenure_with(
            "safepoint",
            |_| (),
            |m, (), count| (0..count).for_each(|_| black_box(&mut *m).safepoint()),
        )
        .tenure_with(
            "safepoint! with two locals",
            |_| (),
            |m, (), count| {
                let (mut a, mut b) = (Gc::new(m, 0_u64), Gc::new(m, 1_u64));
                for _ in 0..count {
                    safepoint!(m, a, b);
                    keep(a);
                    keep(b);
                }
            },
        );
}
