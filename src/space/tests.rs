//! Regions, their tables and their pool, without a collector.

use super::*;
use crate::object::Alignment;
use crate::os::{Span, WORD};

const MIB: usize = 1 << 20;

fn pool() -> Arc<Pool> {
    Pool::new(false, Paging::Huge)
}

fn take(pool: &Arc<Pool>, count: usize) -> Vec<Region> {
    (0..count).map(|_| pool.take(State::YOUNG, None).unwrap()).collect()
}

fn free(pool: &Pool, regions: impl IntoIterator<Item = Region>) {
    for region in regions {
        region.set_state(State::NONE);
        pool.release(region);
    }
}

#[test]
fn any_address_has_a_state() {
    let (pool, boxed) = (pool(), Box::new(0));
    let run = pool.take_large(State::OLD, 3 * REGION - WORD, Alignment::WORD).unwrap().span();
    for position in [run.start.get(), run.end.get() - 1] {
        assert_eq!(State::at(position), State::OLD | State::LARGE);
    }
    for position in [
        0,
        usize::MAX,
        crate::os::capped(run.start.get() as u64 | 1 << 48),
        (&raw const pool).addr(),
        (&raw const *boxed).addr(),
    ] {
        assert!(State::at(position).is_outside_heap(), "{position:x}");
    }
}

