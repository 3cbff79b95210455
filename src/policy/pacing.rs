//! When a mark-sweep cycle starts.

/// A cautious guess at the bytes that one slice marks, until a cycle has been measured.
const FIRST_BYTES_PER_PAUSE: usize = 256 << 10;

pub struct Pacer {
    /// Old bytes dealt with per pause, over the whole of the last cycle.
    bytes_per_pause: usize,
    used_at_start: usize,
    pauses: usize,
}

impl Default for Pacer {
    fn default() -> Self {
        Self { bytes_per_pause: FIRST_BYTES_PER_PAUSE, used_at_start: 0, pauses: 0 }
    }
}

impl Pacer {
    pub fn start(&mut self, old_used: usize) {
        (self.used_at_start, self.pauses) = (old_used, 0);
    }

    pub fn add_pause(&mut self) {
        self.pauses += 1;
    }

    pub fn finish(&mut self) {
        self.bytes_per_pause = (self.used_at_start / self.pauses.max(1)).max(FIRST_BYTES_PER_PAUSE / 8);
    }

    /// What would be promoted during a cycle that started now.
    pub fn expected_promotion(&self, old_used: usize, promoted_per_pause: usize) -> usize {
        (old_used / self.bytes_per_pause + 3).saturating_mul(promoted_per_pause)
    }
}
