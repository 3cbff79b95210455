//! `tenure histo`: a process's histogram as a table or as JSON, alone or against an earlier one.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::attach::{self, Target};
use crate::progress::Progress;
use crate::text::printable;

#[derive(clap::Args)]
pub struct Options {
    #[command(flatten)]
    target: Target,
    /// Count twice, this long apart, and show what changed: 10s, say, or 2min
    #[arg(long, value_name = "TIME", value_parser = super::parse_interval, conflicts_with = "since")]
    over: Option<Duration>,
    /// Show what has changed since this saved output of `histo`
    #[arg(long, value_name = "FILE")]
    since: Option<PathBuf>,
    /// Print JSON, with sizes in bytes
    #[arg(long)]
    json: bool,
}

#[derive(Serialize, Deserialize)]
struct Histogram {
    types: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
struct Row {
    name: String,
    #[serde(flatten)]
    now: Counts,
    #[serde(skip_serializing_if = "Option::is_none")]
    change: Option<Counts>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Counts {
    count: i64,
    bytes: i64,
    off_heap: i64,
}

impl Counts {
    /// Adds `other`, `times` times.
    fn plus(self, other: Counts, times: i64) -> Counts {
        let sum =
            |column: fn(Counts) -> i64| column(self).saturating_add(column(other).saturating_mul(times));
        Counts { count: sum(|it| it.count), bytes: sum(|it| it.bytes), off_heap: sum(|it| it.off_heap) }
    }
}

/// With several heaps, their sums.
type ByType = BTreeMap<String, Counts>;

pub fn run(Options { target, over, since, json }: &Options) -> Result<()> {
    let mut earlier = since.as_deref().map(read_saved).transpose()?;
    if let Some(interval) = over {
        earlier = Some(parse_table(&attach::histogram(target)?)?);
        Progress::new().during("Waiting", || std::thread::sleep(*interval));
    }
    let (table, mut out) = (attach::histogram(target)?, io::stdout().lock());
    if *json {
        let types = rows(parse_table(&table)?, earlier);
        writeln!(out, "{}", serde_json::to_string(&Histogram { types })?)?;
    } else if earlier.is_some() {
        write_changes(&mut out, &rows(parse_table(&table)?, earlier))?;
    } else {
        out.write_all(table.as_bytes())?;
    }
    Ok(())
}

fn read_saved(path: &Path) -> Result<ByType> {
    let read = || {
        let text = fs::read_to_string(path)?;
        let text = text.trim_start_matches('\u{feff}').trim_start();
        if !text.starts_with('{') {
            return parse_table(text);
        }
        let Histogram { types } = serde_json::from_str(text)?;
        Ok(types.into_iter().map(|row| (row.name, row.now)).collect())
    };
    read().with_context(|| format!("cannot read {}", path.display()))
}

/// Reads what the library's `Histogram` prints. A table of changes has no rank, so it is not taken for that.
fn parse_table(table: &str) -> Result<ByType> {
    let mut by_type = ByType::new();
    let (mut rows, mut totals, mut has_total) = (Counts::default(), Counts::default(), false);
    for line in table.split(['\n', '\r']) {
        let mut words = line.split_whitespace();
        let (first, mut number) = (words.next().unwrap_or_default(), || words.next()?.parse().ok());
        let (Some(count), Some(bytes), Some(off_heap)) = (number(), number(), number()) else { continue };
        let counts = Counts { count, bytes, off_heap };
        if first == "Total" {
            (totals, has_total) = (totals.plus(counts, 1), true);
        } else if first.ends_with(':') {
            let sum = by_type.entry(words.collect::<Vec<_>>().join(" ")).or_default();
            (*sum, rows) = (sum.plus(counts, 1), rows.plus(counts, 1));
        }
    }
    ensure!(
        has_total && rows == totals,
        "it is not the whole output of `tenure histo PID`, with or without --json"
    );
    Ok(by_type)
}

/// The largest first, or with an `earlier` histogram, what has grown the most.
fn rows(mut now: ByType, earlier: Option<ByType>) -> Vec<Row> {
    earlier.iter().flatten().for_each(|(name, _)| _ = now.entry(name.clone()).or_default());
    let row = |(name, now): (String, Counts)| {
        let change = earlier.as_ref().map(|it| now.plus(it.get(&name).copied().unwrap_or_default(), -1));
        Row { name, now, change }
    };
    let mut rows: Vec<_> = now.into_iter().map(row).collect();
    rows.sort_by_key(|row| {
        let Counts { bytes, off_heap, .. } = row.change.unwrap_or(row.now);
        Reverse(bytes.saturating_add(off_heap))
    });
    rows
}

fn write_changes(out: &mut impl Write, rows: &[Row]) -> io::Result<()> {
    writeln!(out, " #instances    change  #bytes change  #off-heap change  type")?;
    let mut write = |now: i64, Counts { count, bytes, off_heap }, name: &str| {
        writeln!(out, "{now:11} {count:+9} {bytes:+14} {off_heap:+17}  {}", printable(name))
    };
    let (mut all_now, mut all_changes) = (Counts::default(), Counts::default());
    for Row { name, now, change } in rows {
        all_now = all_now.plus(*now, 1);
        if let Some(change) = change.filter(|&change| change != Counts::default()) {
            all_changes = all_changes.plus(change, 1);
            write(now.count, change, name)?;
        }
    }
    write(all_now.count, all_changes, "(all types)")
}
