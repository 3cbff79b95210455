use std::fs;
use std::process::Command;

use crate::{assert_has, failure, success, tenure};

/// In a JVM's format: over two seconds, 24 MiB are allocated and 6 MiB promoted.
const SERIAL: &str = "\
[0.003s][info][gc] Using Serial
[0.500s][info][gc,start] GC(0) Pause Young (Allocation Failure)
[0.500s][info][gc,heap ] GC(0) DefNew: 8192K(9216K)->1024K(9216K) Eden: 8192K(8192K)->0K(8192K) From: 0K(1024K)->1024K(1024K)
[0.500s][info][gc,heap ] GC(0) Tenured: 0K(20480K)->2048K(20480K)
[0.500s][info][gc      ] GC(0) Pause Young (Allocation Failure) 8M->3M(29M) 10.000ms
[1.000s][info][gc,heap ] GC(1) DefNew: 9216K(9216K)->1024K(9216K) Eden: 8192K(8192K)->0K(8192K) From: 1024K(1024K)->1024K(1024K)
[1.000s][info][gc,heap ] GC(1) Tenured: 2048K(20480K)->6144K(20480K)
[1.000s][info][gc      ] GC(1) Pause Young (Allocation Failure) 11M->7M(29M) 20.000ms
[1.930s][info][gc      ] GC(2) Pause Young (Allocation Failure) 15M->15M(29M) 0.000ms
[2.000s][info][gc,heap ] GC(3) DefNew: 9216K(9216K)->0K(9216K) Eden: 8192K(8192K)->0K(8192K) From: 1024K(1024K)->0K(1024K)
[2.000s][info][gc,heap ] GC(3) Tenured: 6144K(20480K)->5120K(20480K)
[2.000s][info][gc      ] GC(3) Pause Full (Allocation Failure) 15M->5M(29M) 70.000ms
";

fn with_log<T>(log: impl AsRef<[u8]>, run: impl FnOnce(&mut Command) -> T) -> T {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("gc.log"), log).unwrap();
    run(tenure(&["report", "gc.log", "-o", "-"]).current_dir(&directory))
}

pub fn page(log: impl AsRef<[u8]>) -> String {
    with_log(log, success)
}

/// Collections one second apart.
fn log_of(messages: impl IntoIterator<Item = String>) -> String {
    let lines = messages
        .into_iter()
        .enumerate()
        .map(|(id, message)| format!("[{}.000s] GC({id}) {message}\n", id + 1));
    "[0.000s] Using Serial\n".to_owned() + &lines.collect::<String>()
}

#[test]
fn the_figures_are_those_of_the_log() {
    let page = page(SERIAL);
    for (label, value) in [
        ("Time paused", "5.0%"),
        ("Longest pause", "70.0 ms"),
        ("Peak heap", "15.0 MiB"),
        ("Allocation", "12.0 MiB/s"),
        ("Promotion", "3.00 MiB/s"),
    ] {
        assert_has(&page, &format!("<dt>{label}</dt><dd>{value}</dd>"));
    }
    assert_has(&page, "4 collections, 1 full");
    assert_has(&page, "<h3>Survivor overflow</h3>");
    assert_eq!(page.matches("<figure").count(), 4);
    assert!(!page.contains("<script") && !page.contains("href=") && !page.contains("src="));
}

#[test]
fn a_log_gives_the_same_page_however_it_was_saved() {
    let utf16 =
        |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{SERIAL}").encode_utf16().flat_map(bytes).collect();
    let each_line = |change: fn(&str) -> String| SERIAL.lines().map(change).collect::<String>().into_bytes();
    let forms: [(&str, Vec<u8>); 9] = [
        ("UTF-16LE", utf16(u16::to_le_bytes)),
        ("UTF-16BE", utf16(u16::to_be_bytes)),
        ("CRLF and blank lines", each_line(|line| format!("{line}\r\n\r\n"))),
        ("CR", each_line(|line| format!("{line}\r"))),
        ("tabs and indentation", each_line(|line| format!("  {} \n", line.replace(' ', "\t")))),
        ("decimal commas", SERIAL.replace('.', ",").into()),
        ("a log collector's prefix", each_line(|line| format!("Jan 02 10:00:00 host app[71]: {line}\n"))),
        ("the program's output", each_line(|line| format!("Using 4 threads\nGC(?) took [9s] {line}\n"))),
        ("output that is not UTF-8", [b"caf\xe9\n", SERIAL.as_bytes()].concat()),
    ];
    let expected = page(SERIAL);
    for (form, log) in forms {
        assert!(page(log) == expected, "{form} changed the page");
    }
}

