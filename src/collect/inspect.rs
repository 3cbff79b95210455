//! A read-only view of a stopped heap, for the verifier, histograms and dumps.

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

    /// Every object, in address order.
    ///
    /// # Safety
    ///
    /// A full collection has just left them side by side in the old generation.
    pub unsafe fn compacted_objects(&self, bytes: usize) -> impl Iterator<Item = Object> + Clone {
        let start = self.spaces.old.filled().start;
        let mut at = start;
        std::iter::from_fn(move || {
            // SAFETY: the caller's promise.
            let object = (at < start + bytes).then(|| unsafe { Object::at(at) })?;
            at = at + object.size();
            Some(object)
        })
    }
}
