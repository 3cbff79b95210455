//! The heaps that the counter thread and the attach listener may reach. Neither keeps one alive.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::{Mutex, ReentrantMutex};

use crate::collect::Live;
use crate::observe::Profiler;

/// A heap, as those threads see it.
pub(crate) trait Subject: Send + Sync {
    fn refresh_counters(&self);

    fn profiler(&self) -> Option<Arc<Profiler>>;

    /// Runs `look` at the end of a full collection, or names the threads that would not stop in time.
    fn inspect_within(
        &self,
        patience: Duration,
        look: &mut dyn FnMut(&Live<'_>),
    ) -> Result<(), Vec<Arc<str>>>;
}

/// Locked while it is used. Reentrant, because a destructor that an inspection runs may end the heap.
pub(in crate::observe) struct Entry(ReentrantMutex<RefCell<Option<Arc<dyn Subject>>>>);

impl Entry {
    /// `None` if the heap has ended, or if another thread kept it for all of `patience`.
    pub fn with<T>(&self, patience: Duration, visit: impl FnOnce(&dyn Subject) -> T) -> Option<T> {
        let in_use = self.0.try_lock_for(patience)?;
        let subject = in_use.borrow().clone()?;
        Some(visit(&*subject))
    }
}

/// By heap id.
pub(in crate::observe) struct Registry(Mutex<BTreeMap<u64, Arc<Entry>>>);

pub(in crate::observe) static COUNTED: Registry = Registry(Mutex::new(BTreeMap::new()));
pub(in crate::observe) static ATTACHABLE: Registry = Registry(Mutex::new(BTreeMap::new()));

impl Registry {
    pub fn add(&'static self, id: u64, subject: Arc<dyn Subject>) -> Registration {
        let entry = Arc::new(Entry(ReentrantMutex::new(RefCell::new(Some(subject)))));
        self.0.lock().insert(id, Arc::clone(&entry));
        Registration { registry: self, id, entry }
    }

    pub fn has(&self, id: u64) -> bool {
        self.0.lock().contains_key(&id)
    }

    pub fn entries(&self) -> BTreeMap<u64, Arc<Entry>> {
        self.0.lock().clone()
    }
}

/// Dropping it waits for a visit to end, so that the heap ends on the thread that drops its last handle.
pub(crate) struct Registration {
    registry: &'static Registry,
    id: u64,
    entry: Arc<Entry>,
}

impl Drop for Registration {
    fn drop(&mut self) {
        self.registry.0.lock().remove(&self.id);
        self.entry.0.lock().take();
    }
}