#[test]
fn a_log_cut_short_says_what_was_lost() {
    let page = page(&SERIAL[..SERIAL.len() - 5]);
    assert_has(&page, "3 collections, 0 full");
    assert_has(&page, "damaged lines were skipped: 1, starting at line 12");
    assert_has(&with_log("[1s] GC(0) Pause Young (x) 8M->3", failure), "line 1 is truncated");
}

#[test]
fn a_file_without_collections_is_an_error() {
    for log in [&b""[..], b"hello\n", b"\x1f\x8b\x08\0\xff\xfe"] {
        assert_has(&with_log(log, failure), "no lines like");
    }
    assert_has(&with_log("[0.003s][info][gc] Using Serial\n", failure), "ran no collections");
    assert_has(&failure(&mut tenure(&["report", "no-such.log"])), "cannot read no-such.log");
}

#[test]
fn extreme_figures_still_give_a_page() {
    for (at, size) in
        [("0", "0"), ("99999999999999999999", "99999999999999999999"), ("0.000000000000000001", "1")]
    {
        let line = |id| format!("[{at}s] GC({id}) Pause Full (x) {size}T->{size}T({size}T) {size}ms\n");
        let page = page(line(0) + &line(u64::MAX));
        assert!(page.contains("2 collections") && !page.contains("NaN"), "{at} {size}");
    }
}

#[test]
fn stops_that_were_called_off_count_as_pauses() {
    // The first is as the first release wrote it.
    let page = page(
        "[1s][gc] collection called off: no safepoint reached in 2s by [\"old\"]; call `m.safepoint()`\n\
         [5s][gc] collection called off: no safepoint reached in 999.000ms by [\"w\"]; entered at a.rs:3:9; call it\n\
         [10s][gc] GC(0) Pause Young (Allocation Failure) 8M->3M(29M) 1.0ms\n",
    );
    ["Called off", "entered at a.rs:3:9", "2.00 s"].iter().for_each(|text| assert_has(&page, text));
}

#[test]
fn names_from_the_log_stay_text() {
    let log = "[1s][gc,phases] GC(0) Reaching safepoint, slowest \"<img src=x>\x1b[2J\" 90.0ms\n\
               [1s][gc] GC(0) Pause Young (</td><script>) 8M->3M(29M) 91.0ms\n";
    let page = page(log);
    assert!(!page.contains("<img") && !page.contains("<script"));
    assert_has(&page, "&lt;img src=x&gt;");

    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("gc.log"), log).unwrap();
    assert_has(&success(tenure(&["report", "gc.log"]).current_dir(&directory)), "<img src=x>\\u{1b}[2J");
    assert!(directory.path().join("gc.log.html").exists());
    assert_has(
        &failure(tenure(&["report", "gc.log", "-o", "./gc.log"]).current_dir(&directory)),
        "overwrite",
    );
}

#[test]
fn growth_is_called_a_leak_only_if_it_goes_on() {
    let full = |live: u32| format!("Pause Full (Allocation Failure) {}M->{live}M(999M) 1ms", live * 2);
    assert_has(&page(log_of([10, 20, 30, 40, 50, 60].map(full))), "Live data keeps growing");
    assert_has(&page(log_of([10, 20, 40, 41, 40, 41].map(full))), "Nothing in this log points to a problem");
}

const NO_PROBLEM: &str = "Nothing in this log points to a problem";

fn young(after: usize) -> String {
    format!("Pause Young (Allocation Failure) {}M->{after}M(999M) 1ms", after + 2)
}

