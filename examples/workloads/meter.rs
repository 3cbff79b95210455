//! The loop that every workload runs in: bursts of steps on bare pointers, with safepoints between.

use std::ops::Range;
use std::time::{Duration, Instant};

use tenure::{Mutator, Root, Trace};

/// Runs loops of steps, and remembers the slowest batch.
///
/// A step gets `&Mutator`, so it cannot collect and needs no roots of its own. It also gets the
/// workload's long-lived state, and its own number.
#[derive(Clone, Default)]
pub struct Meter {
    pub longest: Duration,
    /// Puts a due collection off to the end of the batch. The stress tests need this, since their
    /// flags make one due after every step.
    pub finish_batches: bool,
}

impl Meter {
    /// Runs a loop, reading the clock once for each `batch` steps.
    pub fn run<T: Trace + 'static>(
        &mut self,
        m: &mut Mutator,
        state: &mut Root<T>,
        steps: usize,
        batch: usize,
        mut step: impl for<'gc> FnMut(&'gc Mutator, &mut T::Of<'gc>, usize),
    ) {
        // A collection that the set-up made due is not the first batch's.
        m.safepoint();
        let mut last = Instant::now();
        for from in (0..steps).step_by(batch) {
            self.run_batch(m, state, from..steps.min(from + batch), &mut step);
            let now = Instant::now();
            self.longest = self.longest.max(now - last);
            last = now;
        }
    }

    /// A meter for a loop of the set-up, whose batches do not count.
    pub fn for_set_up(&self) -> Self {
        self.clone()
    }

    fn run_batch<T: Trace + 'static>(
        &self,
        m: &mut Mutator,
        state: &mut Root<T>,
        mut steps: Range<usize>,
        step: &mut impl for<'gc> FnMut(&'gc Mutator, &mut T::Of<'gc>, usize),
    ) {
        while !steps.is_empty() {
            // These pointers are good until the safepoint, and the compiler holds us to that.
            let state = state.borrow_mut(m);
            for s in &mut steps {
                step(m, state, s);
                if m.collection_due() && !self.finish_batches {
                    break;
                }
            }
            m.safepoint();
        }
    }
}
