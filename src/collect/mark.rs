//! The marker, for full collections and for the slices of a mark-sweep cycle.
//!
//! Finding a pointer touches only the bitmap. The object is prefetched when it leaves the stack, and
//! scanned some objects later, so that the cache misses overlap.

use super::off_heap::{CellsSeen, Ownership};
use super::scavenge::{STRIDE, narrow};
use super::share::{Worker, older_half};
use super::vtable::Vtable;
use super::weak::{LinkTracer, Links};
use crate::object::{Dynamic, Link, Object, Scanner};
use crate::os::{Address, Span, WORD, prefetch};
use crate::roots::RootStack;
use crate::space::{Bitmap, Memory};
use crate::trace::{Shape, Tracer};

const IN_FLIGHT: usize = 16;
const OBJECTS_PER_STEP: usize = 512;

/// Marked, and not yet scanned.
#[derive(Default)]
pub(super) struct Grey {
    objects: Vec<Object>,
    windows: Vec<(Object, Span)>,
}

impl Grey {
    fn is_empty(&self) -> bool {
        self.objects.is_empty() && self.windows.is_empty()
    }
}

/// What a marking keeps between slices.
#[derive(Default)]
pub(super) struct Marking {
    grey: Grey,
    pub links: Links,
    /// Bytes that marked objects own off-heap.
    pub owned: usize,
    pub scanned: usize,
}

pub(crate) struct Marker<'a> {
    marks: Bitmap<'a>,
    /// Objects from here up are left alone, and count as alive.
    ceiling: Address,
    contended: bool,
    pub(super) objects_per_step: usize,
    unit: Address,
    state: Marking,
    /// Only a cycle needs these: compaction finds the owners at their new addresses.
    cells: Option<CellsSeen>,
}

impl<'a> Marker<'a> {
    /// Marks both generations.
    ///
    /// # Safety
    ///
    /// The world stays stopped while this lives.
    pub(super) unsafe fn whole_heap(memory: &'a Memory) -> Self {
        let (marks, ceiling) = (memory.marks(), memory.heap.end);
        let (objects_per_step, state) = (OBJECTS_PER_STEP, Marking::default());
        Self { marks, ceiling, contended: false, objects_per_step, unit: ceiling, state, cells: None }
    }

    /// Goes on marking the old generation.
    ///
    /// # Safety
    ///
    /// As for [`Self::whole_heap`]. No old object has moved or been overwritten since `state` began.
    pub(super) unsafe fn resume(memory: &'a Memory, state: Marking) -> Self {
        let cells = Some(CellsSeen::new(memory.heap));
        // SAFETY: the caller's promise.
        Self { ceiling: memory.young.start, state, cells, ..unsafe { Self::whole_heap(memory) } }
    }

    pub(super) fn suspend(self) -> (Marking, Vec<Ownership>) {
        (self.state, self.cells.map(|cells| cells.owners).unwrap_or_default())
    }

    pub(super) fn scan_roots(&mut self, stack: &RootStack) {
        // SAFETY: the world is stopped.
        unsafe { stack.scan(&mut Dynamic::new(&mut |target: &mut Address| self.edge(target, None))) }
    }

    pub(super) fn is_idle(&self) -> bool {
        self.state.grey.is_empty()
    }

    pub(super) fn scanned(&self) -> usize {
        self.state.scanned
    }

    #[inline(always)]
    fn scan(&mut self, object: Object) {
        let start = object.address();
        // SAFETY: only the worker that marked an object scans it, and the windows on it are disjoint.
        let size = unsafe { (Vtable::of(object).mark)(object, Span::at(start, STRIDE), self) };
        if !self.marks.is_set(start + (size - WORD)) {
            self.marks.set(Span::at(start, size), self.contended);
            if size > STRIDE {
                self.state.grey.windows.push((object, Span { start: start + STRIDE, end: start + size }));
            }
        }
        self.state.scanned += size;
        self.state.links.reach(start);
    }

    fn scan_objects(&mut self) {
        let mut in_flight = [None; IN_FLIGHT];
        let (mut fetched, mut scanned) = (0, 0);
        loop {
            while fetched - scanned < IN_FLIGHT
                && fetched < self.objects_per_step
                && let Some(object) = self.state.grey.objects.pop()
            {
                prefetch(object.address());
                prefetch(object.address() + 40);
                in_flight[fetched % IN_FLIGHT] = Some(object);
                fetched += 1;
            }
            let Some(object) = in_flight[scanned % IN_FLIGHT].take() else { return };
            scanned += 1;
            self.scan(object);
        }
    }
}

impl Tracer for Marker<'_> {
    #[inline(always)]
    fn edge(&mut self, target: &mut Address, shape: Option<Shape>) {
        let known_size = shape.map_or(WORD, |shape| shape.size(0));
        if *target < self.ceiling && self.marks.claim(*target, known_size, self.contended) {
            // SAFETY: a traced pointer leads to an object.
            self.state.grey.objects.push(unsafe { Object::at(*target) });
        }
    }

    #[inline(always)]
    fn cell(&mut self, position: usize) {
        if let Some(cells) = &mut self.cells
            && cells.is_off_heap(position)
        {
            cells.note(position, self.unit);
        }
    }

    #[inline(always)]
    fn owns(&mut self, bytes: usize) {
        self.state.owned += bytes;
    }
}

impl Scanner for Marker<'_> {
    #[inline(always)]
    fn unit(&mut self, start: Address) {
        self.unit = start;
    }

    fn link(&mut self, link: Link) {
        if link.get().key.is_some_and(|key| self.is_alive(key)) {
            self.keep(link);
        } else {
            self.state.links.found.push(link);
        }
    }
}

impl Worker for Marker<'_> {
    type Packet = Grey;

    fn step(&mut self) -> bool {
        if !self.state.grey.objects.is_empty() {
            self.scan_objects();
            return true;
        }
        let windows = &mut self.state.grey.windows;
        let Some((object, window)) = windows.pop() else { return false };
        if let Some(window) = narrow(object, window, |rest| windows.push((object, rest))) {
            // SAFETY: the windows on an object are disjoint.
            unsafe { (Vtable::of(object).mark)(object, window, self) };
        }
        true
    }

    fn split(&mut self) -> Option<Grey> {
        let Grey { objects, windows } = &mut self.state.grey;
        let packet = Grey { objects: older_half(objects), windows: older_half(windows) };
        (!packet.is_empty()).then_some(packet)
    }

    fn accept(&mut self, packet: Grey) {
        self.state.grey = packet;
    }

    fn set_contended(&mut self, contended: bool) {
        self.contended = contended;
    }

    fn merge(&mut self, mut helper: Self) {
        self.state.links.found.append(&mut helper.state.links.found);
        self.state.owned += helper.state.owned;
        self.state.scanned += helper.state.scanned;
    }
}

impl LinkTracer for Marker<'_> {
    fn links(&mut self) -> &mut Links {
        &mut self.state.links
    }

    fn is_alive(&self, key: Address) -> bool {
        key >= self.ceiling || self.marks.is_set(key)
    }

    fn keep(&mut self, link: Link) {
        link.get().value.iter_mut().for_each(|value| self.edge(value, None));
    }
}
