//! What makes a collection due when no count does: the policy's timers, and the growth of the process.
//!
//! No thread watches them. Mutators look on paths that are slow already.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use super::Shared;
use crate::os::{Instant, ProcessUsage, trim_malloc};
use crate::policy::Shortage;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, Mutex, TIME_PASSES};

/// Reading what the process uses takes under a hundredth of this.
const PROBE_INTERVAL: Duration = Duration::from_millis(1);
/// Nanoseconds. While files are being opened, the next reading comes before an eighth of the rest can be.
const FASTEST_OPEN: u64 = 500;
/// Memory that no count explains may grow by at least this much before it is suspected of being garbage.
const UNSEEN_HEADROOM: usize = 32 << 20;
const NEVER: u64 = u64::MAX;

/// Times are in nanoseconds from `epoch`. They are only hints, hence relaxed.
pub(super) struct Alarms {
    epoch: Instant,
    /// The young timer starts with the first new object that has a destructor.
    young_wait: AtomicU64,
    young_at: AtomicU64,
    old_at: AtomicU64,
    probe_at: AtomicU64,
    has_rung: AtomicBool,
    has_old_destructors: AtomicBool,
    process: Mutex<ProcessWatch>,
}

#[derive(Default)]
struct ProcessWatch {
    /// The least that the process has had since it was last found to be in use: unexplained bytes, and
    /// descriptors.
    baseline: Option<(isize, usize)>,
    /// The same two at the last reading.
    unseen: isize,
    descriptors: usize,
    /// What a marking would have to trace.
    live: usize,
    /// How many readings in a row were too high. The first gets a young collection, and the next a cycle.
    strikes: u32,
    shortage: Option<Shortage>,
}

fn nanoseconds(time: Duration) -> u64 {
    time.as_nanos().try_into().unwrap_or(NEVER)
}

impl Alarms {
    pub fn new(epoch: Instant) -> Self {
        Self {
            epoch,
            young_wait: AtomicU64::new(NEVER),
            young_at: AtomicU64::new(NEVER),
            old_at: AtomicU64::new(NEVER),
            probe_at: AtomicU64::new(nanoseconds(PROBE_INTERVAL / 10)),
            has_rung: AtomicBool::new(false),
            has_old_destructors: AtomicBool::new(false),
            process: Mutex::default(),
        }
    }

    /// At the end of a pause.
    pub fn set(
        &self,
        now: Instant,
        (young, old): (Duration, Duration),
        has_old_destructors: bool,
        live: usize,
    ) {
        self.young_wait.store(nanoseconds(young), Relaxed);
        self.young_at.store(NEVER, Relaxed);
        self.old_at.store(nanoseconds((now - self.epoch).saturating_add(old)), Relaxed);
        self.has_old_destructors.store(has_old_destructors, Relaxed);
        self.process.lock().live = live;
    }

    /// Whether one has rung since the last pause, and what the process is short of.
    pub fn take(&self) -> (bool, Option<Shortage>) {
        let has_rung = self.has_rung.swap(false, Relaxed);
        (has_rung, has_rung.then(|| self.process.lock().shortage.take()).flatten())
    }
}

impl Shared {
    /// `has_destructors` says that this thread has made some since the last collection.
    pub fn check_alarms(&self, has_destructors: bool) {
        let alarms = &self.alarms;
        let may_hold_anything = has_destructors || alarms.has_old_destructors.load(Relaxed);
        let ring_at = alarms.young_at.load(Relaxed).min(alarms.old_at.load(Relaxed));
        if !TIME_PASSES || (ring_at == NEVER && !may_hold_anything) || self.world.is_due() {
            return;
        }
        let now = nanoseconds(alarms.epoch.elapsed());
        if has_destructors && alarms.young_at.load(Relaxed) == NEVER {
            alarms.young_at.store(now.saturating_add(alarms.young_wait.load(Relaxed)), Relaxed);
        }
        let should_probe = may_hold_anything && now >= alarms.probe_at.load(Relaxed);
        if (should_probe && self.has_process_grown(now)) || now >= ring_at {
            alarms.has_rung.store(true, Relaxed);
            self.request_collection();
        }
    }

    #[cold]
    fn has_process_grown(&self, now: u64) -> bool {
        self.alarms.probe_at.store(now + nanoseconds(PROBE_INTERVAL), Relaxed);
        let Some(usage) = ProcessUsage::read() else { return false };
        let (unseen, watch) = (self.unexplained(usage), &mut *self.alarms.process.lock());
        if std::mem::replace(&mut watch.descriptors, usage.descriptors) != usage.descriptors {
            let left = usage.descriptor_limit.saturating_sub(usage.descriptors) as u64;
            self.alarms
                .probe_at
                .fetch_min(now.saturating_add((left / 8).saturating_mul(FASTEST_OPEN)), Relaxed);
        }
        let growth = (unseen - std::mem::replace(&mut watch.unseen, unseen)).max(0).unsigned_abs();
        let (bytes, descriptors) = watch.baseline.unwrap_or((unseen, usage.descriptors));
        let (bytes, descriptors) = (bytes.min(unseen), descriptors.min(usage.descriptors));
        watch.baseline = Some((bytes, descriptors));
        // Both grow in proportion, so that a process that really needs more pays for only a few cycles.
        let headroom = UNSEEN_HEADROOM.max(watch.live).max(bytes.max(0).unsigned_abs() / 4);
        let shortage =
            if usage.descriptors > descriptors + usage.descriptor_limit.saturating_sub(descriptors) / 4 {
                Some(Shortage::Descriptors)
            } else {
                (unseen.abs_diff(bytes) > headroom).then_some(Shortage::Memory(growth))
            };
        watch.strikes = if shortage.is_some() { watch.strikes + 1 } else { 0 };
        if watch.strikes > 1 && !self.alarms.has_old_destructors.load(Relaxed) {
            (watch.baseline, watch.strikes) = (None, 0);
        }
        watch.shortage = shortage.filter(|_| watch.strikes > 1);
        watch.strikes > 0
    }

    /// A marking has finished and its destructors have run, so what the process has now is in use.
    pub(super) fn accept_process_growth(&self) {
        let watch = &mut *self.alarms.process.lock();
        if std::mem::take(&mut watch.strikes) > 0 {
            // Or the garbage of each round would count as in use, and the next could have that much more.
            trim_malloc();
            watch.baseline = ProcessUsage::read().map(|usage| (self.unexplained(usage), usage.descriptors));
        }
    }

    /// The resident bytes that are neither this heap's nor known to be owned by its objects.
    fn unexplained(&self, usage: ProcessUsage) -> isize {
        let known = self.spaces.pool.resident().saturating_add(self.pressure.total());
        usage.resident.saturating_sub(known).try_into().unwrap_or(isize::MAX)
    }
}
