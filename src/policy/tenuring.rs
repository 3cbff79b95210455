//! At what age objects are promoted.

use super::sizing::percent_of;
use crate::collect::Ages;

/// HotSpot's default maximum. One more would mean "never by age".
pub const DEFAULT_MAX_THRESHOLD: u8 = 15;

pub fn desired_survivor_size(survivor_capacity: usize, target_ratio: u8) -> usize {
    percent_of(survivor_capacity / 8, target_ratio) * 8
}

/// HotSpot's rule: the first age at which the survivors so far exceed the desired size.
pub fn dynamic_threshold(ages: &Ages, desired: usize, max_threshold: u8) -> u8 {
    let mut total = 0;
    let exceeds = |&age: &u8| {
        total += ages[usize::from(age)];
        total > desired
    };
    (1..16).find(exceeds).unwrap_or(16).min(max_threshold)
}

/// Notices when whatever survives once keeps surviving, so that ageing it only copies it again.
#[derive(Default)]
pub struct PromptPromotion {
    /// Collections left before ageing gets another try.
    remaining: u32,
    /// How long the next such stretch is.
    stretch: u32,
}

impl PromptPromotion {
    /// `survived` of the `held` bytes in the survivor space lived through a collection. Returns
    /// whether the next one should promote everything.
    pub fn observe(&mut self, held: usize, survived: usize, eden_capacity: usize) -> bool {
        if self.remaining > 0 {
            self.remaining -= 1;
        } else if held > eden_capacity / 64 {
            let is_futile = survived > held / 3 * 2;
            self.stretch = if is_futile { (self.stretch * 2).clamp(8, 64) } else { 0 };
            self.remaining = self.stretch;
        }
        self.remaining > 0
    }
}
