//! What each pause did, as `tracing` tells it.

use std::cell::RefCell;
use std::fmt::Debug;
use std::sync::Once;

use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::subscriber::{Interest, set_global_default};
use tracing::{Event, Metadata, Subscriber};

#[derive(Clone, Debug, Default)]
pub struct Pause {
    pub kind: String,
    /// Empty outside a cycle.
    pub cycle_step: String,
    pub cycle_work: usize,
    pub evacuated: usize,
    pub old_before: usize,
}

thread_local! {
    static PAUSES: RefCell<Option<Vec<Pause>>> = const { RefCell::new(None) };
}

/// The pauses that this thread runs during `body`.
pub fn pauses_during(body: impl FnOnce()) -> Vec<Pause> {
    // With a scoped subscriber, another thread that reached a span first could switch it off for all.
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| set_global_default(Recorder).unwrap());
    PAUSES.set(Some(Vec::new()));
    body();
    PAUSES.take().unwrap()
}

pub fn count_steps(pauses: &[Pause], step: &str) -> usize {
    pauses.iter().filter(|pause| pause.cycle_step == step).count()
}

impl Visit for Pause {
    fn record_u64(&mut self, field: &Field, value: u64) {
        match field.name() {
            "cycle_work" => self.cycle_work = value as usize,
            "evacuated" => self.evacuated = value as usize,
            "old_before" => self.old_before = value as usize,
            _ => {}
        }
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        match field.name() {
            "kind" => self.kind = value.to_owned(),
            "cycle_step" => self.cycle_step = value.to_owned(),
            _ => {}
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn Debug) {}
}

struct Recorder;

impl Subscriber for Recorder {
    fn register_callsite(&self, _: &'static Metadata<'static>) -> Interest {
        Interest::sometimes()
    }

    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.name() == "collection" && PAUSES.try_with(|it| it.borrow().is_some()) == Ok(true)
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        PAUSES.with_borrow_mut(|pauses| pauses.as_mut().unwrap().push(Pause::default()));
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, values: &Record<'_>) {
        PAUSES.with_borrow_mut(|pauses| values.record(pauses.as_mut().unwrap().last_mut().unwrap()));
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, _: &Event<'_>) {}

    fn enter(&self, _: &Id) {}

    fn exit(&self, _: &Id) {}
}
