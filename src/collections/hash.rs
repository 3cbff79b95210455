//! The keyed hash that every table uses.

use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::num::NonZeroU32;
use std::sync::LazyLock;

use foldhash::SharedSeed;
use foldhash::quality::FoldHasher;

use crate::{Share, Trace};

/// What a table keeps of a key's hash. It is never zero, so a vacant entry costs no extra space.
#[derive(Clone, Copy, PartialEq, Eq, Trace, Share)]
#[trace(leaf)]
pub(crate) struct KeyHash(pub NonZeroU32);

/// Drawn from the system's random source. Tables iterate in insertion order, which reveals nothing of
/// it, so one secret can serve the whole process.
static SECRET: LazyLock<(u64, SharedSeed)> = LazyLock::new(|| {
    let random = RandomState::new();
    (random.hash_one(0), SharedSeed::from_u64(random.hash_one(1)))
});

impl KeyHash {
    #[inline(always)]
    pub fn of(key: &(impl Hash + ?Sized)) -> Self {
        let (seed, shared) = &*SECRET;
        let mut hasher = FoldHasher::with_seed(*seed, shared);
        key.hash(&mut hasher);
        Self::from_bits(hasher.finish())
    }

    /// Keeps the low half of `bits`, which are well distributed already.
    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        const TOP: NonZeroU32 = NonZeroU32::new(1 << 31).unwrap();
        Self(TOP | bits as u32)
    }

    #[inline(always)]
    pub fn get(self) -> u32 {
        self.0.get()
    }
}
