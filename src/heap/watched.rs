//! What `-XX:+UsePerfData` and `-XX:+StartAttachListener` may do with a heap.

use std::sync::Arc;
use std::time::{Duration, Instant};

use super::pause::Inspector;
use super::{Request, Shared};
use crate::observe::Subject;

impl Subject for Shared {
    fn refresh_counters(&self) {
        let now = self.usages();
        self.observer.refresh_counters(now, self.allocated_lately(now));
    }

    fn inspect_within(&self, patience: Duration, look: Inspector<'_>) -> Result<(), Vec<Arc<str>>> {
        let is_done = self.collect(Request::Inspect { deadline: Instant::now() + patience }, Some(look));
        if is_done { Ok(()) } else { Err(self.patience.lock().stuck.clone()) }
    }
}