/// Cycles that each start from `live(cycle)` MiB, and let more garbage pile up than the one before.
fn cycles(steps: &[&str], live: fn(usize) -> usize) -> String {
    let mut pauses = Vec::new();
    for cycle in 1..=6 {
        let top = live(cycle) + 10 * cycle;
        pauses.extend((live(cycle)..top).map(|size| (None, size)));
        pauses.extend(steps.iter().map(|&step| (Some(step), top)));
        pauses.last_mut().unwrap().1 = live(cycle + 1);
    }
    // The log ends in the middle of a sweep.
    pauses.extend([(None, live(7)), (Some("Remark"), 500), (Some("Sweep"), 490)]);
    log_of(pauses.into_iter().enumerate().map(|(id, (step, size))| match step {
        Some(step) => format!("Cycle step: {step}\n[{}.000s] GC({id}) {}", id + 1, young(size)),
        None => young(size),
    }))
}

#[test]
fn live_data_is_what_a_cycle_leaves_and_not_what_its_remark_sees() {
    let kinds =
        [&["Remark"][..], &["Mark", "Remark", "Sweep", "Sweep"], &["Remark", "Sweep", "Rebuild", "Mixed"]];
    for steps in kinds {
        assert_has(&page(cycles(steps, |_| 20)), NO_PROBLEM);
        assert_has(&page(cycles(steps, |cycle| 20 * cycle)), "it rose from 40.0 MiB to 140 MiB");
    }
    let cancelled = page(cycles(&["Initial Mark", "Mark", "Sweep"], |cycle| 20 * cycle));
    assert!(!cancelled.contains("known to be live"));
}

#[test]
fn a_climb_is_noticed_however_few_full_collections_it_has() {
    let with_full = |positions: &[usize], size: fn(usize) -> usize| {
        page(log_of((0..100).map(|at| {
            young(size(at)).replace("Young", if positions.contains(&at) { "Full" } else { "Young" })
        })))
    };
    assert_has(&with_full(&[20, 75], |at| 5 + at / 3), "<h3>Live data keeps growing</h3>");
    assert_has(&with_full(&[10, 40, 70, 99], |at| 900 + at), "<h3>Live data keeps growing</h3>");
    assert_has(&with_full(&[50], |at| 5 + at / 3), "<h3>The heap keeps growing</h3>");
    assert_has(&with_full(&[], |at| 5 + at / 3), "<h3>The heap keeps growing</h3>");

    assert_has(&with_full(&[], |at| 5 + at.min(60)), NO_PROBLEM);
    assert_has(
        &with_full(&[10, 30], |at| 20 + at - [30, 10, 0].iter().find(|&&it| it <= at).unwrap()),
        NO_PROBLEM,
    );
    assert_has(&with_full(&[30], |at| if at < 30 { 20 + 3 * at } else { at - 10 }), NO_PROBLEM);
}

#[test]
fn growing_metaspace_is_plotted_and_named() {
    let log = |size: fn(usize) -> usize| {
        log_of((0..80).map(|id| {
            format!(
                "Metaspace: {0}K->{0}K(99999K)\n[{1}.000s] GC({id}) {2}",
                size(id) << 10,
                id + 1,
                young(1)
            )
        }))
    };
    let leaking = page(log(|id| id + 1));
    for part in ["<h3>Metaspace keeps growing</h3>", "<dt>Metaspace</dt><dd>80.0 MiB</dd>", "</i>metaspace"] {
        assert_has(&leaking, part);
    }
    assert_has(&page(log(|id| id.min(30))), NO_PROBLEM);
}

