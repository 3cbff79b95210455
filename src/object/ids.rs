//! The numbers that a heap gives its objects, as they are first asked for one.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// A header has room for 42 bits. The last of them go round and round, so that hashes never run out.
const RECYCLED: u64 = 1 << 36;
const UNIQUE: u64 = (1 << 42) - RECYCLED;

#[derive(Default)]
pub(crate) struct Ids(AtomicU64);

impl Ids {
    /// It counts from one.
    #[inline]
    pub fn next(&self) -> u64 {
        let number = self.0.fetch_add(1, Relaxed) + 1;
        if number < UNIQUE { number } else { UNIQUE + number % RECYCLED }
    }

    /// Whether no other object of the heap has had this `number`, or will.
    #[inline]
    pub fn is_unique(number: u64) -> bool {
        number < UNIQUE
    }
}

#[test]
fn numbers_that_come_round_again_fit_a_header_and_are_not_unique() {
    for given in [UNIQUE - 1, (1 << 42) - 1, 1 << 50] {
        let number = Ids(given.into()).next();
        assert!(number < 1 << 42 && !Ids::is_unique(number));
    }
    assert!(Ids::is_unique(Ids((UNIQUE - 2).into()).next()));
}
