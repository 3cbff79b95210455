//! Running totals over every collection.

use crate::collect::CycleStep;
use std::time::Duration;

use super::{Cause, Kind, Pauses, Record, Usage, Usages};

/// A heap's sizes now, and its totals since it was made. Sizes are in bytes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct HeapStats {
    /// Where objects are born. A thread's allocation buffer counts as used once it is handed out.
    pub eden: Usage,
    /// The occupied survivor space.
    pub survivor: Usage,
    /// The old generation.
    pub old: Usage,
    /// Constants and symbols, which are apart from the collected spaces.
    pub metaspace: Usage,
    /// What objects own outside the heap, such as the buffer of a `Vec`, as far as it has been measured.
    pub off_heap: usize,
    /// Everything ever allocated in the heap.
    pub allocated: u64,
    /// Everything ever promoted to the old generation.
    pub promoted: u64,
    /// The part of `promoted` that was young enough to stay, but did not fit the survivor space.
    pub survivor_overflow: u64,
    /// The number of young collections.
    pub young_collections: u64,
    /// The sum of their pauses.
    pub young_time: Duration,
    /// The number of full collections.
    pub full_collections: u64,
    /// The sum of their pauses.
    pub full_time: Duration,
    /// Cycles, in any mode, that have finished marking the old generation.
    pub mark_sweep_cycles: u64,
    /// Full collections forced because a mark-sweep or G1 cycle did not make room in time.
    pub concurrent_mode_failures: u64,
    /// Stops that were given up because a thread reached no safepoint in time.
    pub called_off_stops: u64,
    /// How long those held the other threads.
    pub called_off_time: Duration,
    /// The pauses of all collections, young and full, and of the stops that were given up.
    pub pauses: Pauses,
    /// The pause of the latest collection.
    pub last_pause: Duration,
    /// The age at which the next young collection promotes an object.
    pub tenuring_threshold: u8,
    /// What the latest collection left in the survivor space, by age.
    pub ages: [usize; 16],
}

impl HeapStats {
    /// Bytes in use in Eden, the survivor space and the old generation, garbage included.
    #[must_use]
    pub fn used(&self) -> usize {
        self.eden.used + self.survivor.used + self.old.used
    }

    /// The current capacity of those three spaces.
    #[must_use]
    pub fn capacity(&self) -> usize {
        self.eden.capacity + self.survivor.capacity + self.old.capacity
    }

    /// The number of collections of either kind.
    #[must_use]
    pub fn collections(&self) -> u64 {
        self.young_collections + self.full_collections
    }
}

/// The stats as of the latest collection.
pub(super) struct Totals {
    pub stats: HeapStats,
    /// The young pauses that also advanced a cycle, and the part of them which that took.
    pub slices: u64,
    pub slice_time: Duration,
    latest_id: u64,
    /// The most that `allocated` was ever said to be.
    reported_allocated: u64,
}

impl Totals {
    pub fn new(tenuring_threshold: u8) -> Totals {
        let stats = HeapStats { tenuring_threshold, ..HeapStats::default() };
        Totals { stats, slices: 0, slice_time: Duration::ZERO, latest_id: 0, reported_allocated: 0 }
    }

    pub fn add(&mut self, record: &Record) {
        self.slices += u64::from(record.cycle_step.is_some());
        self.slice_time += record.cycle_time;
        let stats = &mut self.stats;
        let (count, time) = match record.kind {
            Kind::Young => (&mut stats.young_collections, &mut stats.young_time),
            Kind::Full => (&mut stats.full_collections, &mut stats.full_time),
        };
        *count += 1;
        *time += record.pause;
        stats.pauses.add(record.pause);
        stats.allocated += record.allocated as u64;
        stats.promoted += record.promoted as u64;
        stats.survivor_overflow += record.survivor_overflow as u64;
        stats.mark_sweep_cycles += u64::from(record.cycle_step == Some(CycleStep::Remark));
        stats.concurrent_mode_failures += u64::from(record.cause == Cause::ConcurrentModeFailure);

        // Threads may deliver their records out of order.
        if record.id >= self.latest_id {
            self.latest_id = record.id;
            stats.last_pause = record.pause;
            stats.tenuring_threshold = record.tenuring_threshold;
            stats.ages = record.ages;
        }
    }

    /// Returns how many there have been.
    pub fn add_called_off(&mut self, waited: Duration) -> u64 {
        self.stats.pauses.add(waited);
        self.stats.called_off_time += waited;
        self.stats.called_off_stops += 1;
        self.stats.called_off_stops
    }

    pub fn allocated(&mut self, since_last_collection: usize) -> u64 {
        // Between a restart and the arrival of its record, an Eden's worth is in neither term.
        self.reported_allocated =
            self.reported_allocated.max(self.stats.allocated + since_last_collection as u64);
        self.reported_allocated
    }

    pub fn snapshot(&mut self, now: Usages, allocated_since_last_collection: usize) -> HeapStats {
        let Usages { eden, survivor, old, off_heap, metaspace, .. } = now;
        let allocated = self.allocated(allocated_since_last_collection);
        HeapStats { eden, survivor, old, off_heap, metaspace, allocated, ..self.stats.clone() }
    }
}
