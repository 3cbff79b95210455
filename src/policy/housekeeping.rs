//! Collections that only the clock asks for.
//!
//! Counting bytes can never be complete: a `RefCell<String>` or a `File` holds what no visitor sees, and old
//! garbage makes nothing due once the program stops promoting. So collection may always have a small share
//! of the time: 1% for young collections, and 1% for marking the old generation.
//!
//! What a marking will cost is not known beforehand, and is nothing just when it matters most, after a large
//! structure has died. So it is *attempted*, with an allowance in proportion to the time since the last one.
//! An attempt that runs out is called off, and the next comes when that time has doubled.

use std::mem::replace;
use std::time::Duration;

use crate::space::REGION;

const YOUNG_SHARE: u32 = 100;
/// The allowances double, so together they come to twice the last.
const MARKING_SHARE: u32 = 2 * 100;

/// Nothing runs out faster than descriptors, of which a thread can open under 200 in this time.
const SHORTEST_YOUNG_WAIT: Duration = Duration::from_micros(250);
/// The first attempt comes after this long if old objects have destructors, and so may hold anything.
const FIRST_ATTEMPT: Duration = Duration::from_millis(10);
/// Otherwise only memory that is counted is at stake.
const FIRST_ATTEMPT_FOR_PLAIN_DATA: Duration = Duration::from_millis(100);
/// Clearing a region's marks, which no allowance covers, takes a hundredth of this.
const WAIT_PER_REGION: Duration = Duration::from_micros(60);
/// While markings find nothing dead, the first attempt comes later, by up to this factor.
const LONGEST_BACK_OFF: u32 = 8;

pub struct Housekeeping {
    /// The last few young collections. The quickest counts, since any one may have lost its core.
    young_pauses: [Duration; 4],
    since_marking: Duration,
    next_attempt: Duration,
    first_attempt: Duration,
    /// What is left of the allowance, during an attempt.
    allowance: Option<Duration>,
    back_off: u32,
    /// What the old generation held when it was last marked, or an attempt was due.
    old_used: usize,
}

impl Default for Housekeeping {
    fn default() -> Self {
        Self {
            young_pauses: Default::default(),
            since_marking: Duration::ZERO,
            next_attempt: Duration::ZERO,
            first_attempt: FIRST_ATTEMPT_FOR_PLAIN_DATA,
            allowance: None,
            back_off: 1,
            old_used: 0,
        }
    }
}

impl Housekeeping {
    pub fn pass(&mut self, time: Duration) {
        self.since_marking = self.since_marking.saturating_add(time);
    }

    pub fn after_young(&mut self, pause: Duration, old_footprint: usize, has_old_destructors: bool) {
        self.young_pauses.rotate_left(1);
        self.young_pauses[0] = pause;
        let least = if has_old_destructors { FIRST_ATTEMPT } else { FIRST_ATTEMPT_FOR_PLAIN_DATA };
        self.first_attempt = least.max(WAIT_PER_REGION * (old_footprint / REGION) as u32) * self.back_off;
    }

    /// How long a young object with a destructor may wait for a collection.
    pub fn young_wait(&self) -> Duration {
        let quickest = self.young_pauses.into_iter().min().unwrap_or_default();
        quickest.saturating_mul(YOUNG_SHARE).max(SHORTEST_YOUNG_WAIT)
    }

    /// How long until the next attempt.
    pub fn old_wait(&self) -> Duration {
        self.next_attempt.max(self.first_attempt).saturating_sub(self.since_marking)
    }

    /// Returns whether it is time for one. It is skipped if `is_needless`, given how much the old generation
    /// has grown since the last was due.
    pub fn begin_attempt(&mut self, old_used: usize, is_needless: impl Fn(usize) -> bool) -> bool {
        self.allowance = self.old_wait().is_zero().then(|| self.since_marking / MARKING_SHARE);
        if self.allowance.is_some()
            && is_needless(old_used.saturating_sub(replace(&mut self.old_used, old_used)))
        {
            self.give_up();
        }
        self.allowance.is_some()
    }

    pub fn allowance(&self) -> Option<Duration> {
        self.allowance
    }

    pub fn spend(&mut self, time: Duration) {
        self.allowance = self.allowance.map(|left| left.saturating_sub(time));
    }

    /// The marking has finished, or is needed after all, so it has no allowance to keep to.
    pub fn end_attempt(&mut self) {
        self.allowance = None;
    }

    pub fn give_up_if_spent(&mut self) -> bool {
        self.allowance.is_some_and(|left| left.is_zero()).then(|| self.give_up()).is_some()
    }

    fn give_up(&mut self) {
        (self.allowance, self.next_attempt) = (None, self.since_marking.saturating_mul(2));
    }

    pub fn after_marking(&mut self, old_used: usize, found_garbage: bool) {
        self.old_used = old_used;
        let back_off = if found_garbage { 1 } else { LONGEST_BACK_OFF.min(2 * self.back_off) };
        self.first_attempt = self.first_attempt / self.back_off * back_off;
        (self.since_marking, self.next_attempt, self.allowance, self.back_off) =
            (Duration::ZERO, Duration::ZERO, None, back_off);
    }
}
