//! Model checks of the thread protocols. They run the library's own code, with [`primitives`] in the
//! place of `sync`:
//!
//! ```text
//! RUSTFLAGS="--cfg loom" cargo test --lib --target-dir target/loom loom_tests
//! ```
//!
//! `LOOM_MAX_PREEMPTIONS` changes the depth of the search. `workers.rs` is a module of `collect`, whose
//! private parts it needs.

mod heap;
mod memory;
pub(crate) mod primitives;
mod world;

use loom::thread::JoinHandle;

/// Runs `model` in every interleaving that has at most four preemptions.
pub(crate) fn explore(model: impl Fn() + Copy + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(4);
    builder.max_branches = 20_000;
    builder.check(move || {
        primitives::unwatch_all();
        spawn(model).join().unwrap();
    });
}

/// Loom's own stacks are too small for a collection.
pub(crate) fn spawn<T: Send + 'static>(body: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    loom::thread::Builder::new().stack_size(1 << 15).spawn(body).unwrap()
}

/// Runs `first` on a new thread and `second` on this one.
pub(crate) fn race<S: Send + Sync + 'static, T: Send + 'static>(
    shared: &std::sync::Arc<S>,
    first: fn(&S) -> T,
    second: fn(&S) -> T,
) -> [T; 2] {
    let theirs = std::sync::Arc::clone(shared);
    let other = spawn(move || first(&theirs));
    let ours = second(shared);
    [other.join().unwrap(), ours]
}

/// Plain data. Loom fails the test if two accesses to it are not ordered.
#[derive(Default)]
pub(crate) struct Plain(loom::cell::Cell<usize>);

// SAFETY: loom runs one thread at a time, and reports what would have been a race.
unsafe impl Sync for Plain {}

impl Plain {
    pub fn get(&self) -> usize {
        self.0.get()
    }

    pub fn increment(&self) {
        self.0.set(self.get() + 1);
    }
}
