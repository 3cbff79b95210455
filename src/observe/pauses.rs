//! The distribution of pause times, in a few kilobytes however many there are.

use std::fmt;
use std::time::Duration;

/// Each doubling of the pause is split into `1 << PRECISION` buckets.
const PRECISION: u32 = 5;
/// Pauses are counted in units of this many nanoseconds.
const UNIT: u64 = 64;

/// How long the world has been stopped, from each request to stop until the restart.
///
/// It is part of [`HeapStats`](crate::HeapStats).
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Pauses {
    /// Grows to the bucket of the longest pause.
    buckets: Vec<u64>,
    count: u64,
    total: Duration,
    max: Duration,
}

impl Pauses {
    /// The number of pauses.
    #[must_use]
    pub fn count(&self) -> u64 {
        self.count
    }

    /// Their sum.
    #[must_use]
    pub fn total(&self) -> Duration {
        self.total
    }

    /// The longest one.
    #[must_use]
    pub fn max(&self) -> Duration {
        self.max
    }

    /// The time that `percent` of the pauses did not exceed, or zero if there has been none.
    ///
    /// The result is never too low, and at most about 3% (or 64 ns) too high.
    ///
    /// ```
    /// # use tenure::Heap;
    /// # Heap::default().enter(|m| {
    /// m.collect_full();
    /// let pauses = m.stats().pauses;
    /// assert!(pauses.percentile(50.0) <= pauses.percentile(99.0));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If `percent` is not between 0 and 100.
    #[must_use]
    pub fn percentile(&self, percent: f64) -> Duration {
        assert!((0.0..=100.0).contains(&percent), "a percentile is between 0 and 100, not {percent}");
        let rank = ((self.count as f64 * percent / 100.0).ceil() as u64).max(1);
        let mut seen = 0;
        let bucket = self.buckets.iter().position(|count| {
            seen += count;
            seen >= rank
        });
        bucket.map_or(self.max, |bucket| end_of(bucket).min(self.max))
    }

    pub(super) fn add(&mut self, pause: Duration) {
        let bucket = bucket_of(pause);
        if bucket >= self.buckets.len() {
            self.buckets.resize(bucket + 1, 0);
        }
        self.buckets[bucket] += 1;
        self.count += 1;
        self.total += pause;
        self.max = self.max.max(pause);
    }
}

impl fmt::Debug for Pauses {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Pauses")
            .field("count", &self.count)
            .field("total", &self.total)
            .field("p50", &self.percentile(50.0))
            .field("p99", &self.percentile(99.0))
            .field("max", &self.max)
            .finish()
    }
}

/// A small floating-point number: the exponent, then the leading bits.
fn bucket_of(pause: Duration) -> usize {
    let units = pause.as_nanos() as u64 / UNIT;
    let exponent = (units | 1).ilog2().saturating_sub(PRECISION);
    ((exponent as usize) << PRECISION) + (units >> exponent) as usize
}

fn end_of(bucket: usize) -> Duration {
    let exponent = (bucket >> PRECISION).saturating_sub(1);
    let leading = (bucket - (exponent << PRECISION)) as u64;
    Duration::from_nanos(((leading + 1) << exponent).saturating_mul(UNIT))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_never_low_and_at_most_a_bucket_high() {
        let times: Vec<_> = (1..=1000u64).map(|n| Duration::from_nanos(n.pow(3) * 7)).collect();
        let mut pauses = Pauses::default();
        times.iter().for_each(|&time| pauses.add(time));
        for percent in 1..=100 {
            let (exact, reported) = (times[percent * 10 - 1], pauses.percentile(percent as f64));
            assert!(exact <= reported, "p{percent}: {reported:?} is below {exact:?}");
            assert!(reported <= exact + exact / 32 + Duration::from_nanos(UNIT), "p{percent}: {reported:?}");
        }
        assert_eq!(pauses.percentile(100.0), times[999]);
        assert!(pauses.buckets.len() < 1000);
    }

    #[test]
    fn no_pauses_have_a_percentile_of_zero() {
        assert_eq!(Pauses::default().percentile(99.0), Duration::ZERO);
    }
}
