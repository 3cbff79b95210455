//! What depends on the whole process: its resident size, its limits and its environment.
#![cfg(all(target_os = "linux", not(tenure_asan)))]

use std::process::Command;
use std::{env, fs, thread};

use tenure::{Gc, Heap, HeapConfig, HeapError};

use crate::load::{KIB, MIB, churn, filler, heap, keep, try_keep};

/// Runs the calling test again in a process of its own, after the shell command `setup`.
fn alone(setup: &str, body: impl FnOnce()) {
    const MARKER: &str = "TENURE_TEST_IS_ALONE";
    if env::var_os(MARKER).is_some() {
        return body();
    }
    let output = Command::new("sh")
        .args(["-c", &format!("{setup} && exec \"$0\" --exact \"$1\"")])
        .arg(env::current_exe().unwrap())
        .arg(thread::current().name().unwrap())
        .env(MARKER, "1")
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains("ok. 1 passed"), "{report}{}", String::from_utf8_lossy(&output.stderr));
}

fn status_bytes(field: &str) -> usize {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let value = status.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    value.split_whitespace().next().unwrap().parse::<usize>().unwrap() * KIB
}

fn resident() -> usize {
    status_bytes("RssAnon:")
}

#[test]
fn memory_goes_back_to_the_system_after_a_spike() {
    alone("true", || {
        heap("-Xmx2g").enter(|m| {
            let spike = keep(m, 1024, MIB);
            assert!(resident() > 1024 * MIB);
            drop(spike);
            m.collect_full();
            assert!(resident() < 48 * MIB, "{} MiB", resident() / MIB);
        });
    });
}

#[test]
fn overflow_of_eden_is_given_back_without_being_asked() {
    alone("true", || {
        heap("-Xmx512m").enter(|m| {
            let text = filler(64 * KIB);
            (0..256 * 16).for_each(|_| _ = Gc::from_str(m, &text));
            assert!(resident() > 256 * MIB);
            while m.stats().collections() < 20 {
                churn(m, MIB, 64 * KIB);
            }
            assert!(resident() < 48 * MIB, "{} MiB", resident() / MIB);
        });
    });
}

#[test]
fn resident_size_stays_within_the_maximum_and_the_allowance() {
    alone("true", || {
        let before = resident();
        for flags in ["", "-Xmn32m", "-XX:+UseConcMarkSweepGC"] {
            heap(&format!("-Xmx64m -XX:OverflowAllowance=32m {flags}")).enter(|m| {
                let text = filler(64 * KIB);
                for kept in [0, 50, 20, 60] {
                    let mut blocks = keep(m, kept * 16, 64 * KIB);
                    churn(m, 32 * MIB, 64 * KIB);
                    // The worst case: the whole allowance is used, and all of it is alive.
                    while let Ok(block) = Gc::try_from_str(m, &text) {
                        blocks.borrow_mut(m).push(block);
                    }
                    m.safepoint();
                    _ = try_keep(m, 64 * 16, 64 * KIB);
                    drop(blocks);
                    m.safepoint();
                }
            });
            // The high-water mark includes this program's code, of which megabytes are paged in meanwhile.
            let peak = status_bytes("VmHWM:") - status_bytes("RssFile:") - before;
            // The side tables are under 7%, and each of four spaces may end in a huge page.
            assert!(peak <= 96 * MIB * 107 / 100 + 8 * MIB, "{flags}: {} MiB", peak / MIB);
        }
    });
}

#[test]
fn a_thousand_small_heaps_coexist() {
    alone("true", || {
        let before = resident();
        let heaps: Vec<_> = (0..1000).map(|_| heap("-Xmx8g")).collect();
        assert!(resident() - before < 1000 * 32 * KIB, "{} KiB each", (resident() - before) / 1000 / KIB);
        let roots: Vec<_> =
            heaps.iter().zip(0..).map(|(heap, n)| heap.enter(|m| m.root(Gc::new(m, n)))).collect();
        for ((heap, root), n) in heaps.iter().zip(&roots).zip(0..) {
            heap.enter(|m| {
                m.collect_minor();
                m.collect_full();
                assert_eq!(*root.get(m), n);
            });
        }
        assert!(resident() - before < 1000 * 256 * KIB, "{} KiB each", (resident() - before) / 1000 / KIB);
    });
}

#[test]
fn a_metaspace_that_the_system_refuses_is_an_error() {
    alone("ulimit -v 2000000", || {
        let error = Heap::new("-Xmx8m -XX:MetaspaceSize=4g".parse().unwrap()).unwrap_err();
        assert!(
            matches!(error, HeapError::Reservation { .. }) && error.to_string().contains("MetaspaceSize")
        );
    });
}

#[test]
fn the_environment_is_read_only_when_asked() {
    alone("export TENURE_OPTIONS=-Xmx32m", || {
        assert_eq!(Heap::default().config().to_string(), "-Xmx32m");
        let builder = HeapConfig::builder().max_size(8 * MIB).survivor_ratio(4);
        assert_eq!(builder.clone().build().unwrap().to_string(), "-Xmx8m -XX:SurvivorRatio=4");
        assert_eq!(builder.env().build().unwrap().to_string(), "-Xmx32m -XX:SurvivorRatio=4");
        assert_eq!(HeapConfig::default().to_string(), "");
    });
}

#[test]
fn a_bad_flag_in_the_environment_is_traced_to_it() {
    alone("export TENURE_OPTIONS=-Xmx1", || {
        assert!(Heap::from_env().unwrap_err().to_string().starts_with("in TENURE_OPTIONS: -Xmx1 "));
    });
}
