//! `-XX:+UsePerfData`. A process has one set of counters, so they add up all heaps that have the flag.

use std::time::{Duration, Instant};
use std::{io, thread};

use parking_lot::Mutex;

use super::perf_file::{Layout, PerfFile, Slot, Units};
use super::process;
use super::registry::COUNTED;
use crate::background::between_forks;
use crate::observe::stats::Totals;
use crate::observe::{Record, Usages};

/// How often the counters that change between collections are refreshed. HotSpot's is the same.
const SAMPLE_INTERVAL: Duration = Duration::from_millis(50);

/// Made by the first heap that wants it, and kept until exit so that counts never go back.
static PUBLISHER: Mutex<Option<Publisher>> = Mutex::new(None);

/// A heap's part of the counters that are sums over living heaps.
#[derive(Clone, Copy, Default)]
struct Part {
    heaps: usize,
    max_size: usize,
    spaces: Usages,
    ages: [usize; 16],
    /// The one part that stays when the heap ends.
    allocated: u64,
}

impl Part {
    /// `S0` and `S1` are the physical spaces, which take turns being occupied.
    fn survivor(&self, index: usize) -> usize {
        if self.spaces.survivor_index == index { self.spaces.survivor.used } else { 0 }
    }

    fn values(&self) -> impl Iterator<Item = u64> {
        SUMS.iter().map(|(_, _, read)| read(self)).chain(self.ages.map(|bytes| bytes as u64))
    }
}

