//! The time. Where there is no clock to read, it is estimated from the work that heaps have done, so that the
//! same policy paces collections everywhere.

#[cfg(not(all(target_family = "wasm", target_os = "unknown")))]
pub use std::time::Instant;

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
pub use self::estimated::Instant;

/// A heap has allocated, scanned or copied `_bytes`.
#[inline(always)]
pub fn note_work(_bytes: usize) {
    #[cfg(all(target_family = "wasm", target_os = "unknown"))]
    estimated::advance(_bytes);
}

#[cfg(all(target_family = "wasm", target_os = "unknown"))]
mod estimated {
    use std::ops::{Add, AddAssign, Sub};
    use std::sync::atomic::AtomicU64;
    use std::sync::atomic::Ordering::Relaxed;
    use std::time::Duration;

    /// A byte of work counts as one. That is about the speed of marking a heap that is not in the cache, and the
    /// rest is faster, so pauses tend to be shorter than they are taken for.
    static NANOSECONDS: AtomicU64 = AtomicU64::new(0);
    /// What passes between any two readings, so that a loop reaches its deadline whatever it does.
    const READING: usize = 100;

    #[inline(always)]
    pub fn advance(bytes: usize) -> u64 {
        NANOSECONDS.fetch_add(bytes as u64, Relaxed)
    }

    /// As much of the standard one as the library uses.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
    pub struct Instant(Duration);

    impl Instant {
        pub fn now() -> Self {
            Self(Duration::from_nanos(advance(READING)))
        }

        pub fn elapsed(self) -> Duration {
            Self::now() - self
        }

        pub fn saturating_duration_since(self, earlier: Self) -> Duration {
            self.0.saturating_sub(earlier.0)
        }
    }

    impl Add<Duration> for Instant {
        type Output = Self;

        fn add(self, time: Duration) -> Self {
            Self(self.0 + time)
        }
    }

    impl AddAssign<Duration> for Instant {
        fn add_assign(&mut self, time: Duration) {
            self.0 += time;
        }
    }

    impl Sub for Instant {
        type Output = Duration;

        fn sub(self, earlier: Self) -> Duration {
            self.saturating_duration_since(earlier)
        }
    }
}
