//! What happens while the world is stopped: the policy chooses, the collector works, the heap adjusts.

use std::time::{Duration, Instant};

use super::pages::PageKeeper;
use super::{Local, Shared};
use crate::collect::{Collector, Compacted, Doomed, Pause, Roots, Snapshot, YoungResult};
use crate::config::{Machine, Settings};
use crate::observe::{Cause, Kind, Record};
use crate::os::core_cache_size;
use crate::policy::{Ages, Policy, Sample, YoungWork};
use crate::sync::Ordering::Relaxed;
use crate::world::Stopped;

/// The pause budget of a cycle that `collect_for` started without `MaxGCPauseMillis`.
const DEFAULT_SLICE: Duration = Duration::from_millis(2);

#[derive(Clone, Copy)]
pub(crate) enum Request {
    /// Whatever the policy chooses, unless there have been more than `collections` by then.
    Due {
        collections: u64,
    },
    Minor,
    Full(Cause),
    /// A full collection for another process, which gives up at the deadline.
    #[cfg_attr(not(unix), expect(dead_code))]
    Inspect {
        deadline: Instant,
    },
    /// One slice of a cycle.
    Idle {
        deadline: Instant,
    },
}

/// Runs at the end of a full collection's pause.
pub(crate) type Inspector<'a> = &'a mut dyn FnMut(&Compacted<'_>);

/// What only a pause changes.
pub(super) struct State {
    pub collector: Collector,
    pub policy: Policy,
    resumed: Instant,
    pages: PageKeeper,
    /// How many threads allocated before this pause, up to one for each core.
    threads: usize,
}

impl State {
    pub fn new(settings: &Settings) -> Self {
        let policy = Policy::new(settings, core_cache_size());
        Self {
            collector: Collector::new(settings),
            policy,
            resumed: Instant::now(),
            pages: PageKeeper::default(),
            threads: 1,
        }
    }

    pub fn has_idle_work(&self, heap: &Shared, may_start: bool) -> bool {
        self.collector.is_in_cycle() || (may_start && self.policy.is_cycle_worthwhile(heap.occupancy()))
    }

    pub fn pause(
        &mut self,
        heap: &Shared,
        stopped: &mut Stopped<'_, Local>,
        request: Request,
        started: Instant,
        inspector: Option<Inspector<'_>>,
    ) -> (Record, Doomed) {
        let (settings, now) = (heap.config.settings(), Instant::now());
        // SAFETY: the world is stopped, and these are all its threads.
        unsafe { self.collector.absorb(&heap.spaces, stopped.members().map(|(_, local)| &mut local.logs)) }
        let threads = stopped.members().filter(|(_, local)| local.sizing.has_taken()).count();
        self.threads = threads.min(Machine::this().processors);
        let (kind, cause) = self.choose(heap, request);
        let mut record =
            Record::new(heap.collections.fetch_add(1, Relaxed), kind, cause, started, heap.usages());
        record.time_to_safepoint = now - started;
        record.slowest_thread = stopped.slowest.take();
        record.allocated = record.before.eden.used + heap.pretenured.swap(0, Relaxed);

        let threads =
            stopped.members().map(|(name, local)| Roots { thread: Some(name), stack: &local.roots });
        let roots: Vec<_> =
            [Roots { thread: None, stack: &heap.globals }].into_iter().chain(threads).collect();
        let doomed = heap.spare_queue.lock().take().unwrap_or_default();
        // SAFETY: as above; the logs have been absorbed, and the TLABs are taken away below.
        let mut pause = unsafe { Pause::new(&heap.spaces, &roots, doomed, now) };
        if settings.verify_before_gc {
            self.verify(&mut pause, "before a collection");
        }
        PageKeeper::make_room(heap, kind);
        match kind {
            Kind::Young => self.collect_young(heap, &mut pause, request, &mut record),
            Kind::Full => self.collect_full(heap, &mut pause, inspector, &mut record),
        }
        if settings.verify_after_gc {
            self.verify(&mut pause, "after a collection");
        }
        let doomed;
        (doomed, record.phases) = pause.finish();

        self.publish_plan(heap);
        self.pages.release(heap, self.policy.plan, &record);
        heap.reset_tlabs(stopped, record.before.eden);
        let plan = self.policy.plan;
        record.after = heap.usages();
        record.desired_survivor_size = plan.desired_survivor_size;
        record.tenuring_threshold = plan.tenuring_threshold;
        record.max_tenuring_threshold = self.policy.max_tenuring_threshold();
        // Explicit young collections keep Eden from filling, so nothing else would come for old space.
        let old_is_due = matches!(request, Request::Minor)
            && !settings.conc_mark_sweep
            && self.policy.old_is_due(heap.occupancy()).is_some();
        heap.world.set_due(old_is_due || heap.is_stressed() || heap.is_refusing.load(Relaxed));
        self.resumed = Instant::now();
        (record, doomed)
    }

    fn choose(&mut self, heap: &Shared, request: Request) -> (Kind, Cause) {
        let (settings, now) = (heap.config.settings(), heap.occupancy());
        let by_pressure = heap.pressure.fresh() > heap.off_heap_capacity();
        let cause = match request {
            Request::Full(cause) => return (Kind::Full, cause),
            Request::Inspect { .. } => return (Kind::Full, Cause::HeapInspection),
            Request::Minor => Cause::Explicit,
            Request::Idle { .. } => Cause::Idle,
            Request::Due { .. } if settings.full_gc_a_lot => return (Kind::Full, Cause::Stress),
            Request::Due { .. } if settings.scavenge_a_lot => Cause::Stress,
            Request::Due { .. } if by_pressure => Cause::OffHeapPressure,
            Request::Due { .. } => Cause::AllocationFailure,
        };
        let full_cause = if heap.is_refusing.load(Relaxed) {
            Some(Cause::AllocationFailure)
        } else if heap.full_is_due.load(Relaxed) {
            Some(if self.policy.is_overfilled(now) {
                promotion_failure(settings)
            } else {
                Cause::AllocationFailure
            })
        } else if matches!(request, Request::Due { .. }) && !settings.conc_mark_sweep {
            self.policy.old_is_due(now).or_else(|| self.policy.refuse_young(now))
        } else {
            self.policy.refuse_young(now)
        };
        full_cause.map_or((Kind::Young, cause), |cause| (Kind::Full, cause))
    }

    fn collect_young(&mut self, heap: &Shared, pause: &mut Pause<'_>, request: Request, record: &mut Record) {
        let settings = heap.config.settings();
        let (before, dirty) = (heap.occupancy(), self.collector.dirty_bytes());
        let wants_cycle = matches!(request, Request::Idle { .. })
            || (settings.conc_mark_sweep
                && (settings.scavenge_a_lot || self.policy.old_is_due(before).is_some()));
        if wants_cycle && !self.collector.is_in_cycle() {
            self.collector.begin_cycle();
            self.policy.cycle_started(before);
        }

        let threshold = self.policy.plan.tenuring_threshold;
        let result = self.collector.collect_young(pause, threshold);
        heap.pressure.after_young(&result);
        record.workers = result.workers;
        record.promoted = result.promoted.iter().sum();
        record.survivor_overflow = result.promoted.iter().take(threshold.into()).sum();
        record.ages = one_collection_older(&result.kept);
        let sample = self.sample(record);
        let YoungResult { promoted, kept, searched, cleared_links, .. } = result;
        let work = YoungWork { promoted, kept, dirty, searched, cleared_links };
        self.policy.after_young(before, heap.occupancy(), &work, &record.ages, sample);
        record.promotion_failed = self.policy.is_overfilled(heap.occupancy());
        heap.full_is_due.store(record.promotion_failed, Relaxed);
        self.advance_cycle(heap, pause, request, sample.pause, record);
    }

    /// Gives a cycle, if there is one, its slice after a young collection that took `copying`.
    fn advance_cycle(
        &mut self,
        heap: &Shared,
        pause: &mut Pause<'_>,
        request: Request,
        copying: Duration,
        record: &mut Record,
    ) {
        // What is left of the budget, but enough to make progress when the copying took it all.
        let budget = heap.config.settings().max_pause.unwrap_or(DEFAULT_SLICE);
        let mut deadline = record.started + copying.saturating_add(budget / 3).max(budget.mul_f64(0.7));
        if let Request::Idle { deadline: end_of_idle } = request {
            deadline = deadline.min(end_of_idle);
        }
        // SAFETY: this pause began with a young collection.
        if let Some((step, finished)) = unsafe { self.collector.advance_cycle(pause, deadline) } {
            pause.end_phase(step.name());
            record.cycle_step = Some(step);
            if let Some(finished) = finished {
                heap.pressure.after_marking(finished.owned);
                self.policy.cycle_finished(heap.occupancy(), finished.live, finished.owned);
            }
        }
    }

    fn collect_full(
        &mut self,
        heap: &Shared,
        pause: &mut Pause<'_>,
        inspector: Option<Inspector<'_>>,
        record: &mut Record,
    ) {
        let result = self.collector.collect_full(pause, self.policy.recently_promoted());
        self.policy.note_recent_survival(result.recent_survival);
        heap.pressure.after_full(result.owned);
        heap.full_is_due.store(false, Relaxed);
        (record.workers, record.promoted) = (result.workers, result.promoted);
        let refusal = self.policy.after_full(result.live, result.owned, record.cause, self.sample(record));
        heap.is_refusing.store(refusal.is_some(), Relaxed);
        *heap.refusal.lock() = refusal;
        // SAFETY: the collection has just ended.
        let live = unsafe { Compacted::new(pause, result.live) };
        let dumped = heap.is_refusing.load(Relaxed) && heap.observer.dump_out_of_memory(&live);
        if inspector.map(|inspector| inspector(&live)).is_some() || dumped {
            pause.end_phase("Inspect");
        }
    }

    fn sample(&self, record: &Record) -> Sample {
        let stopped = record.started + record.time_to_safepoint;
        Sample {
            allocated: record.before.eden.used,
            threads: self.threads,
            pause: stopped.elapsed(),
            running: stopped - self.resumed,
        }
    }

    fn verify(&mut self, pause: &mut Pause<'_>, when: &str) {
        self.collector.verify(&Snapshot::new(pause), when);
        pause.end_phase("Verify");
    }

    /// Hands the policy's plan to the mutators.
    pub fn publish_plan(&self, heap: &Shared) {
        let (settings, spaces, plan) = (heap.config.settings(), &heap.spaces, self.policy.plan);
        let others = plan.old_limit.max(spaces.old.filled().len()) + 2 * plan.survivor;
        let limit = (settings.max_size + settings.overflow_allowance).saturating_sub(others);
        spaces.eden.bump.resize(plan.eden.min(limit), limit);
        spaces.survivors.iter().for_each(|survivor| survivor.bump.resize(plan.survivor, plan.survivor));
        heap.old_capacity.store(plan.old_capacity, Relaxed);
        heap.old_limit.store(plan.old_limit, Relaxed);
        heap.old_off_heap_limit.store(plan.old_off_heap_limit, Relaxed);
        heap.is_marking.store(self.collector.is_marking(), Relaxed);
    }
}

pub(super) fn promotion_failure(settings: &Settings) -> Cause {
    if settings.conc_mark_sweep { Cause::ConcurrentModeFailure } else { Cause::PromotionFailure }
}

fn one_collection_older(kept: &Ages) -> Ages {
    let mut ages = Ages::default();
    kept.iter().enumerate().for_each(|(age, bytes)| ages[(age + 1).min(kept.len() - 1)] += bytes);
    ages
}
