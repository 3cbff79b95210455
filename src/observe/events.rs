//! Spans and events for `tracing`. Their names and fields are API: see `docs/profiling.md`.

use crate::collect::CycleStep;
use std::cell::Cell;
use std::marker::PhantomData;
use std::panic::{AssertUnwindSafe, catch_unwind};

use tracing::field::Empty;
use tracing::{Level, Span, debug, debug_span, trace};

use super::Record;

const TARGET: &str = "tenure::gc";

thread_local! {
    static IN_SUBSCRIBER: Cell<bool> = const { Cell::new(false) };
}

/// Runs `call`, which reaches the user's subscriber. A panic there, which the panic hook has reported,
/// goes no further. Collections that the subscriber itself causes are not traced, or they could recurse
/// without end.
fn call_subscriber<T>(call: impl FnOnce() -> T) -> Option<T> {
    if IN_SUBSCRIBER.replace(true) {
        return None;
    }
    let result = catch_unwind(AssertUnwindSafe(call));
    IN_SUBSCRIBER.set(false);
    result.ok()
}

/// The span of a collection that has begun. Dropped unfinished, it closes with no `kind`.
#[must_use]
pub(crate) struct Collection {
    span: Option<Span>,
    /// The span is entered on this thread.
    not_send: PhantomData<*const ()>,
}

impl Collection {
    pub(super) fn begin(heap: u64) -> Collection {
        let span = call_subscriber(|| {
            debug_span!(
                target: TARGET,
                "collection",
                heap,
                id = Empty,
                kind = Empty,
                cause = Empty,
                cycle_step = Empty,
                cycle_work = Empty,
                evacuated = Empty,
                pause_ns = Empty,
                time_to_safepoint_ns = Empty,
                slowest_thread = Empty,
                workers = Empty,
                before = Empty,
                after = Empty,
                capacity = Empty,
                allocated = Empty,
                promoted = Empty,
                survivor_overflow = Empty,
                promotion_failed = Empty,
                tenuring_threshold = Empty,
                eden_before = Empty,
                eden_after = Empty,
                survivor_before = Empty,
                survivor_after = Empty,
                old_before = Empty,
                old_after = Empty,
                off_heap_before = Empty,
                off_heap_after = Empty,
            )
        })
        .filter(|span| !span.is_disabled());
        if let Some(span) = &span {
            call_subscriber(|| span.with_subscriber(|(id, subscriber)| subscriber.enter(id)));
        }
        Collection { span, not_send: PhantomData }
    }

    pub(super) fn call_off(self, waited: std::time::Duration) {
        call_subscriber(|| {
            self.span.iter().for_each(|span| _ = span.record("pause_ns", waited.as_nanos() as u64))
        });
    }

    pub(super) fn finish(self, record: &Record) {
        call_subscriber(|| {
            // The figures come last, because `fmt` repeats a span's fields before each event inside it.
            self.span.iter().for_each(|span| record_identity(span, record));
            emit_details(record);
            self.span.iter().for_each(|span| record_figures(span, record));
            debug!(name: "pause", target: TARGET, "{record}");
        });
    }
}

impl Drop for Collection {
    fn drop(&mut self) {
        if let Some(span) = self.span.take() {
            // Two calls, so that a subscriber that panics in both does not panic while unwinding.
            call_subscriber(|| span.with_subscriber(|(id, subscriber)| subscriber.exit(id)));
            call_subscriber(|| drop(span));
        }
    }
}

fn record_identity(span: &Span, record: &Record) {
    span.record("id", record.id).record("kind", record.kind.name()).record("cause", record.cause.name());
}

fn emit_details(record: &Record) {
    for &(phase, duration) in &record.phases {
        trace!(name: "phase", target: TARGET, phase, duration_ns = duration.as_nanos() as u64);
    }
    for (age, bytes) in record.occupied_ages() {
        trace!(name: "age", target: TARGET, age, bytes);
    }
}

fn record_figures(span: &Span, record: &Record) {
    let Record { before, after, .. } = record;
    span.record("cycle_step", record.cycle_step.map(CycleStep::name))
        .record("cycle_work", record.cycle_work)
        .record("evacuated", record.evacuated)
        .record("pause_ns", record.pause.as_nanos() as u64)
        .record("time_to_safepoint_ns", record.time_to_safepoint.as_nanos() as u64)
        .record("slowest_thread", record.slowest_thread.as_deref())
        .record("workers", record.workers)
        .record("before", before.total().used)
        .record("after", after.total().used)
        .record("capacity", after.total().capacity)
        .record("allocated", record.allocated)
        .record("promoted", record.promoted)
        .record("survivor_overflow", record.survivor_overflow)
        .record("promotion_failed", record.promotion_failed)
        .record("tenuring_threshold", record.tenuring_threshold)
        .record("eden_before", before.eden.used)
        .record("eden_after", after.eden.used)
        .record("survivor_before", before.survivor.used)
        .record("survivor_after", after.survivor.used)
        .record("old_before", before.old.used)
        .record("old_after", after.old.used)
        .record("off_heap_before", before.off_heap)
        .record("off_heap_after", after.off_heap);
}

/// Returns whether a subscriber took the warning.
pub(super) fn warn(heap: u64, message: &str) -> bool {
    let taken = call_subscriber(|| {
        tracing::warn!(name: "warning", target: TARGET, heap, "{message}");
        tracing::event_enabled!(target: TARGET, Level::WARN)
    });
    taken == Some(true)
}
