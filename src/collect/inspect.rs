//! A read-only view of a stopped heap, for the verifier, histograms and dumps.

use std::ops::Deref;

use super::vtable::Vtable;
use super::{Collector, Pause, Roots};
use crate::object::{Describer, Object, Report};
use crate::os::Address;
use crate::space::{Dynamic, Region, Spaces, Watcher};

pub(crate) struct Snapshot<'a> {
    pub(super) spaces: &'a Spaces,
    roots: &'a [Roots<'a>],
}

impl<'a> Snapshot<'a> {
    pub fn new(pause: &Pause<'a>) -> Self {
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

    /// The same for an object, which `watcher` must not scan again meanwhile. Returns the bytes that it owns
    /// off-heap.
    pub fn scan(&self, object: Object, watcher: &mut dyn Watcher) -> usize {
        let mut visitor = Dynamic::new(watcher);
        // SAFETY: a `Pause` stands for a stopped world, and no worker is running.
        unsafe { (Vtable::of(object).watch)(object, object.whole(), &mut visitor) };
        visitor.owned
    }

    /// Like [`Self::scan_roots`], with the names of types and fields.
    pub fn describe_roots(&self, group: &Roots<'_>, report: Report<'_>) {
        let unused = &mut |_: &mut Address| {};
        let mut visitor = Dynamic::new(unused);
        visitor.report = Some(&mut *report);
        // SAFETY: a `Pause` stands for a stopped world.
        unsafe { group.stack.scan(&mut visitor) }
    }

    /// Like [`Self::scan`], with the names of fields.
    pub fn describe(&self, object: Object, report: Report<'_>) {
        // SAFETY: a `Pause` stands for a stopped world, and no worker is running.
        unsafe { (Vtable::of(object).describe)(object, object.whole(), &mut Describer::new(report)) };
    }

    pub(super) fn regions(&self) -> Vec<Region> {
        let mut regions = [self.spaces.old.regions(), self.spaces.young_regions()].concat();
        regions.sort_unstable();
        regions
    }
}

/// A snapshot that knows which objects are alive.
pub(crate) struct Live<'a> {
    snapshot: Snapshot<'a>,
    regions: Vec<Region>,
}

impl Live<'_> {
    /// In address order.
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        // SAFETY: the whole heap is marked for as long as this lives.
        self.regions.iter().flat_map(|region| unsafe { region.marked_objects() })
    }
}

impl<'a> Deref for Live<'a> {
    type Target = Snapshot<'a>;

    fn deref(&self) -> &Snapshot<'a> {
        &self.snapshot
    }
}

impl Collector {
    /// Shows `look` the live objects, at the end of a full collection.
    pub fn inspect(&mut self, pause: &mut Pause<'_>, look: impl FnOnce(&Live<'_>)) {
        debug_assert_eq!(self.cycle_phase(), super::CyclePhase::Idle);
        self.mark_everything(pause);
        let snapshot = Snapshot::new(pause);
        let live = Live { regions: snapshot.regions(), snapshot };
        look(&live);
        live.regions.into_iter().for_each(Region::clear_marks);
        pause.end_phase("Inspect");
        pause.merge_phases(3, "Inspect");
    }
}
