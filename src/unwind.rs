//! Running destructors that may panic.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::thread;

/// Calls `destroy` once for every value, and then passes on the first panic.
pub(crate) fn destroy_each<T>(mut values: impl Iterator<Item = T>, destroy: impl Fn(T)) {
    let mut panics = Vec::new();
    while let Err(panic) = catch_unwind(AssertUnwindSafe(|| values.by_ref().for_each(&destroy))) {
        panics.push(panic);
    }
    if let Some(first) = panics.into_iter().next().filter(|_| !thread::panicking()) {
        resume_unwind(first);
    }
}
