//! How much of a cycle each pause does.

use std::time::Duration;

use super::pacing::Pacer;
use super::{Occupancy, Policy, Sample, Shortage};
use crate::collect::{Census, CyclePhase, SWEEP_WORK, Sparseness, YoungResult};
use crate::config::{DEFAULT_PAUSE_GOAL, OldCollector};
use crate::os::{HUGE_PAGE, capped};
use crate::space::REGION;

/// The least that the old generation may grow during a cycle: what a few young collections promote.
const SHORTEST_RUNWAY: usize = 4 << 20;
/// Regions come whole, so a shorter runway of them would put most of a cycle's work into one slice.
const FEWEST_REGIONS: usize = 8;
/// HotSpot's default for `G1HeapWastePercent`.
const DEFAULT_HEAP_WASTE: u8 = 5;
/// A pause aims at this share of the goal, which leaves the rest for its last step and for bad luck.
const AIM: f64 = 0.5;

/// What a slice is given, once its pause's young collection is over.
pub(crate) struct SliceOrders {
    pub time: Duration,
    pub quota: usize,
    pub sparseness: Option<Sparseness>,
}

/// How fast mixed pauses copy. They miss the cache far more than young ones.
pub(super) struct CopyingSpeed {
    bytes_per_nanosecond: f64,
    /// The bytes of work, and the fixed cost, that the last collection had without old regions.
    young_work: usize,
    fixed_cost: Duration,
}

impl Default for CopyingSpeed {
    /// About one cache miss for each small object, until it has been measured.
    fn default() -> Self {
        Self { bytes_per_nanosecond: 0.5, young_work: 0, fixed_cost: Duration::ZERO }
    }
}

impl CopyingSpeed {
    pub fn observe(&mut self, work: &YoungResult, sample: Sample) {
        let survived: usize = work.promoted.iter().chain(&work.kept).sum();
        self.fixed_cost = sample.fixed_cost;
        if work.evacuated_regions == 0 {
            self.young_work = survived + work.dirty;
            return;
        }
        let time = sample.pause.saturating_sub(sample.fixed_cost).as_nanos().max(1) as f64;
        let speed = (survived + work.dirty + work.evacuated) as f64 / time;
        self.bytes_per_nanosecond += (speed - self.bytes_per_nanosecond) / 4.0;
    }
}

impl Policy {
    pub(super) fn pause_goal(&self) -> Duration {
        self.settings.max_pause.unwrap_or(DEFAULT_PAUSE_GOAL)
    }

    /// The bytes that the collecting thread may give back to the system after a young collection. That goes at
    /// well over 50 bytes a nanosecond, and so takes under a third of the goal.
    pub fn trim_step(&self) -> usize {
        capped(self.pause_goal().as_nanos() as u64 * 16).max(HUGE_PAGE)
    }

    /// How far the old generation may grow during a cycle, if the maximum heap size allows.
    pub(super) fn usual_runway(&self) -> usize {
        SHORTEST_RUNWAY.max(self.live / 2)
    }

    pub(super) fn start_pacing(&mut self, now: Occupancy) {
        // All of it may be alive, but usually as much is as last time.
        let work =
            now.old.used.min(self.live).max(now.old.used / 2) + now.old.footprint / REGION * SWEEP_WORK;
        (self.pacer, self.used_before_cycle) = (self.pacer_for(work, now, now.old.free), now.old.used);
        self.footprint_after_slice = now.old.footprint;
    }

    /// The old generation can take `holes` more without growing.
    fn pacer_for(&self, work: usize, now: Occupancy, holes: usize) -> Pacer {
        // Half of the room is for the debt that is tolerated, and for more being alive than last time.
        let room = self.plan.old_limit.saturating_sub(now.old.footprint) + holes / 2;
        let runway = self.usual_runway().min(room / 2);
        let in_new_regions =
            (self.plan.old_limit.saturating_sub(now.old.footprint) / 2).max(FEWEST_REGIONS * REGION);
        Pacer::new(work, [runway, self.plan.old_off_heap_limit / 4, in_new_regions], room / 2 - runway)
    }

