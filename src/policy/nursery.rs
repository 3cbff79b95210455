//! The young size that the policy would like, when the user leaves it open.
//!
//! Two sizes are worth having. One fits the cores' own caches, where allocating and copying are
//! cheapest. The other is as large as memory allows, and pays only if objects use the extra time to
//! die. A full collection shows whether they would: old space is in order of promotion, so its top holds
//! what a large Eden would still have. The way back is to try the small size now and then.

use std::time::Duration;

use super::sizing::SMALLEST_YOUNG;
use super::tenuring::Ages;

/// Copying a byte costs this much more once it has left the cache.
const UNCACHED_COPY: f64 = 1.3;
/// And allocating one costs as much more as copying this share of it.
const UNCACHED_ALLOCATION: f64 = 0.05;
/// Rounds at the large size before the first trial of the small one, and at most between two.
const FIRST_STAY: u32 = 4;
const LONGEST_STAY: u32 = 64;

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

/// What a young collection had to do, in bytes.
pub struct YoungWork {
    /// By age before the collection.
    pub promoted: Ages,
    pub kept: Ages,
    /// On dirty cards.
    pub dirty: usize,
    /// Of roots and off-heap containers.
    pub searched: usize,
    /// Of weak links that it copied and then cleared.
    pub cleared_links: usize,
}

#[derive(Default)]
pub struct Nursery {
    cache_size: usize,
    threads: usize,
    is_large: bool,
    /// The round so far. One lasts for as much allocation as the large size holds.
    allocated: usize,
    work: usize,
    /// Work for each byte allocated, in the last round.
    share: f64,
    /// During a trial of the small size, the cost that it has to beat.
    incumbent: Option<f64>,
    /// Rounds until the next trial, and between the last two.
    wait: u32,
    stay: u32,
    /// What recent collections looked through whatever Eden held.
    searched: usize,
    /// The share of the last collection's copying that was weak links to the dead. A table lets go of
    /// those only after a collection, so no size of Eden would spare them.
    cleared_links: f64,
    /// The size that would just meet the pause goal.
    pause_bound: Option<usize>,
}

impl Nursery {
    pub fn new(cache_size: usize) -> Self {
        Self { cache_size, threads: 1, ..Self::default() }
    }

    /// `large` is what memory allows.
    pub fn wanted(&self, large: usize) -> usize {
        let cached = self.cache_size.max(1 << 20) * self.threads;
        let size = if self.is_large { large } else { large.min(cached) };
        // Allocation must pay for each search, or a growing `Vec` of pointers would take quadratic time.
        size.max(2 * self.searched).min(self.pause_bound.unwrap_or(usize::MAX)).max(SMALLEST_YOUNG)
    }

    pub fn observe(&mut self, sample: Sample, work: &YoungWork, large: usize) {
        self.threads = sample.threads.max(1);
        self.allocated += sample.allocated;
        // What is promoted is marked and slid later, which costs about as much again.
        self.work += 2 * work.promoted.iter().sum::<usize>() + work.kept.iter().sum::<usize>() + work.dirty;
        if self.allocated < large / 2 {
            return;
        }
        self.share = std::mem::take(&mut self.work) as f64 / std::mem::take(&mut self.allocated) as f64;
        if let Some(incumbent) = self.incumbent.take() {
            self.is_large = incumbent < self.share;
            self.stay = (self.stay * 4).min(LONGEST_STAY);
            self.wait = self.stay;
        } else if self.is_large && self.wait > 0 {
            self.wait -= 1;
        } else if self.is_large {
            (self.incumbent, self.is_large) = (Some(uncached_cost(self.share)), false);
        }
    }

    /// Takes in the parts of `work` that no size of Eden would have spared.
    pub fn note_unavoidable(&mut self, work: &YoungWork) {
        self.searched = work.searched.max(self.searched / 2);
        self.cleared_links = work.cleared_links as f64 / (work.promoted[0] + work.kept[0]).max(1) as f64;
    }

    /// A full collection found this share alive, of what was promoted while a large Eden would have filled.
    pub fn consider_growing(&mut self, recent_survival: f64) {
        if !self.is_large
            && self.incumbent.is_none()
            && uncached_cost(self.share * (recent_survival + self.cleared_links)) < self.share
        {
            (self.is_large, self.allocated, self.work) = (true, 0, 0);
            (self.wait, self.stay) = (FIRST_STAY, FIRST_STAY);
        }
    }

    /// Keeps young collections within `goal`: shrinks fast, and grows back slowly. One slow pause may be
    /// only a page fault.
    pub fn respect(&mut self, goal: Duration, sample: Sample, young: usize) {
        let bound = (sample.allocated.max(young) as f64 * goal.div_duration_f64(sample.pause)) as usize;
        let before = self.pause_bound.unwrap_or(young);
        self.pause_bound = Some(bound.clamp(before / 2, before + before / 8).max(SMALLEST_YOUNG));
    }
}

fn uncached_cost(share: f64) -> f64 {
    share * UNCACHED_COPY + UNCACHED_ALLOCATION
}