#[test]
fn address_space_and_residency_follow_use() {
    let pool = pool();
    assert_eq!(pool.mapped(), 0);
    let mut regions = take(&pool, 1);
    assert_eq!(pool.mapped(), REGION);
    regions.extend(take(&pool, 1023));
    assert!((256 * MIB..=384 * MIB).contains(&pool.mapped()));

    free(&pool, regions.drain(16..));
    pool.set_residency(Residency { wanted: 8 * MIB, planned: 8 * MIB, most: 8 * MIB });
    pool.trim(20 * MIB);
    assert!((230 * MIB..240 * MIB).contains(&pool.resident()), "a step at a time");
    pool.trim(usize::MAX);
    assert!(pool.resident() <= 10 * MIB && pool.mapped() <= 40 * MIB, "{}", pool.mapped());
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs paging")]
fn a_huge_page_that_is_partly_in_use_is_broken_only_to_gain_much() {
    let pool = pool();
    let regions = take(&pool, 1024);
    free(&pool, regions.iter().copied().enumerate().filter(|(index, _)| index % 8 != 0).map(|(_, it)| it));
    pool.set_residency(Residency { wanted: 240 * MIB, planned: usize::MAX, most: usize::MAX });
    pool.trim(usize::MAX);
    assert!(pool.resident() >= 254 * MIB);
    pool.set_residency(Residency { wanted: 32 * MIB, planned: usize::MAX, most: usize::MAX });
    pool.trim(usize::MAX);
    assert!(pool.resident() <= 48 * MIB);
}

#[test]
fn promised_regions_stay_mapped_and_held_ones_stay_taken() {
    let pool = pool();
    pool.promise_regions(400).unwrap();
    pool.trim(usize::MAX);
    let mapped = pool.mapped();
    let regions = take(&pool, 400);
    assert_eq!(pool.mapped(), mapped);

    regions[0].hold();
    free(&pool, regions[..2].iter().copied());
    assert_eq!(take(&pool, 1), [regions[1]]);
    pool.release(regions[0]);
    assert_eq!(take(&pool, 1), [regions[0]]);
}

#[test]
fn each_word_leads_to_the_start_of_its_object() {
    let pool = pool();
    let region = pool.take(State::OLD, None).unwrap();
    let mut rest = region.span();
    let sizes = [8, 24, 504, 512, 520, 8, 1016, 1024, 65_536, 72, 4000];
    let objects: Vec<_> = sizes.iter().cycle().take(30).map(|&size| rest.take_up_to(size)).collect();
    region.fill_to(rest.start);
    objects.iter().for_each(|object| region.starts.record(object.start, object.len(), false));
    for object in &objects {
        let mut words = (0..object.len()).step_by(WORD).map(|offset| object.start + offset);
        assert!(words.all(|word| region.starts.covering(word) == object.start), "{object:?}");
    }
    assert!(region.starts.all(region.filled()).eq(objects.iter().map(|object| object.start)));
}

/// An old region in which every other run of `size` bytes is alive.
fn striped(old: &Old, pool: &Arc<Pool>, size: usize) -> Region {
    let region = old.add_empty(pool).unwrap();
    region.fill_to(region.span().end);
    let alive = (0..REGION).step_by(2 * size).map(|offset| Span::at(region.start() + offset, size));
    alive.for_each(|span| region.marks.set(span, false));
    old.sweep(pool, region, region.marked_bytes());
    region.clear_marks();
    region
}

#[test]
fn an_object_takes_the_best_hole_and_leaves_the_smaller_ones() {
    let (pool, old) = (pool(), Old::default());
    let [small, large] = [CARD, 16 * CARD].map(|size| striped(&old, &pool, size));
    assert_eq!(
        old.usage(),
        OldUsage { used: REGION, footprint: 2 * REGION, free: REGION, spanned: 2 * REGION }
    );
    let allocate = |size| {
        let hole = old.allocate(&pool, false, (size, size), 2 * REGION);
        old.begin_pause(&pool);
        hole.map(|hole| hole.start)
    };
    assert_eq!(allocate(200), Some(large.start() + 16 * CARD));
    assert_eq!(allocate(8), Some(small.start() + CARD));
    assert_eq!(allocate(17 * CARD), None, "no hole fits, and the limit allows no other region");
    assert_eq!(old.usage().free, REGION - 5 * CARD);
}

#[test]
fn holes_stay_closed_until_their_destructors_have_run() {
    let (pool, old) = (pool(), Old::default());
    let region = old.add_empty(&pool).unwrap();
    region.hold();
    old.sweep(&pool, region, 0);
    old.begin_pause(&pool);
    assert_eq!(old.allocate(&pool, false, (8, 8), 0), None);
    pool.release(region);
    old.begin_pause(&pool);
    assert!(old.allocate(&pool, false, (8, 8), 0).is_some());
}

#[test]
fn what_is_handed_out_during_a_marking_is_marked_unless_it_is_given_back() {
    let (pool, old) = (pool(), Old::default());
    let region = old.add_empty(&pool).unwrap();
    old.compacted(&pool, region, 0);
    old.set_marking(true);
    let hole = old.allocate(&pool, false, (8, 1024), 0).unwrap();
    old.begin_pause(&pool);
    old.give_back(Span { start: hole.start + 200, end: hole.end });
    assert_eq!((region.marked_bytes(), old.usage().used, old.usage().free), (200, 200, REGION - 256));
}

#[test]
#[cfg(windows)]
fn only_the_regions_that_are_wanted_or_promised_are_charged() {
    use windows_sys::Win32::System::Memory::{MEM_COMMIT, MEMORY_BASIC_INFORMATION, VirtualQuery};

    let is_committed = |start: &&Address| {
        let mut found = MEMORY_BASIC_INFORMATION::default();
        // SAFETY: any address may be asked about, and `found` is writable and of that size.
        unsafe { VirtualQuery(start.cast(), &mut found, size_of_val(&found)) };
        found.State == MEM_COMMIT
    };
    let pool = pool();
    let regions = take(&pool, 1024);
    let starts = Vec::from_iter(regions.iter().map(|region| region.start()));
    let committed = || starts.iter().filter(is_committed).count();
    assert_eq!(committed(), 1024);

    // Some region of each chunk stays in use, so that none can be unmapped.
    free(&pool, regions.iter().copied().enumerate().filter(|(index, _)| index % 8 != 0).map(|(_, it)| it));
    pool.trim(usize::MAX);
    assert!((128..160).contains(&committed()), "{}", committed());
    pool.promise_regions(400).unwrap();
    pool.trim(usize::MAX);
    assert!(committed() >= 128 + 400, "{}", committed());
}
