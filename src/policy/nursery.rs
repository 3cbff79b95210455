//! The young size that the policy would like, when the user leaves it open.
//!
//! Two sizes are worth having. One fits the cores' own caches, where allocating and copying are
//! cheapest. The other is as large as memory allows, and pays only if objects use the extra time to
//! die. The policy measures the copying that each causes, and now and then tries the other.

use std::time::Duration;

use super::sizing::SMALLEST_YOUNG;

/// Copying a byte costs this much more once it has left the cache.
const UNCACHED_COPY: f64 = 1.5;
/// And allocating one costs as much more as copying this share of it.
const UNCACHED_ALLOCATION: f64 = 0.05;
/// The longest stay between two trials, in rounds.
const LONGEST_STAY: u32 = 128;

/// One collection.
#[derive(Clone, Copy)]
pub struct Sample {
    pub allocated: usize,
    /// How many threads allocated at once.
    pub threads: usize,
    pub pause: Duration,
    /// How long the program ran since the pause before.
    pub running: Duration,
}

#[derive(Default)]
pub struct Nursery {
    cache_size: usize,
    threads: usize,
    is_large: bool,
    /// The round so far. One lasts for as much allocation as the large size holds.
    allocated: usize,
    work: usize,
    /// During a trial, the cost that it has to beat.
    incumbent: Option<f64>,
    /// Rounds until the next trial, and between the last two.
    wait: u32,
    stay: u32,
    /// The size that would just meet the pause goal.
    pause_bound: Option<usize>,
}

impl Nursery {
    pub fn new(cache_size: usize) -> Self {
        // The first rounds are mostly set-up, where everything survives at any size.
        Self { cache_size, threads: 1, wait: 4, ..Self::default() }
    }

    /// `large` is what memory allows.
    pub fn wanted(&self, large: usize) -> usize {
        let cached = self.cache_size.max(1 << 20) * self.threads;
        let size = if self.is_large { large } else { large.min(cached) };
        size.min(self.pause_bound.unwrap_or(usize::MAX)).max(SMALLEST_YOUNG)
    }

    /// `work` is the bytes that the collection copied or scanned, and will cause a full one to.
    pub fn observe(&mut self, sample: Sample, work: usize, large: usize) {
        self.threads = sample.threads.max(1);
        self.allocated += sample.allocated;
        self.work += work;
        if self.allocated < large / 2 {
            return;
        }
        let share = std::mem::take(&mut self.work) as f64 / std::mem::take(&mut self.allocated) as f64;
        let cost = if self.is_large { share * UNCACHED_COPY + UNCACHED_ALLOCATION } else { share };
        if let Some(incumbent) = self.incumbent.take() {
            let has_won = cost < incumbent;
            self.is_large ^= !has_won;
            self.stay = if has_won { 2 } else { (self.stay * 4).clamp(32, LONGEST_STAY) };
            self.wait = self.stay;
        } else if self.wait > 0 {
            self.wait -= 1;
        } else if cost > UNCACHED_ALLOCATION {
            self.incumbent = Some(cost);
            self.is_large ^= true;
        }
    }

    /// Keeps young collections within `goal`: shrinks at once, and grows back slowly.
    pub fn respect(&mut self, goal: Duration, sample: Sample, young: usize) {
        let bound = (sample.allocated.max(young) as f64 * goal.div_duration_f64(sample.pause)) as usize;
        let before = self.pause_bound.unwrap_or(young);
        self.pause_bound = Some(bound.min(before + before / 8).max(SMALLEST_YOUNG));
    }
}