type Counter<From, To> = (&'static str, Units, fn(&From) -> To);

const SUMS: [Counter<Part, u64>; 14] = [
    ("sun.gc.generation.0.space.0.used", Units::Bytes, |part| part.spaces.eden.used as u64),
    ("sun.gc.generation.0.space.0.capacity", Units::Bytes, |part| part.spaces.eden.stretched() as u64),
    ("sun.gc.generation.0.space.1.used", Units::Bytes, |part| part.survivor(0) as u64),
    ("sun.gc.generation.0.space.1.capacity", Units::Bytes, |part| part.spaces.survivor.capacity as u64),
    ("sun.gc.generation.0.space.2.used", Units::Bytes, |part| part.survivor(1) as u64),
    ("sun.gc.generation.0.space.2.capacity", Units::Bytes, |part| part.spaces.survivor.capacity as u64),
    ("sun.gc.generation.1.space.0.used", Units::Bytes, |part| part.spaces.old.used as u64),
    ("sun.gc.generation.1.space.0.capacity", Units::Bytes, |part| part.spaces.old.capacity as u64),
    ("sun.gc.metaspace.used", Units::Bytes, |part| part.spaces.metaspace.used as u64),
    ("sun.gc.metaspace.capacity", Units::Bytes, |part| part.spaces.metaspace.capacity as u64),
    ("tenure.allocated", Units::Bytes, |part| part.allocated),
    ("tenure.offHeap", Units::Bytes, |part| part.spaces.off_heap as u64),
    ("tenure.maxSize", Units::Bytes, |part| part.max_size as u64),
    ("tenure.heaps", Units::None, |part| part.heaps as u64),
];

/// Readers add up the three collectors' times, so the slices of cycles are taken out of the young pauses, and
/// the stops that were called off are put in.
const TOTALS: [Counter<Totals, u64>; 14] = [
    ("sun.gc.collector.0.invocations", Units::Events, |all| all.stats.young_collections),
    ("sun.gc.collector.0.time", Units::Ticks, |all| {
        ticks(all.stats.young_time - all.slice_time + all.stats.called_off_time)
    }),
    ("sun.gc.collector.1.invocations", Units::Events, |all| all.stats.full_collections),
    ("sun.gc.collector.1.time", Units::Ticks, |all| ticks(all.stats.full_time)),
    ("sun.gc.collector.2.invocations", Units::Events, |all| all.slices),
    ("sun.gc.collector.2.time", Units::Ticks, |all| ticks(all.slice_time)),
    ("tenure.promoted", Units::Bytes, |all| all.stats.promoted),
    ("tenure.survivorOverflow", Units::Bytes, |all| all.stats.survivor_overflow),
    ("tenure.markSweep.cycles", Units::Events, |all| all.stats.mark_sweep_cycles),
    ("tenure.markSweep.failures", Units::Events, |all| all.stats.concurrent_mode_failures),
    ("tenure.pause.last", Units::Ticks, |all| ticks(all.stats.last_pause)),
    ("tenure.pause.p50", Units::Ticks, |all| ticks(all.stats.pauses.percentile(50.0))),
    ("tenure.pause.p99", Units::Ticks, |all| ticks(all.stats.pauses.percentile(99.0))),
    ("tenure.pause.max", Units::Ticks, |all| ticks(all.stats.pauses.max())),
];

fn ticks(time: Duration) -> u64 {
    time.as_nanos() as u64
}

struct Publisher {
    file: PerfFile,
    process: u32,
    started: Instant,
    totals: Totals,
    /// In the order of [`Part::values`].
    sums: Vec<(Slot, u64)>,
    total_slots: [Slot; TOTALS.len()],
    uptime: Slot,
    tenuring_threshold: Slot,
    cycle_step: Slot,
    last_cause: Slot,
}

impl Publisher {
    fn start(flags: &str) -> io::Result<Publisher> {
        let mut layout = Layout::default();
        layout.text("tenure.version", env!("CARGO_PKG_VERSION"), 0);
        layout.text("sun.rt.javaCommand", &process::command_line(), 0);
        layout.text("java.rt.vmArgs", flags, 0);
        layout.text("sun.gc.cause", "No GC", 0);
        layout.number("sun.os.hrt.frequency", Units::Hertz, ticks(Duration::from_secs(1)));
        let ages = (0..16).map(|age| (format!("sun.gc.generation.0.agetable.bytes.{age:02}"), Units::Bytes));
        let sums = SUMS.iter().map(|&(name, units, _)| (name.to_owned(), units)).chain(ages);
        let publisher = Publisher {
            process: std::process::id(),
            started: Instant::now(),
            totals: Totals::new(0),
            sums: sums.map(|(name, units)| (layout.number(&name, units, 0), 0)).collect(),
            total_slots: TOTALS.map(|(name, units, _)| layout.number(name, units, 0)),
            uptime: layout.number("sun.os.hrt.ticks", Units::Ticks, 0),
            tenuring_threshold: layout.number("sun.gc.policy.tenuringThreshold", Units::None, 0),
            cycle_step: layout.text("tenure.markSweep.step", "", 15),
            last_cause: layout.text("sun.gc.lastCause", "No GC", 39),
            file: PerfFile::create(&layout)?,
        };
        thread::Builder::new().name("tenure-counters".to_owned()).spawn(sample_for_ever)?;
        Ok(publisher)
    }

    fn replace(&mut self, old: &Part, new: &Part) {
        for ((slot, sum), (old, new)) in self.sums.iter_mut().zip(old.values().zip(new.values())) {
            *sum = *sum - old + new;
            self.file.set(*slot, *sum);
        }
    }

    fn publish_totals(&mut self, last_pause: Duration) {
        self.totals.stats.last_pause = last_pause;
        for (&slot, (_, _, read)) in self.total_slots.iter().zip(TOTALS) {
            self.file.set(slot, read(&self.totals));
        }
    }

    /// A forked child has its parent's file mapped, and must leave that alone.
    fn is_ours(&self) -> bool {
        self.process == std::process::id()
    }

    fn count(&mut self, record: &Record) {
        self.totals.add(record);
        self.publish_totals(record.pause);
        self.file.set(self.tenuring_threshold, record.tenuring_threshold.into());
        self.file.set_text(self.cycle_step, record.cycle_step.map_or("", |step| step.name()));
        self.file.set_text(self.last_cause, record.cause.name());
    }
}

fn sample_for_ever() {
    loop {
        thread::sleep(SAMPLE_INTERVAL);
        between_forks(|| {
            with_publisher(|publisher| {
                publisher.file.set(publisher.uptime, ticks(publisher.started.elapsed()))
            });
            for heap in COUNTED.entries().values() {
                heap.with(Duration::ZERO, |heap| heap.refresh_counters());
            }
        });
    }
}

fn with_publisher(update: impl FnOnce(&mut Publisher)) {
    PUBLISHER.lock().as_mut().filter(|publisher| publisher.is_ours()).map(update);
}

/// One heap's presence in the counters.
pub(in crate::observe) struct Counters {
    /// Locked before `PUBLISHER`.
    part: Mutex<Part>,
}

impl Counters {
    pub fn new(flags: &str, max_size: usize, spaces: Usages, tenuring_threshold: u8) -> io::Result<Counters> {
        if let empty @ None = &mut *PUBLISHER.lock() {
            *empty = Some(Publisher::start(flags)?);
        }
        let part = Part { heaps: 1, max_size, spaces, ..Part::default() };
        with_publisher(|publisher| {
            publisher.replace(&Part::default(), &part);
            publisher.file.set(publisher.tenuring_threshold, tenuring_threshold.into());
        });
        Ok(Counters { part: Mutex::new(part) })
    }

    pub fn count(&self, record: &Record) {
        with_publisher(|publisher| publisher.count(record));
    }

    pub fn count_called_off(&self, waited: Duration) {
        with_publisher(|publisher| {
            publisher.totals.add_called_off(waited);
            publisher.publish_totals(waited);
        });
    }

    pub fn refresh(&self, spaces: Usages, ages: [usize; 16], allocated: u64) {
        self.change(|part| Part { spaces, ages, allocated, ..part });
    }

    fn change(&self, change: impl FnOnce(Part) -> Part) {
        let mut part = self.part.lock();
        let new = change(*part);
        with_publisher(|publisher| publisher.replace(&part, &new));
        *part = new;
    }
}

impl Drop for Counters {
    fn drop(&mut self) {
        self.change(|part| Part { allocated: part.allocated, ..Part::default() });
    }
}