#[test]
fn a_full_pause_inside_a_young_one_counts_once() {
    let page = page(
        "[0.004s] Using Serial
         [0.400s] GC(0) Pause Young (Allocation Failure)
         [0.410s] GC(1) Pause Full (Allocation Failure)
         [0.500s] GC(1) Pause Full (Allocation Failure) 60M->20M(90M) 90.000ms
         [0.501s] GC(0) DefNew: 30720K->0K(30720K)
         [0.501s] GC(0) Tenured: 30720K->20480K(61440K)
         [0.501s] GC(0) Pause Young (Allocation Failure) 60M->20M(90M) 100.000ms
         [2.000s] GC(2) Pause Young (Allocation Failure) 40M->21M(90M) 20.000ms",
    );
    for part in ["paused</dt><dd>6.0%", "Longest pause</dt><dd>90.0 ms", "Allocation</dt><dd>40.0 MiB/s"] {
        assert_has(&page, part);
    }
}

#[test]
fn every_clock_gives_the_same_share_of_time_paused() {
    let clocks: [fn(u64) -> String; 5] = [
        |at| format!("[{at}.000s][{}000000000ns]", 7000 + at),
        |at| format!("[{}000000000ns]", 7000 + at),
        |at| format!("[{}000000000ns][{at}000000000ns]", 7000 + at),
        |at| format!("[{}000ms]", 1_800_000_000 + at),
        |at| format!("[2026-03-01T10:00:0{at}.000+0100]"),
    ];
    for clock in clocks {
        let pause =
            |id: u64| format!("{} GC({id}) Pause Young (x) 9M->1M(20M) 400.000ms\n", clock(2 * id + 2));
        assert_has(&page(clock(0) + " Using Serial\n" + &pause(0) + &pause(1)), "paused</dt><dd>20.0%");
    }
}

#[test]
fn an_unsupported_collector_is_named_even_without_its_first_line() {
    for (line, collector) in [
        ("Using The Z Garbage Collector", "ZGC"),
        ("GC(7) Minor Collection (Allocation Rate) 90M(70%)->20M(16%) 0.011s", "ZGC"),
        ("GC(7) Pause Mark End 0.020ms", "ZGC"),
        ("Using Shenandoah", "Shenandoah"),
        ("GC(7) Pause Final Update Refs 0.050ms", "Shenandoah"),
        ("Using Epsilon", "Epsilon"),
    ] {
        let log = format!("[1s][gc] {line}\n[2s][gc] GC(8) Pause Full 90M->20M(128M) 30.000ms\n");
        assert_has(&with_log(log, failure), &format!("a log of {collector}, which is not supported"));
    }
}

#[test]
fn each_cause_in_a_log_gets_its_advice() {
    for (message, advice) in [
        ("Pause Full (System.gc()) 9M->5M(29M) 1ms", "The program asks for full collections"),
        ("Pause Full (Concurrent Mode Failure) 9M->5M(29M) 1ms", "Concurrent mode failure"),
        ("Pause Full (Promotion Failure) 9M->5M(29M) 1ms", "Promotion failure"),
        ("Pause Young (Off-Heap Pressure) 9M->5M(29M) 1ms", "Memory outside the heap drives the collections"),
        ("Pause Young (Off Heap Pressure) 9M->5M(29M) 1ms", "Memory outside the heap drives the collections"),
        ("Pause Young (Allocation Failure) 9M->5M(29M) 400ms", "Young collections take much of the time"),
        ("Pause Full (Allocation Failure) 9M->5M(29M) 200ms", "Long pauses"),
        ("Pause Full (x) 29M->28M(29M) 1ms\nHeap Max Capacity: 30M", "The heap is nearly full"),
    ] {
        let page = page(log_of(vec![message.to_owned(); 12]));
        assert_has(&page, &format!("<h3>{advice}</h3>"));
        assert_eq!(page.matches("<h3>").count(), 1, "{message}");
    }
}

#[test]
fn runs_in_one_file_follow_each_other() {
    let page = page(SERIAL.repeat(2));
    assert_has(&page, "8 collections, 2 full · over 4.00 s");
    assert_has(&page, "<dd>12.0 MiB/s</dd>");
}

#[test]
fn the_page_does_not_grow_with_the_log() {
    let young = |n| format!("Pause Young (Allocation Failure) {}M->1M(99M) 0.{n}ms", 2 + n % 50);
    assert!(page(log_of((0..20_000).map(young))).len() < 300_000);
}
