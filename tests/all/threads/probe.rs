//! A value that counts how often a collection looks at it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use tenure::{Lockable, Mutator, Share, Trace, Visitor};

#[derive(Clone, Default)]
pub struct Probe(Arc<AtomicUsize>);

impl Probe {
    /// How often this and its clones are traced in one young collection.
    pub fn visits_in_a_pause(&self, m: &mut Mutator) -> usize {
        self.0.store(0, SeqCst);
        m.collect_minor();
        self.0.load(SeqCst)
    }
}

// SAFETY: it holds no `Gc`, and counting cannot panic.
unsafe impl Trace for Probe {
    type Of<'a> = Self;

    fn trace<V: Visitor>(&mut self, _: &mut V) {
        self.0.fetch_add(1, SeqCst);
    }
}

// SAFETY: it is `Send + Sync`.
unsafe impl Share for Probe {}
// SAFETY: as above.
unsafe impl Lockable for Probe {}
