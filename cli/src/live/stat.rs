//! `tenure stat`.

use std::io::{self, Write};
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use super::counters::{Collector, CounterFile, Counters, Space};

const HEADINGS: [&str; 13] =
    ["S0", "S1", "E", "O", "M", "CCS", "YGC", "YGCT", "FGC", "FGCT", "CGC", "CGCT", "GCT"];

pub fn run(pid: u32, interval: Option<Duration>, count: Option<u64>, json: bool) -> Result<()> {
    let file = CounterFile::of(pid)?;
    let mut out = io::stdout().lock();
    for sample in 0..interval.map_or(1, |_| count.unwrap_or(u64::MAX)) {
        if sample > 0 {
            std::thread::sleep(interval.unwrap_or_default());
        }
        if !file.is_alive() {
            eprintln!("Process {pid} has exited.");
            break;
        }
        let counters = file.read()?;
        if json {
            writeln!(out, "{}", to_json(pid, &counters))?;
            continue;
        }
        if sample == 0 {
            writeln!(out, "{}", row(HEADINGS.map(str::to_owned)))?;
        }
        writeln!(out, "{}", row(cells(&counters)))?;
    }
    Ok(())
}

fn row(cells: [String; 13]) -> String {
    let widths = [6, 6, 6, 6, 6, 3, 7, 8, 4, 8, 5, 8, 8];
    let cells: Vec<_> = cells.iter().zip(widths).map(|(cell, width)| format!("{cell:>width$}")).collect();
    cells.join(" ")
}

/// As in `jstat`, a column that does not apply shows a dash.
fn cells(counters: &Counters) -> [String; 13] {
    let none = || "-".to_owned();
    let percent = |space: Space| space.fraction().map_or_else(none, |full| format!("{:.2}", full * 100.0));
    let [eden, first, second, old] = counters.spaces().map(percent);
    let [young, full, slices] = counters.collectors();
    [
        first,
        second,
        eden,
        old,
        percent(counters.space("metaspace")),
        none(),
        young.count.to_string(),
        format!("{:.3}", young.seconds),
        full.count.to_string(),
        format!("{:.3}", full.seconds),
        slices.count.to_string(),
        format!("{:.3}", slices.seconds),
        format!("{:.3}", counters.paused_seconds()),
    ]
}

fn to_json(pid: u32, counters: &Counters) -> Value {
    let space = |Space { used, capacity }| json!({ "used": used, "capacity": capacity });
    let collector = |Collector { count, seconds }| json!({ "count": count, "seconds": seconds });
    let pause = |which: &str| counters.seconds(&format!("tenure.pause.{which}"));
    let [eden, first, second, old] = counters.spaces().map(space);
    let [young, full, slices] = counters.collectors().map(collector);
    json!({
        "pid": pid,
        "command": counters.command(),
        "uptime_seconds": counters.uptime(),
        "heaps": counters.number("tenure.heaps"),
        "eden": eden,
        "survivors": [first, second],
        "old": old,
        "metaspace": space(counters.space("metaspace")),
        "off_heap": counters.number("tenure.offHeap"),
        "max_size": counters.number("tenure.maxSize"),
        "allocated": counters.number("tenure.allocated"),
        "promoted": counters.number("tenure.promoted"),
        "survivor_overflow": counters.number("tenure.survivorOverflow"),
        "young_collections": young,
        "full_collections": full,
        "cycle_slices": slices,
        "mark_sweep_cycles": counters.number("tenure.markSweep.cycles"),
        "concurrent_mode_failures": counters.number("tenure.markSweep.failures"),
        "pause_seconds": {
            "last": pause("last"), "p50": pause("p50"), "p99": pause("p99"), "max": pause("max"),
        },
        "last_cause": counters.text("sun.gc.lastCause"),
        "tenuring_threshold": counters.number("sun.gc.policy.tenuringThreshold"),
        "ages": counters.ages(),
    })
}
