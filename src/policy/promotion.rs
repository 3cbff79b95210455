//! The promotion guarantee: whether the old generation can take what a young collection will send.

/// HotSpot's running average, which weighs the first samples more.
#[derive(Clone, Copy, Default)]
pub struct Average {
    pub value: f32,
    samples: u32,
}

impl Average {
    /// `percent` is the weight of a sample once there are many. Returns the weight used.
    pub fn add(&mut self, sample: f32, percent: u32) -> f32 {
        self.samples = self.samples.saturating_add(1);
        let weight = percent.max(100 / self.samples) as f32 / 100.0;
        self.value = (1.0 - weight) * self.value + weight * sample;
        weight
    }
}

/// Bytes promoted per collection, plus three deviations.
#[derive(Default)]
pub struct PaddedAverage {
    average: Average,
    deviation: f32,
}

impl PaddedAverage {
    pub fn add(&mut self, promoted: usize) {
        let sample = promoted as f32;
        let weight = self.average.add(sample, 10);
        if promoted != 0 {
            self.deviation = (1.0 - weight) * self.deviation + weight * (sample - self.average.value).abs();
        }
    }

    pub fn padded(&self) -> usize {
        (self.average.value + 3.0 * self.deviation) as usize
    }
}

pub fn is_promotion_safe(available: usize, young_used: usize, padded: usize, handle_failure: bool) -> bool {
    available >= young_used || (handle_failure && available >= padded)
}