    /// The old generation has grown by `growth`, in the heap and off it, and the pause has taken `elapsed`.
    pub fn slice(&mut self, now: Occupancy, growth: (usize, usize), elapsed: Duration) -> SliceOrders {
        if now.cycle != CyclePhase::Marking {
            self.housekeeping.end_attempt();
        }
        let allowance = self.housekeeping.allowance();
        if allowance.is_none() {
            let unseen = if let Some(Shortage::Memory(bytes)) = self.shortage { bytes } else { 0 };
            let new_regions = now.old.footprint.saturating_sub(self.footprint_after_slice);
            self.pacer.grew([growth.0, growth.1.saturating_add(unseen), new_regions]);
        }
        // What is left of the goal, but enough to make progress when the young collection took it all.
        let time = self.pause_goal().mul_f64(AIM).saturating_sub(elapsed).max(self.pause_goal() / 4);
        // Short pauses that leave the program no time between them add up to a long one.
        let time =
            self.ran_before_pause.filter(|_| !self.pacer.is_behind()).map_or(time, |ran| time.min(ran / 2));
        SliceOrders {
            time: allowance.map_or(time, |allowance| allowance.min(time)),
            // Opening a file is about to fail, which is worse than one long pause.
            quota: if self.shortage == Some(Shortage::Descriptors) { usize::MAX } else { self.pacer.quota() },
            sparseness: self.sparseness(),
        }
    }

    /// `census` is there if the slice finished the sweep.
    pub fn after_slice(&mut self, now: Occupancy, work: usize, time: Duration, census: Option<Census>) {
        self.housekeeping.spend(time);
        self.footprint_after_slice = now.old.footprint;
        self.pacer.did(work, self.plan.eden + 2 * self.plan.survivor);
        if let Some(census) = census {
            // Up to a sixteenth is gaps, and objects that a young collection marked as it promoted them.
            let found_garbage = census.live < self.used_before_cycle - self.used_before_cycle / 16;
            self.unusable = self.unusable.min(now.old.footprint - now.old.used);
            // A cycle counts only the old generation.
            self.after_marking(Census { live: census.live + now.survivor, ..census }, now, found_garbage);
            if let Some(sparseness) = self.sparseness().filter(|_| now.cycle == CyclePhase::Rebuilding) {
                // The holes of the regions that are to be evacuated are closed meanwhile.
                let holes = now.old.free.min(sparseness.tolerated(census.live));
                self.pacer = self.pacer_for(now.old.used, now, holes);
            }
        } else if matches!(now.cycle, CyclePhase::Idle | CyclePhase::Evacuating | CyclePhase::Cancelling) {
            self.pacer = Pacer::default();
        }
    }

    fn sparseness(&self) -> Option<Sparseness> {
        let capacity = self.plan.old_capacity + self.plan.eden + 2 * self.plan.survivor;
        match self.settings.old_collector {
            OldCollector::MarkSweep => None,
            OldCollector::G1 => Some(Sparseness {
                live_below: REGION * usize::from(self.settings.g1_live_threshold) / 100,
                waste: capacity / 100
                    * usize::from(self.settings.g1_heap_waste.unwrap_or(DEFAULT_HEAP_WASTE)),
                refills_within: if self.is_filling && self.settings.g1_heap_waste.is_none() {
                    self.plan.old_limit
                } else {
                    0
                },
            }),
            // The next full collection compacts. A cycle only gives back what is beyond the usual headroom,
            // as after a spike, when there may be no next one.
            OldCollector::Compacting => Some(Sparseness {
                live_below: REGION / 2,
                waste: 2 * SHORTEST_RUNWAY,
                refills_within: self.plan.old_limit,
            }),
        }
    }

    /// The bytes of old regions that fit in a pause beside its young collection.
    pub(super) fn evacuation_budget(&self) -> usize {
        let time = self
            .pause_goal()
            .mul_f64(AIM)
            .saturating_sub(self.copying.fixed_cost)
            .max(self.copying.fixed_cost);
        let bytes = (time.as_nanos() as f64 * self.copying.bytes_per_nanosecond) as usize;
        if self.settings.scavenge_a_lot { 0 } else { bytes.saturating_sub(self.copying.young_work) }
    }
}
