//! What a collection works with while the world is stopped.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::destructors::Doomed;
use crate::roots::RootStack;
use crate::space::Spaces;

/// The roots of one thread, or the globals.
pub(crate) struct Roots<'a> {
    /// `None` for the globals.
    pub thread: Option<&'a Arc<str>>,
    pub stack: &'a RootStack,
}

/// Having one proves that the world is stopped.
pub(crate) struct Pause<'a> {
    pub(super) spaces: &'a Spaces,
    pub(super) roots: &'a [Roots<'a>],
    pub(super) doomed: Doomed,
    phases: Vec<(&'static str, Duration)>,
    phase_started: Instant,
}

impl<'a> Pause<'a> {
    /// # Safety
    ///
    /// The world stays stopped while this lives, and `roots` are all of the heap's. The collector has
    /// absorbed every thread's logs before it uses this, and no thread keeps its TLAB.
    pub unsafe fn new(spaces: &'a Spaces, roots: &'a [Roots<'a>], doomed: Doomed, now: Instant) -> Self {
        Self { spaces, roots, doomed, phases: Vec::with_capacity(8), phase_started: now }
    }

    /// Names the work since the last call.
    pub fn end_phase(&mut self, name: &'static str) {
        let now = Instant::now();
        self.phases.push((name, now - std::mem::replace(&mut self.phase_started, now)));
    }

    pub fn finish(self) -> (Doomed, Vec<(&'static str, Duration)>) {
        (self.doomed, self.phases)
    }
}
