//! The allocation profile.

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread;

use tenure::{
    AllocationProfile, FinalizationQueue, Gc, GcMap, GcSet, GcVec, HeaderStr, Heap, InternSet, Mutator, Weak,
    WeakMap,
};

fn profiled(interval: &str, flags: &str) -> Heap {
    crate::load::heap(&format!("-XX:+ProfileAllocations -XX:AllocationSampleInterval={interval} {flags}"))
}

/// The bytes that were allocated at `line` of this file, and those still alive.
fn at(profile: &AllocationProfile, line: u32) -> (u64, u64) {
    let sites =
        profile.sites().iter().filter(|it| (it.location.file(), it.location.line()) == (file!(), line));
    sites.fold((0, 0), |(allocated, live), site| (allocated + site.allocated, live + site.live))
}

#[track_caller]
fn assert_near(estimate: u64, truth: u64) {
    assert!(estimate.abs_diff(truth) < truth / 8, "{estimate} is not near {truth}");
}

#[test]
fn there_is_no_profile_unless_it_was_asked_for() {
    let heap = Heap::new("".parse().unwrap()).unwrap();
    assert_eq!((heap.allocation_profile(), heap.stats().collections()), (None, 0));
    assert!("-XX:AllocationSampleInterval=1k".parse::<tenure::HeapConfig>().is_err());
}

#[test]
fn samples_follow_their_objects_through_every_collector() {
    for flags in [
        "",
        "-XX:-UseTLAB -XX:+UseParallelGC",
        "-XX:PretenureSizeThreshold=16",
        "-XX:+FullGCALot",
        "-XX:+UseConcMarkSweepGC -XX:CMSInitiatingOccupancyFraction=0 -XX:+ScavengeALot",
        "-XX:+UseG1GC -XX:InitiatingHeapOccupancyPercent=0 -XX:MaxTenuringThreshold=0 -XX:+ScavengeALot",
    ] {
        profiled("1", &format!("-XX:+VerifyAfterGC {flags}")).enter(|m| {
            let mut kept = m.root(Vec::<Gc<[u64; 3]>>::new());
            let mut line = 0;
            for round in 0..200 {
                let object;
                (object, line) = (Gc::new(m, [0_u64; 3]), line!());
                kept.borrow_mut(m).extend((round % 4 == 0).then_some(object));
                m.safepoint();
            }
            let profile = m.allocation_profile().unwrap();
            assert_eq!((at(&profile, line), profile.sites().len()), ((200 * 32, 50 * 32), 1), "{flags}");
            assert_eq!(profile.sites()[0].type_name, "[u64; 3]");

            kept.borrow_mut(m).truncate(10);
            assert_eq!(at(&m.allocation_profile().unwrap(), line), (200 * 32, 10 * 32), "{flags}");
        });
    }
}

#[test]
fn estimates_are_right_for_every_size_whatever_the_rhythm() {
    profiled("4k", "").enter(|m| {
        let mut kept = m.root(Vec::<Gc<[u8]>>::new());
        let mut lines = [0; 3];
        // Each round is exactly one interval long, which would hide two of the lines from a regular sampler.
        for round in 0..20_000 {
            let middling;
            (_, lines[0]) = (Gc::new(m, [0_u8; 248]), line!());
            (middling, lines[1]) = (Gc::from_slice(m, &[0_u8; 3824]), line!());
            kept.borrow_mut(m).extend((round % 10 == 0).then_some(middling));
            m.safepoint();
        }
        (_, lines[2]) = (Gc::from_slice(m, &[0_u8; 200_000]), line!());
        let profile = m.allocation_profile().unwrap();
        let [small, middling, large] = lines.map(|line| at(&profile, line));
        assert_near(small.0, 20_000 * 256);
        assert_near(middling.0, 20_000 * 3840);
        assert_near(middling.1, 2000 * 3840);
        assert_eq!((small.1, large), (0, (200_016, 0)));
        assert!(profile.to_string().lines().nth(1).unwrap().contains(&format!("profile.rs:{}:", lines[1])));
    });
}

