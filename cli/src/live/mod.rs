//! The commands that look at a running process.

mod attach;
mod counters;
mod dashboard;
mod histo;
mod ps;
mod stat;
mod watch;

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};

#[derive(clap::Subcommand)]
pub enum Command {
    /// List the processes that can be watched or inspected
    Ps,
    /// Print how full each space is, in the columns of `jstat -gcutil`
    Stat {
        /// A process started with -XX:+UsePerfData
        pid: u32,
        /// Repeat this often, such as 250ms or 2s; a bare number is milliseconds
        #[arg(value_parser = parse_interval)]
        interval: Option<Duration>,
        /// Stop after this many samples
        #[arg(value_parser = clap::value_parser!(u64).range(1..))]
        count: Option<u64>,
        /// Print each sample as a line of JSON, with sizes in bytes
        #[arg(long)]
        json: bool,
    },
    /// Show the spaces, ages and pauses, live
    Watch {
        /// A process started with -XX:+UsePerfData
        pid: u32,
        /// Time between samples
        #[arg(value_parser = parse_interval, default_value = "250ms")]
        interval: Duration,
    },
    /// Count the live objects of each type, or compare two moments; this runs a full collection
    Histo(histo::Options),
    /// Show how much each source line has allocated, and how much of that is alive; this runs a full collection
    Allocs {
        #[command(flatten)]
        target: attach::Target,
        /// Also write the profile to this new file, for pprof
        #[arg(long, value_name = "FILE")]
        pprof: Option<PathBuf>,
    },
    /// Write a heap dump, for `retained`, `why` and Chrome DevTools; this runs a full collection
    Dump {
        #[command(flatten)]
        target: attach::Target,
        /// A new file; DevTools wants its name to end in .heapsnapshot
        file: PathBuf,
    },
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Command::Ps => ps::run(),
            Command::Stat { pid, interval, count, json } => stat::run(pid, interval, count, json),
            Command::Watch { pid, interval } => watch::run(pid, interval),
            Command::Histo(options) => histo::run(&options),
            Command::Allocs { target, pprof } => attach::allocs(&target, pprof.as_deref()),
            Command::Dump { target, file } => attach::dump(&target, &file),
        }
    }
}

fn parse_interval(text: &str) -> Result<Duration> {
    let text = text.trim().to_lowercase();
    let interval = text.parse().map(Duration::from_millis).or_else(|_| humantime::parse_duration(&text))?;
    let range = Duration::from_millis(1)..=Duration::from_secs(24 * 3600);
    ensure!(range.contains(&interval), "an interval is between 1ms and 24h");
    Ok(interval)
}

/// Why a process offers nothing where `flag` would have put it.
fn missing(pid: u32, flag: &str) -> anyhow::Error {
    use rustix::io::Errno;
    use rustix::process::{Pid, test_kill_process};
    let probe = i32::try_from(pid).ok().and_then(Pid::from_raw).map_or(Err(Errno::SRCH), test_kill_process);
    match probe {
        Ok(()) => anyhow::anyhow!("process {pid} has not opted in: start it with TENURE_OPTIONS={flag}"),
        Err(Errno::PERM) => anyhow::anyhow!("process {pid} belongs to another user"),
        Err(_) => anyhow::anyhow!("there is no process {pid}"),
    }
}

/// The entries of `directory` that are named after a process.
fn entries_by_pid(directory: PathBuf) -> impl Iterator<Item = (u32, PathBuf)> {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    entries.filter_map(|entry| Some((entry.file_name().to_str()?.parse().ok()?, entry.path())))
}
