//! `tenure ps`.

use std::collections::BTreeMap;
use std::io::{self, Write};

use anyhow::Result;

use super::attach;
use super::counters::{CounterFile, all_files};
use crate::text::{bytes, printable};

#[derive(Default)]
struct Process {
    used: Option<f64>,
    offers: Vec<&'static str>,
    command: String,
}

pub fn run() -> Result<()> {
    let mut processes = BTreeMap::<u32, Process>::new();
    for (pid, path) in all_files() {
        let file = CounterFile::open(&path).ok().filter(CounterFile::is_alive);
        let counters = file.and_then(|file| file.read().ok());
        // JVMs publish in the same place.
        if let Some(counters) = counters.filter(|counters| !counters.text("tenure.version").is_empty()) {
            let (used, command) = (Some(counters.used()), counters.command().to_owned());
            processes.insert(pid, Process { used, offers: vec!["stat,watch"], command });
        }
    }
    for (pid, command) in attach::listeners() {
        processes
            .entry(pid)
            .or_insert(Process { command, ..Process::default() })
            .offers
            .push("histo,allocs,dump");
    }

    let mut out = io::stdout().lock();
    writeln!(out, "{:>7}  {:>9}  {:28}  COMMAND", "PID", "HEAP", "ACCEPTS")?;
    for (pid, Process { used, offers, command }) in &processes {
        let used = used.map_or("-".to_owned(), bytes);
        writeln!(out, "{pid:>7}  {used:>9}  {:28}  {}", offers.join(","), printable(command))?;
    }
    if processes.is_empty() {
        eprintln!("None. Start a program with TENURE_OPTIONS='-XX:+UsePerfData -XX:+StartAttachListener'.");
    }
    Ok(())
}
