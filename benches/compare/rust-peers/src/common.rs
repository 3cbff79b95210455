//! Everything in the specification that does not touch a managed heap.

use std::ops::Range;
use std::time::{Duration, Instant};

pub const GOLDEN: u64 = 0x9E37_79B9_7F4A_7C15;
pub const BATCH: usize = 256;

#[derive(Clone, Copy)]
pub enum Workload {
    Trees { depth: usize },
    GcBench { depth: usize },
    Splay { n: usize, steps: usize },
    Lru { n: usize, steps: usize },
    Graph { n: usize, steps: usize },
    Pmap { n: usize, steps: usize },
    Threads { n: usize, steps: usize },
}

impl Workload {
    pub fn new(name: &str, size: &str) -> Option<Self> {
        if size == "steady" {
            let mut workload = Self::new(name, "small")?;
            let (Self::Splay { steps, .. }
            | Self::Lru { steps, .. }
            | Self::Graph { steps, .. }
            | Self::Pmap { steps, .. }) = &mut workload
            else {
                return None;
            };
            *steps *= 100;
            return Some(workload);
        }
        let i = ["small", "default", "large"].iter().position(|s| *s == size)?;
        Some(match name {
            "trees" => Self::Trees { depth: [14, 20, 23][i] },
            "gcbench" => Self::GcBench { depth: [13, 19, 22][i] },
            "splay" => {
                Self::Splay { n: [4_000, 100_000, 1_000_000][i], steps: [16_000, 300_000, 3_000_000][i] }
            }
            "lru" => {
                Self::Lru { n: [10_000, 400_000, 4_000_000][i], steps: [150_000, 4_000_000, 40_000_000][i] }
            }
            "graph" => {
                Self::Graph { n: [10_000, 400_000, 4_000_000][i], steps: [50_000, 1_500_000, 15_000_000][i] }
            }
            "pmap" => {
                Self::Pmap { n: [10_000, 1_000_000, 10_000_000][i], steps: [20_000, 600_000, 6_000_000][i] }
            }
            "threads" => Self::Threads { n: [256, 8_192, 81_920][i], steps: [8_000, 600_000, 6_000_000][i] },
            _ => return None,
        })
    }
}

pub struct Rng(pub u64);

impl Rng {
    pub fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(GOLDEN);
        let z = self.0;
        let z = (z ^ (z >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let z = (z ^ (z >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        z ^ (z >> 31)
    }

    pub fn below(&mut self, n: usize) -> usize {
        (((self.next() >> 32) * n as u64) >> 32) as usize
    }
}

/// Cuts a loop into batches and remembers the slowest.
#[derive(Default)]
pub struct Meter {
    pub longest: Duration,
}

impl Meter {
    pub fn run(&mut self, steps: usize, per_batch: usize, mut batch: impl FnMut(Range<usize>)) {
        let mut last = Instant::now();
        for from in (0..steps).step_by(per_batch) {
            batch(from..steps.min(from + per_batch));
            let now = Instant::now();
            self.longest = self.longest.max(now - last);
            last = now;
        }
    }
}

pub fn fold(h: u64, x: u64) -> u64 {
    (h.rotate_left(5) ^ x).wrapping_mul(GOLDEN)
}

pub fn bytes(length: usize, x: u64) -> Box<[u8]> {
    let mut out = Vec::with_capacity(length);
    out.extend(std::iter::repeat_n(x as u8, length));
    out.into_boxed_slice()
}

pub fn digest(b: &[u8]) -> u64 {
    b.len() as u64 + u64::from(b[0]) + u64::from(b[b.len() - 1])
}

pub fn tree_batch(depth: usize) -> usize {
    (8192 >> depth).max(1)
}

pub fn gcbench_steps(max_depth: usize, depth: usize) -> usize {
    3 * ((8 << max_depth) - 1) / ((2 << depth) - 1)
}

pub fn gcbench_array(max_depth: usize) -> Vec<f64> {
    let mut array = vec![0.0; 8 << max_depth];
    for (k, x) in array[..4 << max_depth].iter_mut().enumerate() {
        *x = 1.0 / (k + 1) as f64;
    }
    array
}

pub fn splay_children(x: u64) -> (u64, u64) {
    (x.wrapping_mul(3).wrapping_add(1), x.wrapping_mul(5).wrapping_add(2))
}

pub fn splay_leaf(x: u64) -> (Box<[u64]>, Box<[u8]>) {
    let words = (0..2 + (x & 7) as usize).map(|k| x.wrapping_add(k as u64)).collect();
    (words, bytes(8 + ((x >> 3) & 31) as usize, x))
}

pub fn splay_leaf_weight(words: &[u64], text: &[u8]) -> u64 {
    words[words.len() - 1].wrapping_add(digest(text))
}

pub fn lru_key(rng: &mut Rng, n: usize) -> u64 {
    let a = rng.below(9 * n / 2);
    let b = rng.below(1 + a);
    rng.below(1 + b) as u64
}

/// `buckets` is a power of two.
pub fn lru_bucket(key: u64, buckets: usize) -> usize {
    (key.wrapping_mul(GOLDEN) >> (64 - buckets.trailing_zeros())) as usize
}

/// Two different indices below `n`.
pub fn graph_pair(rng: &mut Rng, n: usize) -> (usize, usize) {
    let i = rng.below(n);
    (i, (i + 1 + rng.below(n - 1)) % n)
}
