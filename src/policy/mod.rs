//! When to collect, which generation, and how big the spaces are. Arithmetic only: no clock, no heap.

mod nursery;
mod overhead;
mod pacing;
mod promotion;
mod sizing;
mod tenuring;
#[cfg(test)]
mod tests;
mod tlab;

use std::time::Duration;

pub(crate) use nursery::{Sample, YoungWork};
pub(crate) use tenuring::Ages;
pub(crate) use tlab::TlabSizing;

use self::nursery::Nursery;
use self::overhead::OverheadLimit;
use self::pacing::Pacer;
use self::promotion::PaddedAverage;
use self::tenuring::PromptPromotion;
use crate::config::{Settings, split_young};
use crate::error::OutOfMemory;
use crate::observe::Cause;

/// Off-heap bytes of old objects may grow by at least this much between two markings.
const OFF_HEAP_HEADROOM: usize = 32 << 20;

/// Bytes in use.
#[derive(Clone, Copy, Default)]
pub(crate) struct Occupancy {
    pub eden: usize,
    pub survivor: usize,
    pub old: usize,
    /// The same with its holes.
    pub old_filled: usize,
    pub old_off_heap: usize,
}

/// What holds until the next collection.
#[derive(Clone, Copy, Default)]
pub(crate) struct Plan {
    pub eden: usize,
    pub survivor: usize,
    /// Old space is collected when it holds more.
    pub old_capacity: usize,
    /// What the maximum heap size leaves for it.
    pub old_limit: usize,
    pub old_off_heap_limit: usize,
    pub tenuring_threshold: u8,
    pub desired_survivor_size: usize,
}

pub(crate) struct Policy {
    settings: Settings,
    pub plan: Plan,
    /// Before the limit is applied.
    old_capacity: usize,
    /// After the last marking.
    live: usize,
    /// Of the bytes in Eden, by the last young collection.
    promoted_share: f64,
    nursery: Nursery,
    promoted: PaddedAverage,
    prompt: PromptPromotion,
    overhead: OverheadLimit,
    pacer: Pacer,
}

impl Policy {
    pub fn new(settings: &Settings, cache_size: usize) -> Self {
        let mut policy = Self {
            settings: settings.clone(),
            plan: Plan { old_off_heap_limit: OFF_HEAP_HEADROOM, ..Plan::default() },
            old_capacity: sizing::initial_old_capacity(settings),
            live: 0,
            promoted_share: 0.0,
            nursery: Nursery::new(cache_size),
            promoted: PaddedAverage::default(),
            prompt: PromptPromotion::default(),
            overhead: OverheadLimit::default(),
            pacer: Pacer::default(),
        };
        policy.plan.tenuring_threshold = policy.max_tenuring_threshold();
        policy.resize(0);
        policy
    }

    pub fn max_tenuring_threshold(&self) -> u8 {
        self.settings.max_tenuring_threshold.unwrap_or(tenuring::DEFAULT_MAX_THRESHOLD)
    }

    /// Why a young collection cannot be attempted, if it cannot.
    pub fn refuse_young(&mut self, now: Occupancy) -> Option<Cause> {
        let young = now.eden + now.survivor;
        let available = self.plan.old_limit.saturating_sub(now.old);
        let handle_failure = self.settings.handle_promotion_failure;
        let is_safe = promotion::is_promotion_safe(available, young, self.promoted.padded(), handle_failure);
        // A copy needs room for the originals and the copies at once; sliding does not.
        let fits = now.old_filled + 2 * young <= self.settings.max_size + self.settings.overflow_allowance;
        if is_safe && fits && !self.is_overfilled(now) {
            return None;
        }
        self.promoted.add(0);
        Some(if self.settings.conc_mark_sweep {
            Cause::ConcurrentModeFailure
        } else {
            Cause::PromotionGuarantee
        })
    }

    pub fn is_overfilled(&self, now: Occupancy) -> bool {
        now.old_filled > self.plan.old_limit
    }

    /// Why the old generation should be collected, if it should.
    pub fn old_is_due(&self, now: Occupancy) -> Option<Cause> {
        let Plan { old_capacity, old_limit, .. } = self.plan;
        let is_full = match (self.settings.conc_mark_sweep, self.settings.cms_initiating_occupancy) {
            // A young collection that would overfill it is wasted work.
            (false, _) => now.old + self.promoted_out_of(now.eden.min(self.plan.eden)) > old_capacity,
            (true, Some(percent)) => now.old * 100 > old_capacity * usize::from(percent),
            (true, None) => {
                let expected = self.pacer.expected_promotion(now.old, self.promoted.average());
                now.old > old_capacity || now.old.saturating_add(expected.saturating_mul(2)) > old_limit
            }
        };
        let is_pressed = now.old_off_heap > self.plan.old_off_heap_limit;
        is_full.then_some(Cause::AllocationFailure).or(is_pressed.then_some(Cause::OffHeapPressure))
    }

