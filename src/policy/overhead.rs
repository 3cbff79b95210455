//! The GC overhead limit: failing is better than thrashing.

use std::time::Duration;

const STRIKES: u32 = 5;

#[derive(Default)]
pub struct OverheadLimit {
    strikes: u32,
    collecting: Duration,
    running: Duration,
}

impl OverheadLimit {
    /// Any pause, and the time that the program ran before it.
    pub fn add_pause(&mut self, pause: Duration, running: Duration) {
        self.collecting += pause;
        self.running += running;
    }

    /// After a full collection: whether it is the fifth in a row to leave under 2% free with over 98%
    /// of the time spent collecting. One that the program asked for is no strike.
    pub fn is_exceeded(&mut self, live: usize, max_size: usize, was_needed: bool) -> bool {
        let (collecting, running) = (std::mem::take(&mut self.collecting), std::mem::take(&mut self.running));
        if live <= max_size / 50 * 49 {
            self.strikes = 0;
        } else if was_needed {
            self.strikes = if collecting > running * 49 { self.strikes + 1 } else { 0 };
        }
        self.strikes >= STRIKES
    }
}
