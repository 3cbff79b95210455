//! What a collection leaves where it is, and in the generation where it is.

use tenure::{Gc, GcCell, Mutator, Trace, safepoint};

use crate::fixtures::{Drops, address_of, after_each_move, in_each_heap, make_old};
use crate::load::{Blocks, COLLECTORS, KIB, MIB, assert_intact, filler, heap, keep};

fn addresses(m: &Mutator, blocks: &Blocks) -> Vec<usize> {
    blocks.borrow(m).iter().map(|block| address_of(&**block)).collect()
}

fn unmoved_by(m: &mut Mutator, blocks: &Blocks, collect: fn(&mut Mutator)) -> usize {
    let before = addresses(m, blocks);
    collect(m);
    addresses(m, blocks).into_iter().zip(before).filter(|(now, before)| now == before).count()
}

#[test]
fn large_objects_never_move() {
    in_each_heap(|m| {
        let largest_small = if cfg!(target_family = "wasm") { 128 * KIB } else { 64 * KIB };
        for size in [largest_small + 8, 256 * KIB, 3 * MIB] {
            let mut blocks = m.root((0..4).map(|_| Gc::from_str(m, &filler(size))).collect::<Vec<_>>());
            // This leaves gaps that sliding would close.
            blocks.borrow_mut(m).drain(..2);
            let born_at = addresses(m, &blocks);
            after_each_move(m, |m| assert_eq!(addresses(m, &blocks), born_at, "{size}"));
            assert_intact(m, &blocks, 2, size);
        }
    });
}

#[test]
fn large_objects_die_young_even_after_surviving_a_collection() {
    for flags in COLLECTORS {
        heap(&format!("-Xmx64m -Xmn20m -XX:MaxTenuringThreshold=5 {flags}")).enter(|m| {
            let drops = Drops::default();
            let survivor = m.root(Gc::with_header(m, drops.counted(), &[1_u8; 300 * KIB]));
            Gc::with_header(m, drops.counted(), &vec![1_u8; 4 * MIB]);
            m.collect_minor();
            assert_eq!((drops.count(), m.stats().survivor.used / KIB), (1, 300), "{flags}");
            drop(survivor);
            m.collect_minor();
            let stats = m.stats();
            assert_eq!((drops.count(), stats.used(), stats.promoted, stats.full_collections), (2, 0, 0, 0));
        });
    }
}

#[test]
fn a_young_region_is_promoted_in_place_only_if_nearly_all_of_it_survives() {
    for (one_in, unmoved) in [(1, 8000..=12_000), (2, 0..=0)] {
        heap("-Xmx128m -Xmn20m -XX:MaxTenuringThreshold=0 -XX:+UseSerialGC -XX:+VerifyAfterGC").enter(|m| {
            let (mut blocks, mut index) = (keep(m, 12_000, KIB), 0..);
            blocks.borrow_mut(m).retain(|_| index.next().unwrap() % one_in == 0);
            let count = unmoved_by(m, &blocks, Mutator::collect_minor);
            assert!(unmoved.contains(&count), "{count} stayed when one in {one_in} survived");
            assert_eq!(m.stats().promoted as usize, 12_000 / one_in * KIB);
            assert_intact(m, &blocks, 12_000 / one_in, KIB);
        });
    }
}

#[test]
fn dead_regions_are_freed_without_sliding_the_full_ones() {
    heap("-Xmx64m -XX:PretenureSizeThreshold=1k").enter(|m| {
        // Each region holds 64 of them.
        let (mut blocks, mut index) = (keep(m, 16 * 64, 4 * KIB), 0..);
        blocks.borrow_mut(m).retain(|_| index.next().unwrap() / 64 % 2 == 1);
        assert_eq!(unmoved_by(m, &blocks, Mutator::collect_full), 8 * 64);
        assert_eq!(m.stats().old.used, 2 * MIB);
    });
}

#[test]
fn a_full_collection_leaves_young_survivors_young() {
    for flags in COLLECTORS {
        heap(&format!("-Xmx64m -Xmn10m {flags}")).enter(|m| {
            let blocks = keep(m, 100, KIB);
            (0..20).for_each(|_| m.collect_full());
            assert_eq!((m.stats().survivor.used, m.stats().old.used), (100 * KIB, 0), "{flags}");
            drop(blocks);
            m.collect_minor();
            assert_eq!(m.stats().used(), 0, "{flags}");
        });
    }
}

#[derive(Trace)]
struct Message<'gc> {
    next: GcCell<Option<Gc<'gc, Message<'gc>>>>,
    body: [u8; 2 * KIB],
}

/// A dead old message keeps every later one alive, until a full collection finds it dead.
#[test]
fn a_linked_queue_is_not_dragged_into_old_space_for_ever() {
    fn message(m: &Mutator) -> Gc<'_, Message<'_>> {
        Gc::new(m, Message { next: GcCell::new(None), body: [0; 2 * KIB] })
    }
    heap("-Xmx16m -Xmn1m").enter(|m| {
        let first = m.root(message(m));
        make_old(m);
        let mut last = first.into_inner(m);
        for _ in 0..128 * MIB / (2 * KIB) {
            let next = message(m);
            last.next.set(m, Some(next));
            last = next;
            safepoint!(m, last);
        }
        let promoted = m.stats().promoted as usize;
        assert!((1..16 * MIB).contains(&promoted), "{} MiB", promoted / MIB);
    });
}
