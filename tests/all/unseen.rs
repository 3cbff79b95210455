//! Garbage that no count makes due still goes.
#![cfg(all(target_os = "linux", not(tenure_asan)))]

use std::cell::RefCell;
use std::collections::VecDeque;
use std::env;
use std::fs::File;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tenure::{Gc, GcRefCell, Mutator, Trace};

use crate::fixtures::{Drops, make_old};
use crate::load::{COLLECTORS, KIB, MIB, churn, heap};
use crate::process::{alone, peak_resident, resident};

#[derive(Trace)]
#[trace(leaf)]
struct Native(#[expect(dead_code, reason = "it only holds memory")] String);

fn mebibyte() -> String {
    "x".repeat(MIB)
}

#[track_caller]
fn assert_peak_is_small(name: &str) {
    assert!(peak_resident() < 128 * MIB, "{name}: {} MiB", peak_resident() / MIB);
}

#[test]
fn memory_behind_young_objects_is_freed() {
    type Make = fn(&Mutator);
    let makers: [(&str, Make); 5] = [
        ("nested", |m| Gc::new(m, GcRefCell::new(Vec::new())).borrow_mut(m).push(mebibyte())),
        ("RefCell", |m| *Gc::new(m, RefCell::new(String::new())).borrow_mut() = mebibyte()),
        ("Mutex", |m| *Gc::new(m, Mutex::new(String::new())).lock().unwrap() = mebibyte()),
        ("Arc", |m| _ = Gc::new(m, Arc::<str>::from(mebibyte()))),
        ("leaf", |m| _ = Gc::new(m, Native(mebibyte()))),
    ];
    alone("true", || {
        for (name, make) in makers {
            heap("").enter(|m| {
                for _ in 0..300 {
                    make(m);
                    m.safepoint();
                }
            });
            assert_peak_is_small(name);
        }
    });
}

#[test]
fn memory_behind_old_objects_is_freed() {
    alone("true", || {
        for flags in COLLECTORS {
            heap(&format!("-XX:MaxTenuringThreshold=0 {flags}")).enter(|m| {
                for _ in 0..400 {
                    let buffer = m.root(Gc::new(m, RefCell::new(String::new())));
                    m.collect_minor();
                    *buffer.get(m).borrow_mut() = mebibyte();
                }
            });
            assert_peak_is_small(flags);
        }
    });
}

#[test]
fn the_garbage_of_one_round_does_not_raise_the_limit_for_the_next() {
    alone("true", || {
        heap("-XX:MaxTenuringThreshold=0").enter(|m| {
            // Too much to mark in the time that the clock allows.
            let _ballast = m.root(Gc::from_fn(m, 200_000, |number| Gc::new(m, number)));
            let mut ring = m.root(VecDeque::<Gc<Native>>::new());
            for _ in 0..25_000 {
                ring.borrow_mut(m).push_front(Gc::new(m, Native("x".repeat(60 * KIB))));
                ring.borrow_mut(m).truncate(200);
                m.safepoint();
            }
        });
        assert_peak_is_small("a ring");
    });
}

#[test]
fn dead_files_are_closed_before_descriptors_run_out() {
    alone("ulimit -n 1024", || {
        let path = env::current_exe().unwrap();
        for flags in COLLECTORS {
            for age in ["", "-XX:MaxTenuringThreshold=0", "-XX:PretenureSizeThreshold=1"] {
                heap(&format!("{flags} {age}")).enter(|m| {
                    let mut in_use = m.root(VecDeque::<Gc<File>>::new());
                    for count in 0..5000 {
                        let file = File::open(&path);
                        let file =
                            file.unwrap_or_else(|error| panic!("{flags} {age}: file {count}: {error}"));
                        in_use.borrow_mut(m).push_front(Gc::new(m, file));
                        in_use.borrow_mut(m).truncate(100);
                        m.safepoint();
                    }
                });
            }
        }
    });
}

#[test]
fn old_garbage_goes_while_only_short_lived_objects_are_made() {
    const COUNT: usize = 16 * KIB;
    alone("true", || {
        let before = resident();
        for flags in COLLECTORS {
            heap(&format!("-Xmx1g -Xmn2m {flags}")).enter(|m| {
                let drops = Drops::default();
                let spike = m.root(Gc::from_fn(m, COUNT, |_| Gc::new(m, (drops.counted(), [1_u8; 4 * KIB]))));
                make_old(m);
                m.collect_full();
                assert!(resident() > before + 64 * MIB);
                drop(spike);

                let (full, started) = (m.stats().full_collections, Instant::now());
                while drops.count() < COUNT || resident() > before + 32 * MIB {
                    churn(m, MIB, 4 * KIB);
                    let (left, size) = (COUNT - drops.count(), resident() / MIB);
                    assert!(started.elapsed() < Duration::from_secs(30), "{flags}: {left} left, {size} MiB");
                }
                assert_eq!(m.stats().full_collections, full, "{flags}");
            });
        }
    });
}
