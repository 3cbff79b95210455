//! `-Xlog`: HotSpot's unified log format.

use std::fmt::{Arguments, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{LazyLock, OnceLock};
use std::time::SystemTime;

use parking_lot::Mutex;

use super::sink::Sink;
use super::{Cause, Kind, Record, Usage, Usages};
use crate::config::LogLevel::{Debug, Info, Trace, Warning};
use crate::config::LogTags::{Age, Cpu, Gc, Heap, Metaspace, Phases, Promotion, Start};
use crate::config::{LogDecorator, LogLevel, LogOutput, LogTags, OldCollector, Settings};
use crate::os::{Instant, ProcessorTime};

/// Uptime counts from the first logging heap, so that heaps that follow each other share one timeline.
static EPOCH: LazyLock<(Instant, SystemTime)> = LazyLock::new(|| (Instant::now(), SystemTime::now()));

/// One destination.
pub(super) struct Log {
    output: LogOutput,
    /// `None` in a forked child that could not open a file of its own.
    sink: Mutex<Option<Sink>>,
    /// Kept for such a child's file.
    header: OnceLock<String>,
    /// Each decoration is padded to the widest value that it has shown.
    widths: Vec<AtomicUsize>,
    names: Names,
}

/// What HotSpot calls the nearest of its collectors, and that one's generations. Log analysers go by these.
struct Names {
    collector: &'static str,
    young: &'static str,
    old: &'static str,
}

impl Names {
    fn of(settings: &Settings) -> Names {
        let (collector, young, old) = match settings.old_collector {
            OldCollector::Compacting if settings.parallel_young == Some(true) => {
                ("Parallel", "PSYoungGen", "ParOldGen")
            }
            OldCollector::Compacting => ("Serial", "DefNew", "Tenured"),
            OldCollector::MarkSweep => ("Concurrent Mark Sweep", "DefNew", "Tenured"),
            OldCollector::G1 => ("G1", "DefNew", "Tenured"),
        };
        Names { collector, young, old }
    }
}

impl Log {
    pub fn open(output: &LogOutput, settings: &Settings) -> std::io::Result<Log> {
        LazyLock::force(&EPOCH);
        let widths = output.decorators.iter().map(|_| AtomicUsize::new(0)).collect();
        Ok(Log {
            output: output.clone(),
            sink: Mutex::new(Some(Sink::open(&output.target)?)),
            header: OnceLock::new(),
            widths,
            names: Names::of(settings),
        })
    }

    pub fn shows_processor_time(&self) -> bool {
        self.takes(Cpu, Info)
    }

    fn takes(&self, tags: LogTags, level: LogLevel) -> bool {
        self.output.levels.iter().any(|&(taken, most)| taken == tags && level <= most)
    }

    pub fn write_header(&self, settings: &Settings, flags: &str, initial: Usages) -> std::io::Result<()> {
        let mut lines = self.lines(Instant::now(), None);
        lines.add(Gc, Info, format_args!("Using {}", self.names.collector));
        lines.add(Heap, Info, format_args!("Heap Initial Capacity: {}K", initial.total().capacity >> 10));
        lines.add(Heap, Info, format_args!("Heap Max Capacity: {}K", settings.max_size >> 10));
        let version = env!("CARGO_PKG_VERSION");
        lines.add(Heap, Info, format_args!("tenure {version}, flags: {}", flags.escape_debug()));
        self.write(self.header.get_or_init(|| lines.text))
    }

    pub fn write_warning(&self, message: &str) -> std::io::Result<()> {
        let mut lines = self.lines(Instant::now(), None);
        lines.add(Gc, Warning, format_args!("{message}"));
        lines.write()
    }

    pub fn write_record(&self, record: &Record, spent: ProcessorTime) -> std::io::Result<()> {
        let mut lines = self.lines(record.started, Some(record.id));
        lines.add(Start, Info, format_args!("Pause {} ({})", record.kind.name(), record.cause.name_in_log()));
        lines.at += record.pause;
        lines.add_phases(record);
        if record.kind == Kind::Young {
            lines.add_tenuring(record);
        }
        lines.add_spaces(record);
        if let Usage { used: used @ 1.., capacity } = record.after.metaspace {
            // A collection frees none of it.
            let (used, capacity) = (used >> 10, capacity >> 10);
            lines.add(Metaspace, Info, format_args!("Metaspace: {used}K->{used}K({capacity}K)"));
        }
        if let Some(step) = record.cycle_step {
            lines.add(Gc, Info, format_args!("Cycle step: {}", step.name()));
        }
        if record.cause == Cause::ConcurrentModeFailure {
            lines.add(Gc, Info, format_args!("Concurrent mode failure"));
        }
        lines.add(Gc, Info, format_args!("{record}"));
        // Log analysers take this line for the end of the collection.
        let [user, system, real] = [spent.user, spent.system, record.pause].map(|time| time.as_secs_f64());
        lines.add(Cpu, Info, format_args!("User={user:.2}s Sys={system:.2}s Real={real:.2}s"));
        lines.write()
    }

    fn write(&self, text: &str) -> std::io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let mut sink = self.sink.lock();
        if sink.take_if(|sink| sink.is_inherited()).is_some() {
            sink.insert(Sink::open(&self.output.target)?)
                .write(self.header.get().map_or("", String::as_str))?;
        }
        sink.as_ref().map_or(Ok(()), |sink| sink.write(text))
    }

    fn lines(&self, at: Instant, id: Option<u64>) -> Lines<'_> {
        Lines { log: self, at, id, text: String::new() }
    }
}

