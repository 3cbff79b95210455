//! Choosing which of a thread's allocations to look at.
//!
//! Points fall at random on the bytes that the thread allocates, and an object that covers one is sampled. The
//! gaps are exponential, so an object's chance depends only on its size, whatever rhythm the program has.

use std::panic::Location;

use crate::os::Address;

/// A chosen allocation, whose object may not be written yet.
pub(crate) struct Choice {
    pub place: Address,
    pub caller: &'static Location<'static>,
    /// The bytes that it stands for.
    pub weight: u64,
}

pub(crate) struct Sampler {
    /// Before the next point. With profiling off it is never reached, so nothing has to ask whether that is on.
    heap_bytes_left: usize,
    /// The same for what new objects own outside the heap. Counted together, a small object that owns much would
    /// have to be sampled before it is known how much.
    owned_bytes_left: usize,
    interval: Option<usize>,
    random: u64,
    pub chosen: Vec<Choice>,
}

impl Sampler {
    pub fn new(interval: Option<usize>, seed: u64) -> Sampler {
        let mut sampler =
            Sampler { heap_bytes_left: 0, owned_bytes_left: 0, interval, random: seed, chosen: Vec::new() };
        (sampler.heap_bytes_left, sampler.owned_bytes_left) = (sampler.gap(), sampler.gap());
        sampler
    }

    /// How much may be allocated without being [offered](Self::offer).
    #[inline]
    pub fn allowance(&self) -> usize {
        self.heap_bytes_left
    }

    /// Counts what was.
    #[inline]
    pub fn pass(&mut self, bytes: usize) {
        // In a nested `enter`, two mutators may each have been shown the whole allowance.
        self.heap_bytes_left = self.heap_bytes_left.saturating_sub(bytes);
    }

    /// Counts an allocation in the heap, and returns whether it was chosen.
    #[inline]
    pub fn offer(&mut self, place: Address, size: usize, caller: &'static Location<'static>) -> bool {
        let left = self.heap_bytes_left.checked_sub(size);
        self.heap_bytes_left = left.unwrap_or_else(|| self.choose(place, size, caller));
        left.is_none()
    }

    /// Counts what a new object owns outside the heap.
    #[inline]
    pub fn offer_owned(&mut self, place: Address, owned: usize, caller: &'static Location<'static>) {
        let left = self.owned_bytes_left.checked_sub(owned);
        self.owned_bytes_left = left.unwrap_or_else(|| self.choose(place, owned, caller));
    }

    /// Returns the gap to the next point.
    #[cold]
    fn choose(&mut self, place: Address, bytes: usize, caller: &'static Location<'static>) -> usize {
        if let Some(interval) = self.interval {
            // Dividing by the chance of being chosen makes the sums right on average, for small and large alike.
            let chance = -(-(bytes as f64) / interval as f64).exp_m1();
            let weight = if interval == 1 { bytes as u64 } else { (bytes as f64 / chance).round() as u64 };
            self.chosen.push(Choice { place, caller, weight });
        }
        self.gap()
    }

    fn gap(&mut self) -> usize {
        match self.interval {
            None => usize::MAX,
            Some(1) => 0,
            Some(interval) => (-self.uniform().ln() * interval as f64) as usize,
        }
    }

    /// Above zero, and at most one. This is SplitMix64, whose streams are unrelated even for seeds in a row.
    fn uniform(&mut self) -> f64 {
        self.random = self.random.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let bits = (self.random ^ self.random >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ bits >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        (((bits ^ bits >> 31) >> 11) + 1) as f64 / (1_u64 << 53) as f64
    }
}
