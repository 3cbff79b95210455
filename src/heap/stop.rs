//! A collection from the outside: stop the world, pause, restart, and only then run user code.

use std::thread;
use std::time::{Duration, Instant};

use super::patience::Patience;
use super::pause::{Inspector, Request, promotion_failure};
use super::{Local, Shared};
use crate::sync::AbortOnPanic;
use crate::sync::Ordering::Relaxed;

// This thread is outside the heap in all of these.
impl Shared {
    /// What a safepoint does, besides letting another thread's stop happen.
    pub fn collect_if_due(&self) {
        let collections = self.collections.load(Relaxed);
        if self.world.take_due() {
            self.collect(Request::Due { collections }, None);
        }
    }

    /// Works on a mark-sweep cycle until `deadline`. Returns whether it is unfinished.
    pub fn collect_until(&self, deadline: Instant) -> bool {
        let mut may_start = true;
        while self.state.lock().has_idle_work(self, may_start) {
            if Instant::now() >= deadline || !self.collect(Request::Idle { deadline }, None) {
                return true;
            }
            may_start = false;
        }
        false
    }

    /// Returns false if the stop was called off; an explicit request is retried instead.
    pub fn collect(&self, mut request: Request, mut inspector: Option<Inspector<'_>>) -> bool {
        let timeout = self.config.settings().safepoint_timeout;
        loop {
            let collection = self.observer.begin();
            let is_short_of_room = self.is_short_of_room();
            let started = Instant::now();
            let wait = match request {
                Request::Idle { deadline } => deadline.saturating_duration_since(started),
                _ => self.patience.lock().wait(timeout, is_short_of_room),
            };
            let mut stopped = match self.world.stop(wait) {
                Ok(stopped) => stopped,
                Err(_) if matches!(request, Request::Idle { .. }) => return false,
                Err(stuck) => {
                    let delay = self.patience.lock().called_off(
                        stuck.clone(),
                        timeout,
                        is_short_of_room,
                        self.eden_used(),
                    );
                    self.world.set_due(self.is_stressed());
                    drop(collection);
                    self.observer.called_off(&stuck, started.elapsed());
                    let is_late =
                        matches!(request, Request::Inspect { deadline } if Instant::now() >= deadline);
                    if is_late || matches!(request, Request::Due { .. }) {
                        return false;
                    }
                    thread::sleep(delay.min(Duration::from_millis(100)));
                    continue;
                }
            };
            if matches!(request, Request::Due { collections } if collections != self.collections.load(Relaxed))
            {
                return true;
            }

            let guard = AbortOnPanic;
            *self.patience.lock() = Patience::default();
            let (mut record, doomed) =
                self.state.lock().pause(self, &mut stopped, request, started, inspector.take());
            guard.disarm();
            drop(stopped);
            record.pause = started.elapsed();

            self.world.prune(Local::is_spent);
            self.observer.finish(collection, &record);
            let emptied = doomed.finish();
            *self.spare_queue.lock() = emptied;
            if !record.promotion_failed {
                return true;
            }
            request = match request {
                Request::Minor => Request::Full(promotion_failure(self.config.settings())),
                _ => Request::Due { collections: record.id + 1 },
            };
        }
    }
}
