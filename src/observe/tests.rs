//! The outputs, fed with made-up records so that every figure is known.

use crate::collect::CycleStep;
use crate::os::Instant;
use std::fs;
use std::path::Path;
use std::time::Duration;

use super::*;

fn usages(eden: usize, survivor: usize, old: usize) -> Usages {
    let usage = |used: usize, capacity: usize| Usage { used: used << 10, capacity: capacity << 10 };
    Usages {
        eden: usage(eden, 8192),
        survivor: usage(survivor, 1024),
        old: usage(old, 20480),
        ..Usages::default()
    }
}

fn young(id: u64) -> Record {
    let mut ages = [0; 16];
    (ages[1], ages[3]) = (1_000_000, 48_568);
    Record {
        id,
        kind: Kind::Young,
        cause: Cause::AllocationFailure,
        cycle_step: None,
        cycle_work: 0,
        cycle_time: Duration::ZERO,
        evacuated: 0,
        started: Instant::now(),
        pause: Duration::from_micros(2734),
        time_to_safepoint: Duration::from_micros(20),
        slowest_thread: Some("a\nGC(9)".into()),
        phases: vec![("Copy", Duration::from_millis(2))],
        workers: 1,
        before: usages(8192, 0, 0),
        after: Usages { metaspace: Usage { used: 70 << 10, capacity: 128 << 10 }, ..usages(0, 1023, 2442) },
        allocated: 8 << 20,
        promoted: 2442 << 10,
        survivor_overflow: 42 << 10,
        promotion_failed: false,
        ages,
        desired_survivor_size: 524_288,
        tenuring_threshold: 1,
        max_tenuring_threshold: 15,
    }
}

fn observer(flags: &str) -> Observer {
    Observer::new(1, &flags.parse().unwrap(), usages(0, 0, 0))
}

fn logging(what: &str, path: &Path, decorators: &str) -> Observer {
    observer(&format!("-Xlog:{what}:file=\"{}\":{decorators}", path.display()))
}

/// WASI names no folder for temporary files.
fn scratch() -> tempfile::TempDir {
    if cfg!(target_os = "wasi") { tempfile::tempdir_in("/tmp") } else { tempfile::tempdir() }.unwrap()
}

fn feed(observer: &Observer, record: &Record) {
    observer.finish(observer.begin(), record);
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn log_lines_are_hotspots() {
    let directory = scratch();
    let path = directory.path().join("gc.log");
    feed(&logging("gc*,gc+age=trace", &path, "level,tags"), &young(0));
    let log = fs::read_to_string(path).unwrap();
    assert!(log.starts_with("[info][gc] Using Serial\n"), "{log}");
    let expected = r#"[info][gc,start] GC(0) Pause Young (Allocation Failure)
[info][gc,phases] GC(0) Reaching safepoint, slowest "a\nGC(9)" 0.020ms
[info][gc,phases] GC(0) Copy 2.000ms
[debug][gc,age   ] GC(0) Desired survivor size 524288 bytes, new threshold 1 (max threshold 15)
[trace][gc,age   ] GC(0) Age table with threshold 1 (max threshold 15)
[trace][gc,age   ] GC(0) - age   1:    1000000 bytes,    1000000 total
[trace][gc,age   ] GC(0) - age   3:      48568 bytes,    1048568 total
[info ][gc,promotion] GC(0) Promoted 2442K, survivor overflow 42K
[info ][gc,heap     ] GC(0) DefNew: 8192K(9216K)->1023K(9216K) Eden: 8192K(8192K)->0K(8192K) From: 0K(1024K)->1023K(1024K)
[info ][gc,heap     ] GC(0) Tenured: 0K(20480K)->2442K(20480K)
[info ][gc,metaspace] GC(0) Metaspace: 70K->70K(128K)
[info ][gc          ] GC(0) Pause Young (Allocation Failure) 8M->3M(29M) 2.734ms
[info ][gc,cpu      ] GC(0) User=0."#;
    assert!(log.contains(expected) && log.ends_with("s Real=0.00s\n"), "{log}");
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn the_log_names_the_collector_and_its_generations() {
    let directory = scratch();
    for (flag, parts) in [
        ("UseSerialGC", ["Using Serial\n", " DefNew: ", " Tenured: "]),
        ("UseParallelGC", ["Using Parallel\n", " PSYoungGen: ", " ParOldGen: "]),
    ] {
        let path = directory.path().join(flag);
        feed(&observer(&format!("-XX:+{flag} -Xlog:gc*:file=\"{}\"", path.display())), &young(0));
        let log = fs::read_to_string(path).unwrap();
        assert!(parts.iter().all(|part| log.contains(part)), "{log}");
    }
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn mark_sweep_steps_and_failures_are_logged_and_counted() {
    let directory = scratch();
    let path = directory.path().join("gc.log");
    let observer = logging("gc", &path, "none");
    feed(&observer, &Record { cycle_step: Some(CycleStep::Remark), ..young(0) });
    feed(&observer, &Record { kind: Kind::Full, cause: Cause::ConcurrentModeFailure, ..young(1) });
    feed(&observer, &Record { cause: Cause::OffHeapPressure, ..young(2) });
    let expected = "Using Serial
GC(0) Cycle step: Remark
GC(0) Pause Young (Allocation Failure) 8M->3M(29M) 2.734ms
GC(1) Concurrent mode failure
GC(1) Pause Full (Concurrent Mode Failure) 8M->3M(29M) 2.734ms
GC(2) Pause Young (Off Heap Pressure) 8M->3M(29M) 2.734ms
";
    assert_eq!(fs::read_to_string(path).unwrap(), expected);
    let stats = observer.stats(Usages::default(), 0);
    assert_eq!((stats.mark_sweep_cycles, stats.concurrent_mode_failures), (1, 1));
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn no_heap_overwrites_or_mixes_with_another_log() {
    let directory = scratch();
    let path = directory.path().join("gc.log");
    let read = |name: &str| fs::read_to_string(directory.path().join(name)).unwrap();
    fs::write(&path, "yesterday").unwrap();
    let (first, second) = (logging("gc", &path, "none"), logging("gc", &path, "none"));
    feed(&first, &young(1));
    feed(&second, &young(2));
    drop(first);
    feed(&logging("gc", &path, "none"), &young(3));

    let ids = |log: String| log.split("GC(").skip(1).map(|rest| &rest[..1]).collect::<String>();
    assert_eq!(read("gc.log.0"), "yesterday");
    assert_eq!((ids(read("gc.log")), ids(read("gc.log.heap2"))), ("13".to_owned(), "2".to_owned()));
}

#[test]
fn a_late_record_is_counted_but_is_not_the_latest() {
    let observer = observer("");
    feed(&observer, &Record { tenuring_threshold: 7, ..young(1) });
    feed(&observer, &young(0));
    let stats = observer.stats(Usages::default(), 5);
    assert_eq!((stats.young_collections, stats.allocated, stats.tenuring_threshold), (2, (16 << 20) + 5, 7));
}

#[test]
fn allocation_does_not_go_back_while_a_record_is_on_its_way() {
    let observer = observer("");
    let before = observer.stats(Usages::default(), 8 << 20).allocated;
    assert_eq!(observer.stats(Usages::default(), 0).allocated, before);
}
