//! Heaps, objects and collection sequences that several topics use.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use tenure::{Gc, GcCell, Heap, Mutator, Share, Trace};

pub use crate::load::heap as heap_with;

const MODES: [&str; 7] = [
    "",
    "-Xmn256k -XX:MaxTenuringThreshold=1",
    "-XX:+ScavengeALot -XX:+VerifyBeforeGC -XX:+VerifyAfterGC",
    "-XX:+FullGCALot -XX:+VerifyBeforeGC -XX:+VerifyAfterGC",
    "-XX:+UseParallelGC -XX:ParallelGCThreads=3 -XX:+VerifyAfterGC",
    "-XX:+UseConcMarkSweepGC -XX:+ScavengeALot -XX:MaxTenuringThreshold=1 -XX:+VerifyAfterGC",
    "-XX:+UseG1GC -XX:+ScavengeALot -XX:MaxTenuringThreshold=1 -XX:G1HeapWastePercent=0 -XX:+VerifyAfterGC",
];

/// Runs `test` on a default heap, a tiny one, one for each kind of stress and one for each collector.
pub fn with_each_heap(test: impl Fn(Heap)) {
    for flags in MODES {
        println!("flags: {flags}");
        test(heap_with(flags));
    }
}

pub fn in_each_heap(test: impl Fn(&mut Mutator)) {
    with_each_heap(|heap| heap.enter(&test));
}

/// Overwrites the start of Eden, so that a pointer which a collection missed reads the wrong value.
pub fn litter(m: &Mutator) {
    for _ in 0..64 {
        Gc::new(m, [u64::MAX; 16]);
    }
}

/// Promotes everything that is alive, and frees everything else.
pub fn make_old(m: &mut Mutator) {
    m.collect_full();
    while m.stats().survivor.used > 0 {
        m.collect_minor();
    }
}

/// Takes what is rooted through a survivor space into old space, and calls `check` after each move.
pub fn after_each_move(m: &mut Mutator, mut check: impl FnMut(&Mutator)) {
    let (minor, full) = (Mutator::collect_minor, Mutator::collect_full);
    for collect in [minor, Mutator::safepoint, minor, full, make_old, full] {
        collect(m);
        litter(m);
        check(m);
    }
}

pub fn move_everything(m: &mut Mutator) {
    after_each_move(m, |_| {});
}

/// WASI names no folder for temporary files.
pub fn scratch() -> tempfile::TempDir {
    if cfg!(target_os = "wasi") { tempfile::tempdir_in("/tmp") } else { tempfile::tempdir() }.unwrap()
}

pub fn address_of<T: ?Sized>(value: &T) -> usize {
    std::ptr::from_ref(value).addr()
}

/// The message of the panic that `action` must raise.
#[track_caller]
pub fn panic_message<R>(action: impl FnOnce() -> R) -> String {
    let payload = catch_unwind(AssertUnwindSafe(action)).err().expect("it should have panicked");
    payload
        .downcast_ref::<String>()
        .cloned()
        .unwrap_or_else(|| payload.downcast_ref::<&str>().unwrap().to_string())
}

#[derive(Trace)]
pub struct Link<'gc> {
    pub value: usize,
    pub next: GcCell<Option<Gc<'gc, Link<'gc>>>>,
}

impl<'gc> Link<'gc> {
    pub fn new(m: &'gc Mutator, value: usize, next: Option<Gc<'gc, Self>>) -> Gc<'gc, Self> {
        Gc::new(m, Self { value, next: GcCell::new(next) })
    }
}

/// Counts the destructors of the [`Counted`] values that it hands out.
#[derive(Clone, Default)]
pub struct Drops(Arc<AtomicUsize>);

impl Drops {
    pub fn counted(&self) -> Counted {
        Counted(self.clone())
    }

    pub fn count(&self) -> usize {
        self.0.load(SeqCst)
    }
}

#[derive(Trace, Share)]
#[trace(leaf)]
pub struct Counted(Drops);

impl Drop for Counted {
    fn drop(&mut self) {
        self.0.0.fetch_add(1, SeqCst);
    }
}

/// Runs a closure as its destructor.
#[derive(Trace)]
#[trace(leaf)]
pub struct OnDrop(Option<Box<dyn FnOnce() + Send>>);

impl OnDrop {
    pub fn new(action: impl FnOnce() + Send + 'static) -> Self {
        Self(Some(Box::new(action)))
    }
}

impl Drop for OnDrop {
    fn drop(&mut self) {
        self.0.take().unwrap()();
    }
}
