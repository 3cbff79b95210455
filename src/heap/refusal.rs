//! Being out of memory: from a full collection that finds too much alive until one that does not.

use crate::error::OutOfMemory;
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, Mutex};

/// The heap cannot tell when the program drops a root, so safepoints collect again to find out: this many
/// in a row, and then each time that their number has doubled. A program that goes on without allocating
/// then loses only a few collections to it.
const EAGER_SAFEPOINTS: u64 = 4;

#[derive(Default)]
pub(crate) struct Refusal {
    is_refusing: AtomicBool,
    /// An allocation has failed, for whatever reason, since the last full collection.
    has_failed: AtomicBool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    error: Option<OutOfMemory>,
    /// Since an allocation was last refused.
    safepoints: u64,
}

impl Refusal {
    #[inline]
    pub fn is_refusing(&self) -> bool {
        self.is_refusing.load(Relaxed)
    }

    /// The error that every allocation gets, if there is one.
    #[inline]
    pub fn check(&self) -> Result<(), OutOfMemory> {
        if self.is_refusing() { self.refuse() } else { Ok(()) }
    }

    #[cold]
    fn refuse(&self) -> Result<(), OutOfMemory> {
        let state = &mut *self.state.lock();
        state.safepoints = 0;
        state.error.clone().map_or(Ok(()), Err)
    }

    pub(super) fn note_failure(&self) {
        self.has_failed.store(true, Relaxed);
    }

    /// Whether only a full collection can help.
    pub(super) fn is_out_of_room(&self) -> bool {
        self.is_refusing() || self.has_failed.load(Relaxed)
    }

    /// Counts a safepoint, and says whether it should not bother to collect.
    pub(super) fn is_futile_to_collect(&self) -> bool {
        self.is_refusing() && {
            let safepoints = &mut self.state.lock().safepoints;
            *safepoints += 1;
            *safepoints > EAGER_SAFEPOINTS && !safepoints.is_power_of_two()
        }
    }

    /// The verdict of a full collection.
    pub(super) fn set(&self, error: Option<OutOfMemory>) {
        self.has_failed.store(false, Relaxed);
        self.is_refusing.store(error.is_some(), Relaxed);
        let state = &mut *self.state.lock();
        *state = State { safepoints: if error.is_some() { state.safepoints } else { 0 }, error };
    }
}