/// Lines that are written at once, so that those of two threads do not mix.
struct Lines<'a> {
    log: &'a Log,
    at: Instant,
    id: Option<u64>,
    text: String,
}

impl Lines<'_> {
    fn add_phases(&mut self, record: &Record) {
        let waited = record.time_to_safepoint.as_secs_f64() * 1e3;
        if let Some(thread) = &record.slowest_thread {
            self.add(Phases, Info, format_args!("Reaching safepoint, slowest {thread:?} {waited:.3}ms"));
        }
        for (phase, duration) in &record.phases {
            self.add(Phases, Info, format_args!("{phase} {:.3}ms", duration.as_secs_f64() * 1e3));
        }
    }

    fn add_tenuring(&mut self, record: &Record) {
        let (threshold, max) = (record.tenuring_threshold, record.max_tenuring_threshold);
        let desired = record.desired_survivor_size;
        let threshold = format_args!("threshold {threshold} (max threshold {max})").to_string();
        self.add(Age, Debug, format_args!("Desired survivor size {desired} bytes, new {threshold}"));
        self.add(Age, Trace, format_args!("Age table with {threshold}"));
        let mut total = 0;
        for (age, bytes) in record.occupied_ages() {
            total += bytes;
            self.add(Age, Trace, format_args!("- age {age:3}: {bytes:10} bytes, {total:10} total"));
        }
        let (promoted, overflow) = (record.promoted >> 10, record.survivor_overflow >> 10);
        self.add(Promotion, Info, format_args!("Promoted {promoted}K, survivor overflow {overflow}K"));
        if record.evacuated > 0 {
            self.add(Promotion, Info, format_args!("Evacuated {}K of old regions", record.evacuated >> 10));
        }
        if record.promotion_failed {
            self.add(Promotion, Info, format_args!("Promotion failed"));
        }
    }

    fn add_spaces(&mut self, Record { before, after, .. }: &Record) {
        let change = |from: Usage, to: Usage| {
            let [a, b, c, d] = [from.used, from.stretched(), to.used, to.capacity].map(|bytes| bytes >> 10);
            format!("{a}K({b}K)->{c}K({d}K)")
        };
        if !self.log.takes(Heap, Info) {
            return;
        }
        let names = &self.log.names;
        let young = change(before.young(), after.young());
        let (eden, from) = (change(before.eden, after.eden), change(before.survivor, after.survivor));
        self.add(Heap, Info, format_args!("{}: {young} Eden: {eden} From: {from}", names.young));
        self.add(Heap, Info, format_args!("{}: {}", names.old, change(before.old, after.old)));
        if before.off_heap > 0 || after.off_heap > 0 {
            let (from, to) = (before.off_heap >> 10, after.off_heap >> 10);
            self.add(Heap, Info, format_args!("Off-heap: {from}K->{to}K"));
        }
    }

    fn add(&mut self, tags: LogTags, level: LogLevel, message: Arguments<'_>) {
        if !self.log.takes(tags, level) {
            return;
        }
        let Log { output, widths, .. } = self.log;
        for (&decorator, width) in output.decorators.iter().zip(widths) {
            let value = self.decoration(decorator, tags, level);
            let width = width.fetch_max(value.len(), Relaxed);
            let _ = write!(self.text, "[{value:width$}]");
        }
        if !output.decorators.is_empty() {
            self.text.push(' ');
        }
        let _ = match self.id {
            Some(id) => writeln!(self.text, "GC({id}) {message}"),
            None => writeln!(self.text, "{message}"),
        };
    }

    fn decoration(&self, decorator: LogDecorator, tags: LogTags, level: LogLevel) -> String {
        let uptime = self.at.saturating_duration_since(EPOCH.0);
        match decorator {
            LogDecorator::Time => {
                humantime::format_rfc3339_millis(EPOCH.1 + uptime).to_string().replace('Z', "+0000")
            }
            LogDecorator::Uptime => format!("{:.3}s", uptime.as_secs_f64()),
            LogDecorator::Pid => crate::os::process_id().to_string(),
            LogDecorator::Level => format!("{level:?}").to_lowercase(),
            LogDecorator::Tags if tags == Gc => "gc".to_owned(),
            LogDecorator::Tags => format!("gc,{tags:?}").to_lowercase(),
        }
    }

    fn write(self) -> std::io::Result<()> {
        self.log.write(&self.text)
    }
}
