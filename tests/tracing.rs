//! Tracing, under a global subscriber. Each test steers it through its own thread's hook.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::fmt::Debug;
use std::rc::Rc;
use std::sync::{Once, mpsc};
use std::thread;

use tenure::{Gc, Heap};
use tracing::field::Field;
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Metadata, Subscriber};

type Fields = BTreeMap<&'static str, String>;
type Hook = Rc<dyn Fn(&'static str, Fields)>;

thread_local! {
    static HOOK: RefCell<Option<Hook>> = const { RefCell::new(None) };
}

/// Tells the hook of each call, or of each event by its name.
struct Forward;

fn forward(call: &'static str, record: impl FnOnce(&mut dyn tracing::field::Visit)) {
    let mut fields = Fields::new();
    record(&mut |field: &Field, value: &dyn Debug| _ = fields.insert(field.name(), format!("{value:?}")));
    if let Some(hook) = HOOK.with_borrow(Clone::clone) {
        hook(call, fields);
    }
}

impl Subscriber for Forward {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.target() == "tenure::gc"
    }

    fn new_span(&self, span: &Attributes<'_>) -> Id {
        forward(span.metadata().name(), |visit| span.record(visit));
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, values: &Record<'_>) {
        forward("record", |visit| values.record(visit));
    }

    fn record_follows_from(&self, _: &Id, _: &Id) {}

    fn event(&self, event: &Event<'_>) {
        forward(event.metadata().name(), |visit| event.record(visit));
    }

    fn enter(&self, _: &Id) {
        forward("enter", |_| {});
    }

    fn exit(&self, _: &Id) {
        forward("exit", |_| {});
    }

    fn try_close(&self, _: Id) -> bool {
        forward("close", |_| {});
        true
    }
}

fn new_heap(flags: &str) -> Heap {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| tracing::subscriber::set_global_default(Forward).unwrap());
    Heap::new(flags.parse().unwrap()).unwrap()
}

fn with_hook(hook: impl Fn(&'static str, Fields) + 'static, body: impl FnOnce()) {
    HOOK.set(Some(Rc::new(hook)));
    body();
    HOOK.set(None);
}

fn calls_during(body: impl FnOnce()) -> Vec<(&'static str, Fields)> {
    let (sender, calls) = mpsc::channel();
    with_hook(move |call, fields| sender.send((call, fields)).unwrap(), body);
    calls.into_iter().collect()
}

fn collect_and_check(heap: &Heap) {
    heap.enter(|m| {
        let kept = m.root(Gc::from_str(m, "kept"));
        m.collect_minor();
        m.collect_full();
        assert_eq!(&*kept.get(m), "kept");
    });
}

#[test]
fn a_collection_is_a_span_with_the_documented_fields() {
    let heap = new_heap("-Xmn8m -XX:MaxTenuringThreshold=5");
    let _kept = heap.enter(|m| m.root(Gc::new(m, [0_u64; 99])));
    let calls = calls_during(|| heap.enter(|m| m.collect_minor()));

    let mut names: Vec<_> = calls.iter().map(|call| call.0).filter(|&name| name != "record").collect();
    names.dedup();
    assert_eq!(names, ["collection", "enter", "phase", "age", "pause", "exit", "close"]);

    let fields: Fields = calls.into_iter().flat_map(|call| call.1).collect();
    for (name, value) in [
        ("id", "0"),
        ("kind", "\"Young\""),
        ("cause", "\"System.gc()\""),
        ("survivor_after", "800"),
        ("eden_after", "0"),
        ("promoted", "0"),
        ("age", "1"),
        ("bytes", "800"),
        ("tenuring_threshold", "5"),
    ] {
        assert_eq!(fields[name], value, "{name}");
    }
    assert_eq!(fields["pause_ns"], heap.stats().last_pause.as_nanos().to_string());
    for name in fields.keys() {
        assert!(
            include_str!("../docs/profiling.md").contains(&format!("`{name}`")),
            "{name} is not documented"
        );
    }
}

#[test]
fn a_subscriber_may_panic_in_any_call() {
    let heap = new_heap("");
    for calls in [&["collection"][..], &["enter"], &["record"], &["phase"], &["pause", "exit", "close"]] {
        let panics = Rc::new(Cell::new(0));
        let count = Rc::clone(&panics);
        let hook = move |call, _| {
            if calls.contains(&call) {
                count.set(count.get() + 1);
                std::panic::resume_unwind(Box::new(()));
            }
        };
        with_hook(hook, || collect_and_check(&heap));
        assert_eq!(panics.get(), 2 * calls.len(), "{calls:?}");
    }
    assert_eq!(heap.stats().collections(), 10);
}

#[test]
fn a_subscriber_may_allocate_and_collect() {
    let heap = new_heap("");
    let inner = heap.clone();
    with_hook(move |_, _| collect_and_check(&inner), || collect_and_check(&heap));
    assert!(heap.stats().collections() > 2);
}

#[test]
fn a_subscriber_may_wait_for_another_threads_collection() {
    let heap = new_heap("");
    let inner = heap.clone();
    let hook = move |_, _| thread::scope(|scope| _ = scope.spawn(|| collect_and_check(&inner)));
    with_hook(hook, || collect_and_check(&heap));
    assert!(heap.stats().collections() > 2);
}

#[test]
fn a_stuck_thread_is_named_in_a_warning() {
    let heap = &new_heap("");
    let ((is_inside, inside), (warn, warned)) = (mpsc::channel(), mpsc::channel());
    thread::scope(|scope| {
        let wait_without_blocking = move || heap.enter(|_| is_inside.send(()).map(|()| warned.recv()));
        let stuck =
            thread::Builder::new().name("stuck".to_owned()).spawn_scoped(scope, wait_without_blocking);
        inside.recv().unwrap();
        let hook = move |call, fields: Fields| {
            if call == "warning" {
                let _ = warn.send(fields["message"].clone());
            }
        };
        with_hook(hook, || heap.enter(|m| m.collect_full()));
        let message = stuck.unwrap().join().unwrap().unwrap().unwrap();
        assert!(message.contains("[\"stuck\"]"), "{message}");
    });
    assert!(heap.stats().called_off_stops > 0);
}
