//! A collection from the outside: stop the world, pause, restart, and only then run user code.

use std::thread;
use std::time::{Duration, Instant};

use super::back_off::BackOff;
use super::pause::{Aftermath, Inspector, Stop};
use super::{Local, Shared};
use crate::observe::Cause;
use crate::policy::Request;
use crate::sync::AbortOnPanic;
use crate::sync::Ordering::Relaxed;

/// How long a request is worth retrying, if some thread does not stop.
#[derive(Clone, Copy)]
enum Persistence {
    /// One attempt, which is needless if there have been more than this many collections by then.
    Once(u64),
    Until(Instant),
    Always,
}

// This thread is outside the heap in all of these.
impl Shared {
    /// What a safepoint does, besides letting another thread's stop happen.
    pub fn collect_if_due(&self) {
        let collections = self.collections.load(Relaxed);
        if !self.refusal.is_futile_to_collect() && self.world.take_due() {
            self.stop_and_collect(Request::Due, Persistence::Once(collections), None);
        }
    }

    pub fn collect(&self, request: Request) {
        self.stop_and_collect(request, Persistence::Always, None);
    }

    /// Shows `look` what survives a full collection. Returns false if the threads had not stopped by `deadline`.
    pub fn inspect(&self, deadline: Option<Instant>, look: Inspector<'_>) -> bool {
        let persistence = deadline.map_or(Persistence::Always, Persistence::Until);
        self.stop_and_collect(Request::Full(Cause::HeapInspection), persistence, Some(look))
    }

    /// Works on a cycle until `deadline`. Returns whether it is unfinished.
    pub fn collect_until(&self, deadline: Instant) -> bool {
        let mut may_start = true;
        while self.driver.lock().has_idle_work(self, may_start) {
            if Instant::now() >= deadline
                || !self.stop_and_collect(Request::Idle, Persistence::Until(deadline), None)
            {
                return true;
            }
            may_start = false;
        }
        false
    }

    /// Returns false if it gave up.
    fn stop_and_collect(
        &self,
        request: Request,
        mut persistence: Persistence,
        mut inspector: Option<Inspector<'_>>,
    ) -> bool {
        let timeout = self.config.settings().safepoint_timeout;
        let deadline = match (request, persistence) {
            (Request::Idle, Persistence::Until(deadline)) => Some(deadline),
            _ => None,
        };
        loop {
            let collection = self.observer.begin();
            let (is_short_of_room, started) = (self.is_short_of_room(), Instant::now());
            let wait = match deadline {
                Some(deadline) => deadline.saturating_duration_since(started),
                None => self.back_off.lock().wait(timeout, is_short_of_room),
            };
            let mut stopped = match self.world.stop(wait) {
                Ok(stopped) => stopped,
                Err(_) if deadline.is_some() => return false,
                Err(stuck) => {
                    let eden_used = self.spaces.eden.budget.used();
                    let delay =
                        self.back_off.lock().called_off(stuck.clone(), timeout, is_short_of_room, eden_used);
                    self.world.set_due(self.config.settings().is_stressed() || self.refusal.is_refusing());
                    drop(collection);
                    self.observer.called_off(&stuck, started.elapsed());
                    match persistence {
                        Persistence::Once(_) => return false,
                        Persistence::Until(deadline) if Instant::now() >= deadline => return false,
                        _ => thread::sleep(delay.min(Duration::from_millis(100))),
                    }
                    continue;
                }
            };
            if matches!(persistence, Persistence::Once(seen) if seen != self.collections.load(Relaxed)) {
                return true;
            }

            let guard = AbortOnPanic;
            *self.back_off.lock() = BackOff::default();
            let stop = Stop { request, started, deadline, inspector: inspector.take() };
            let Aftermath { mut record, doomed, has_finished_marking, needs_full, trim } =
                self.driver.lock().pause(self, &mut stopped, stop);
            guard.disarm();
            drop(stopped);
            record.pause = started.elapsed();

            self.world.prune(Local::is_spent);
            self.observer.finish(collection, &record);
            doomed.destroy(&self.spaces.pool, &self.owners);
            self.spaces.pool.trim(trim);
            if has_finished_marking {
                self.accept_process_growth();
            }
            if !needs_full {
                return true;
            }
            if let Persistence::Once(seen) = &mut persistence {
                *seen = record.id + 1;
            }
        }
    }
}
