//! A read-only view of a stopped heap, for the verifier, histograms and dumps.

use std::ops::Deref;

use super::vtable::Vtable;
use super::{Pause, Roots};
use crate::object::{Dynamic, Object, Watcher};
use crate::space::Spaces;

pub(crate) struct Snapshot<'a> {
    pub(super) spaces: &'a Spaces,
    roots: &'a [Roots<'a>],
}

impl<'a> Snapshot<'a> {
    pub fn new(pause: &'a Pause<'_>) -> Self {
        Self { spaces: pause.spaces, roots: pause.roots }
    }

    /// The globals, and then each thread.
    pub fn root_groups(&self) -> &'a [Roots<'a>] {
        self.roots
    }

    /// `watcher` must not change the pointers.
    pub fn scan_roots(&self, group: &Roots<'_>, watcher: &mut dyn Watcher) {
        // SAFETY: a `Pause` stands for a stopped world.
        unsafe { group.stack.scan(&mut Dynamic::new(watcher)) }
    }

    /// `watcher` must not change the pointers, or scan `object` again meanwhile.
    pub fn scan(&self, object: Object, watcher: &mut dyn Watcher) {
        // SAFETY: a `Pause` stands for a stopped world, and no worker is running.
        unsafe { (Vtable::of(object).watch)(object, &mut Dynamic::new(watcher)) };
    }
}

/// A snapshot just after a full collection, when the live objects lie side by side.
pub(crate) struct Compacted<'a> {
    snapshot: Snapshot<'a>,
    bytes: usize,
}

impl<'a> Compacted<'a> {
    /// # Safety
    ///
    /// A full collection has just left `bytes` of objects at the start of the old generation.
    pub unsafe fn new(pause: &'a Pause<'_>, bytes: usize) -> Self {
        Self { snapshot: Snapshot::new(pause), bytes }
    }

    /// Every object, in address order.
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        let mut at = self.spaces.old.filled().start;
        let end = at + self.bytes;
        std::iter::from_fn(move || {
            // SAFETY: the promise made to `new`; the pause is borrowed, so nothing has moved since.
            let object = (at < end).then(|| unsafe { Object::at(at) })?;
            at = at + object.size();
            Some(object)
        })
    }
}

impl<'a> Deref for Compacted<'a> {
    type Target = Snapshot<'a>;

    fn deref(&self) -> &Snapshot<'a> {
        &self.snapshot
    }
}
