//! A collection from the outside: stop the world, pause, restart, and only then run user code.

use super::back_off::BackOff;
use super::pause::{Aftermath, Inspector, Stop};
use super::{Local, Shared};
use crate::observe::Cause;
use crate::os::Instant;
use crate::policy::Request;
use crate::roots::release_spare_roots;
use crate::sync::AbortOnPanic;
use crate::sync::Ordering::Relaxed;
use crate::world::Patience;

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
        if !self.refusal.is_futile_to_collect() && self.world.take_due() && self.is_worth_stopping() {
            self.stop_and_collect(Request::Due, Persistence::Once(collections), None);
        }
    }

    pub fn collect(&self, request: Request) {
        self.stop_and_collect(request, Persistence::Always, None);
    }

    /// Has the next pause do `request`, and makes one due. Unlike in the rest, this thread is inside.
    pub fn defer(&self, request: Request) {
        let deferred = &mut *self.deferred.lock();
        *deferred = Some(deferred.map_or(request, |earlier| more_thorough(earlier, request)));
        self.world.set_due(true);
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
        let deadline = match (request, persistence) {
            (Request::Idle, Persistence::Until(deadline)) => Some(deadline),
            _ => None,
        };
        loop {
            let collection = self.observer.begin();
            let patience = match deadline {
                Some(deadline) => {
                    let spare = deadline.saturating_duration_since(Instant::now());
                    Patience {
                        for_the_stop: spare.min(self.config.settings().safepoint_timeout),
                        ..Patience::default()
                    }
                }
                None => self.patience(!matches!(persistence, Persistence::Once(_))),
            };
            let mut stopped = match self.world.stop(patience) {
                Ok(stopped) => stopped,
                Err(called_off) => {
                    let stalled = called_off.started.elapsed();
                    self.note_called_off(called_off.clone(), patience.for_the_stop);
                    // A thread is not to blame for missing a deadline that was shorter than the timeout.
                    let is_to_blame = patience.for_the_stop >= self.config.settings().safepoint_timeout;
                    self.observer.called_off(
                        collection,
                        (&called_off.names, &called_off.places),
                        stalled,
                        is_to_blame,
                    );
                    match persistence {
                        Persistence::Always => continue,
                        Persistence::Until(end) if deadline.is_none() && Instant::now() < end => continue,
                        _ => return false,
                    }
                }
            };
            let deferred = self.deferred.lock().take();
            if deferred.is_none()
                && matches!(persistence, Persistence::Once(seen) if seen != self.collections.load(Relaxed))
            {
                return true;
            }

            let guard = AbortOnPanic;
            *self.back_off.lock() = BackOff::default();
            let (request, started) =
                (deferred.map_or(request, |it| more_thorough(request, it)), stopped.started);
            let stop = Stop { request, started, deadline, inspector: inspector.take() };
            let Aftermath { mut record, doomed, has_finished_marking, needs_full, trim } =
                self.driver.lock().pause(self, &mut stopped, stop);
            guard.disarm();
            stopped.resume(Local::may_rest);
            record.pause = started.elapsed();

            self.observer.finish(collection, &record);
            doomed.destroy(&self.spaces.pool, &self.owners);
            self.spaces.pool.trim(trim);
            if has_finished_marking {
                release_spare_roots();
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

/// `second` is an explicit request.
fn more_thorough(first: Request, second: Request) -> Request {
    if matches!(first, Request::Full(_)) { first } else { second }
}
