//! The heap's one point of contact with every output.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::events::{self, Collection};
use super::log::Log;
use super::sink::Sink;
use super::stats::Totals;
use super::{HeapStats, Record, Usages};
use crate::config::{HeapConfig, LogTarget};

/// Everything here but `stats` may run a subscriber or wait for a disk, so it is called outside the heap,
/// with no lock held. A subscriber's panic never reaches the caller.
pub(crate) struct Observer {
    heap_id: u64,
    totals: Mutex<Totals>,
    logs: Vec<Log>,
    #[cfg(unix)]
    counters: Option<super::unix::Counters>,
}

impl Observer {
    pub fn new(heap_id: u64, config: &HeapConfig, initial: Usages) -> Observer {
        let settings = config.settings();
        let threshold = settings.max_tenuring_threshold.unwrap_or(15);
        let mut observer = Observer {
            heap_id,
            totals: Mutex::new(Totals::new(initial, threshold)),
            logs: Vec::new(),
            #[cfg(unix)]
            counters: None,
        };
        for output in &settings.logs {
            match Log::open(output) {
                Ok(log) => observer.logs.push(log),
                Err(error) => observer.alert(&format!("cannot open the GC log: {error}")),
            }
        }
        observer.log(|log| log.write_header(settings, &config.to_string(), initial));
        #[cfg(unix)]
        if settings.perf_data {
            match super::unix::Counters::new(&config.to_string(), settings.max_size, initial, threshold) {
                Ok(counters) => observer.counters = Some(counters),
                Err(error) => observer.alert(&format!("cannot publish counters: {error}")),
            }
        }
        observer
    }

    /// Call this before the world is stopped.
    pub fn begin(&self) -> Collection {
        Collection::begin(self.heap_id)
    }

    /// Call this after the world has restarted.
    pub fn finish(&self, collection: Collection, record: &Record) {
        self.count(record);
        self.log(|log| log.write_record(record));
        collection.finish(record);
    }

    /// Reports a stop that was given up, because `threads` reached no safepoint.
    pub fn called_off(&self, threads: &[Arc<str>], waited: Duration) {
        let count = {
            let stats = &mut self.totals.lock().stats;
            stats.called_off_stops += 1;
            stats.called_off_stops
        };
        let message = format!(
            "collection called off: no safepoint reached in {waited:.0?} by {threads:?}; \
             call `m.safepoint()` in long loops, and wait inside `m.blocking`"
        );
        self.log(|log| log.write_warning(&message));
        // A stuck thread causes one retry after another, which must not flood the console.
        if !events::warn(self.heap_id, &message) && count.is_power_of_two() {
            print_warning(&message);
        }
    }

    pub fn stats(&self, now: Usages, allocated_since_last_collection: usize) -> HeapStats {
        self.totals.lock().snapshot(now, allocated_since_last_collection)
    }

    /// Tells the subscriber, or standard error if there is none.
    pub fn alert(&self, message: &str) {
        if !events::warn(self.heap_id, message) {
            print_warning(message);
        }
    }

    /// Both under one lock, so that an earlier record cannot overwrite the counters of a later one.
    fn count(&self, record: &Record) {
        let mut totals = self.totals.lock();
        let _is_latest = totals.add(record);
        #[cfg(unix)]
        if let Some(counters) = &self.counters {
            counters.add(record, _is_latest);
        }
    }

    fn log(&self, write: impl Fn(&Log) -> io::Result<()>) {
        for error in self.logs.iter().filter_map(|log| write(log).err()) {
            self.alert(&format!("cannot write the GC log: {error}"));
        }
    }
}

fn print_warning(message: &str) {
    // If standard error fails too, there is nobody left to tell.
    let _ = Sink::open(&LogTarget::Stderr).and_then(|sink| sink.write(&format!("tenure: {message}\n")));
}
