//! What `-XX:+UsePerfData` and `-XX:+StartAttachListener` may do with a heap.

use std::sync::Arc;
use std::time::Duration;

use super::Shared;
use super::pause::Inspector;
use crate::observe::{Profiler, Subject};
use crate::os::Instant;

impl Subject for Shared {
    fn refresh_counters(&self) {
        let now = self.usages();
        self.observer.refresh_counters(now, self.allocated_lately(now));
    }

    fn profiler(&self) -> Option<Arc<Profiler>> {
        self.observer.profiler.clone()
    }

    fn inspect_within(&self, patience: Duration, look: Inspector<'_>) -> Result<(), Vec<Arc<str>>> {
        let is_done = self.inspect(Some(Instant::now() + patience), look);
        if is_done { Ok(()) } else { Err(self.back_off.lock().stuck().to_vec()) }
    }
}
