//! The young size that the policy would like, when the user leaves it open.

use std::time::Duration;

use super::sizing::SMALLEST_YOUNG;

/// One collection.
#[derive(Clone, Copy)]
pub struct Sample {
    pub allocated: usize,
    pub pause: Duration,
    /// How long the program ran since the pause before.
    pub running: Duration,
}

pub struct Nursery {
    pub wanted: usize,
    /// The size that stays in the cores' own caches.
    cached: usize,
}

impl Nursery {
    pub fn new(cache_size: usize) -> Self {
        let cached = cache_size.max(1 << 20);
        Self { wanted: cached, cached }
    }

    /// `most` is what memory allows, and `pause_goal` what a young collection may take.
    pub fn observe(&mut self, sample: Sample, young: usize, most: usize, pause_goal: Option<Duration>) {
        let share = sample.pause.as_secs_f64() / (sample.pause + sample.running).as_secs_f64();
        let mut wanted = if share > 0.05 {
            young * 2
        } else if share < 0.01 {
            young / 2
        } else {
            young
        };
        wanted = wanted.min(most).max(self.cached);
        if let Some(goal) = pause_goal {
            let bound = sample.allocated.max(young) as f64 * goal.as_secs_f64() / sample.pause.as_secs_f64();
            wanted = wanted.min(bound as usize);
        }
        self.wanted = wanted.max(SMALLEST_YOUNG);
    }
}