#[test]
fn a_few_small_objects_that_own_much_are_not_missed() {
    profiled("16k", "").enter(|m| {
        let (_kept, line) = (m.root([(); 5].map(|()| Gc::new(m, vec![0_u8; 1 << 20]))), line!());
        assert_near(at(&m.allocation_profile().unwrap(), line).1, 5 << 20);
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn short_threads_and_short_visits_add_up() {
    let heap = profiled("4k", "");
    let (visit, line) = (|m: &mut Mutator| _ = Gc::new(m, [0_u8; 504]), line!());
    for _ in 0..50 {
        thread::scope(|scope| {
            (0..4).for_each(|_| _ = scope.spawn(|| (0..40).for_each(|_| heap.enter(visit))))
        });
    }
    assert_near(at(&heap.allocation_profile().unwrap(), line).0, 200 * 40 * 512);
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn an_object_that_was_never_finished_is_not_followed() {
    profiled("1", "-XX:+VerifyBeforeGC").enter(|m| {
        for length in [10, 100_000] {
            let fill =
                || Gc::from_fn(m, length, |index| if index < 5 { index } else { panic!("on purpose") });
            assert!(catch_unwind(AssertUnwindSafe(fill)).is_err());
        }
        assert_eq!(m.allocation_profile().unwrap().sites(), []);
    });
}

#[test]
fn a_sampled_buffer_may_be_outgrown() {
    profiled("1", "-XX:MaxTenuringThreshold=0 -XX:+VerifyAfterGC").enter(|m| {
        let (vector, mut line) = (m.root(Gc::new(m, GcVec::<u64>::new())), 0);
        for _ in 0..8 {
            (_, line) = (vector.get(m).extend(m, 0..20_000), line!());
            m.collect_minor();
        }
        let live = at(&m.allocation_profile().unwrap(), line).1;
        assert_near(live, vector.get(m).capacity() as u64 * 8);
    });
}

#[test]
fn dead_samples_do_not_pile_up() {
    profiled("64", "").enter(|m| {
        for _ in 0..500 {
            (0..100).for_each(|_| _ = Gc::new(m, [0_u8; 56]));
            m.collect_minor();
        }
        m.collect_full();
        assert!(m.stats().used() < 1000 * 40);
    });
}

#[test]
fn whatever_allocates_is_charged_to_its_caller() {
    profiled("1", "").enter(|m| {
        let first = line!() + 1;
        let key = Gc::new(m, 0_u8);
        _ = Gc::try_new_fixed(m, 0_u8);
        _ = Gc::from_str(m, "text");
        _ = Gc::from_fn(m, 3, |index| index);
        _ = Gc::from_fn_fixed(m, 3, |index| index);
        _ = Gc::<[u8]>::from_iter(m, (0..9).filter(|_| true));
        _ = Gc::with_header(m, 0_u8, &[0_u8; 3]);
        _ = Gc::<HeaderStr<u8>>::with_header_str(m, 0, "text");
        _ = GcVec::<u8>::with_capacity(m, 9);
        _ = GcVec::from_iter(m, 0..9);
        _ = GcVec::from_iter(m, (0..9).filter(|_| true));
        _ = GcVec::from_iter(m, [String::new()]);
        GcVec::new().push(m, 0);
        GcVec::new().insert(m, 0, 0);
        GcVec::new().extend(m, (0..9).filter(|_| true));
        GcVec::<u8>::new().reserve(m, 9);
        GcVec::new().resize(m, 9, 0);
        _ = GcMap::<u8, u8>::with_capacity(m, 9);
        _ = GcMap::from_iter(m, [(0, 0)]);
        GcMap::new().insert(m, 0, 0);
        _ = GcMap::new().entry(m, 0).or_insert(0);
        GcMap::new().extend(m, (0..99).filter(|_| true).map(|key| (key, 0)));
        _ = GcSet::<u8>::with_capacity(m, 9);
        _ = GcSet::from_iter(m, (0..99).filter(|_| true));
        GcSet::new().insert(m, 0);
        _ = Weak::new(m, key);
        WeakMap::new().insert(m, key, 0);
        InternSet::<str>::new().intern(m, "text");
        _ = FinalizationQueue::new().register(m, key, 0);
        let expected: BTreeSet<_> = (first..line!()).map(|line| (file!(), line)).collect();

        let profile = m.allocation_profile().unwrap();
        let found = profile.sites().iter().map(|site| (site.location.file(), site.location.line()));
        assert_eq!(
            found.collect::<BTreeSet<_>>().symmetric_difference(&expected).collect::<Vec<_>>(),
            [&("", 0); 0]
        );
    });
}