    /// Whether idle time is well spent on a cycle.
    pub fn is_cycle_worthwhile(&self, now: Occupancy) -> bool {
        now.old > self.live + self.live / 8 || self.old_is_due(now).is_some()
    }

    /// `ages` is the survivor space after the collection.
    pub fn after_young(
        &mut self,
        before: Occupancy,
        after: Occupancy,
        work: &YoungWork,
        ages: &Ages,
        sample: Sample,
    ) {
        let promoted: usize = work.promoted.iter().sum();
        self.promoted.add(promoted);
        self.overhead.add_pause(sample.pause, sample.running);
        self.pacer.add_pause();
        self.nursery.note_unavoidable(work);
        if before.eden > self.plan.eden / 2 {
            self.promoted_share = (promoted as f64 / before.eden as f64).min(1.0);
            self.nursery.observe(sample, work, self.affordable_young());
            if let Some(goal) = self.young_pause_goal() {
                self.nursery.respect(goal, sample, self.plan.eden + 2 * self.plan.survivor);
            }
        }

        let survived_again = work.promoted[1..].iter().chain(&work.kept[1..]).sum();
        let is_prompt = self.settings.max_tenuring_threshold.is_none()
            && self.prompt.observe(before.survivor, survived_again, self.plan.eden);
        if !self.is_overfilled(after) {
            self.resize(after.old_filled);
        }
        let by_age =
            tenuring::dynamic_threshold(ages, self.plan.desired_survivor_size, self.max_tenuring_threshold());
        self.plan.tenuring_threshold = if is_prompt { 0 } else { by_age };
    }

    /// With the old generation's headroom, this keeps the heap under 2.5 times what is alive.
    fn affordable_young(&self) -> usize {
        (self.live / 8 + (14 << 20)).max(sizing::initial_young_share(&self.settings))
    }

    /// About what was promoted while a large Eden would have filled.
    pub fn recently_promoted(&self) -> usize {
        self.promoted_out_of(self.affordable_young())
    }

    fn promoted_out_of(&self, allocated: usize) -> usize {
        (self.promoted_share * allocated as f64) as usize
    }

    /// A full collection found this share of [`Self::recently_promoted`] alive.
    pub fn note_recent_survival(&mut self, share: f64) {
        self.nursery.consider_growing(share);
    }

    /// In a cycle, the slice needs the larger part of each pause.
    fn young_pause_goal(&self) -> Option<Duration> {
        self.settings.max_pause.map(|goal| if self.settings.conc_mark_sweep { goal / 3 } else { goal })
    }

    /// Returns the error that allocations get until the next full collection, if any.
    pub fn after_full(
        &mut self,
        live: usize,
        owned: usize,
        cause: Cause,
        sample: Sample,
    ) -> Option<OutOfMemory> {
        self.after_marking(live, live, live, owned);
        self.overhead.add_pause(sample.pause, sample.running);
        let max_size = self.settings.max_size;
        let was_needed = !matches!(cause, Cause::Explicit | Cause::HeapInspection | Cause::Stress);
        let is_thrashing =
            self.overhead.is_exceeded(live, max_size, was_needed) && self.settings.gc_overhead_limit;
        if live > max_size {
            return Some(OutOfMemory::heap_space(live, max_size));
        }
        is_thrashing.then(|| OutOfMemory::overhead(live, max_size))
    }

    pub fn cycle_started(&mut self, now: Occupancy) {
        self.pacer.start(now.old);
    }

    pub fn cycle_finished(&mut self, now: Occupancy, live: usize, owned: usize) {
        self.pacer.finish();
        self.after_marking(live.min(now.old), now.old, now.old_filled, owned);
    }

    /// `used` is more than `live` by gaps too small to use, and by what was promoted since.
    fn after_marking(&mut self, live: usize, used: usize, filled: usize, owned: usize) {
        (self.live, self.promoted_share) = (used, 0.0);
        self.old_capacity =
            sizing::old_capacity(&self.settings, self.old_capacity.saturating_sub(used - live), live)
                + (used - live);
        // Marking costs by live objects, so at least as many off-heap bytes must pay for the next.
        self.plan.old_off_heap_limit = owned.saturating_add(owned.max(live).max(OFF_HEAP_HEADROOM));
        self.resize(filled);
    }

    fn resize(&mut self, old_filled: usize) {
        let (settings, wanted) = (&self.settings, self.nursery.wanted(self.affordable_young()));
        let young = sizing::young_size(settings, wanted, self.old_capacity, old_filled);
        let plan = &mut self.plan;
        (plan.eden, plan.survivor) = split_young(young, settings.survivor_ratio);
        plan.old_limit = settings.max_size - young;
        // What a small young generation leaves of the initial size is old space's.
        let rest_of_initial = settings.initial_size.map_or(0, |total| total.saturating_sub(young));
        plan.old_capacity = self.old_capacity.max(rest_of_initial).min(plan.old_limit);
        plan.desired_survivor_size =
            tenuring::desired_survivor_size(plan.survivor, settings.target_survivor_ratio);
    }
}
