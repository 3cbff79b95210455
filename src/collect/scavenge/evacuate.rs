//! Moving one object: where its copy goes, and which copies are still to be scanned.

use std::ptr;

use super::{STRIDE, Scavenger, Task};
use crate::object::{Header, Object};
use crate::os::{Address, Span, WORD};
use crate::trace::Shape;

/// A larger object that misses the current buffer gets its own place rather than waste the rest.
const SMALL_OBJECT: usize = 256;
const SURVIVOR_BUFFER: usize = 16 << 10;

/// Which of a worker's buffers a copy goes to. There is one for the survivor space, and the rest are old.
pub(super) type Lane = usize;
pub(super) const SURVIVOR: Lane = 0;
pub(super) const ARRAYS: Lane = 1;
pub(super) const LANES: usize = 6;

/// Promotion keeps objects of one size together, as a size-class allocator does, so that the nodes that
/// a program walks fill cache lines and pages of their own. A string or array goes beside its `parent`,
/// since whoever reads it has just read that.
#[inline(always)]
fn old_lane(shape: Shape, parent: Lane) -> Lane {
    if shape.element == 0 { ARRAYS + 1 + shape.size(0) / WORD % (LANES - 2) } else { parent }
}

/// Where one worker copies to, in one space.
#[derive(Clone, Copy)]
pub(super) struct Buffer {
    /// The copies from here to `free` are unscanned.
    scanned: Address,
    pub free: Span,
}

impl Buffer {
    pub fn new(free: Span) -> Self {
        Self { scanned: free.start, free }
    }

    fn take_unscanned(&mut self) -> Option<Span> {
        let copies =
            Span { start: std::mem::replace(&mut self.scanned, self.free.start), end: self.free.start };
        (!copies.is_empty()).then_some(copies)
    }
}

impl Scavenger<'_> {
    /// The object's new address, copying it if nobody has yet.
    #[inline(always)]
    pub(super) fn evacuate(&mut self, object: Object, shape: Option<Shape>) -> Address {
        let header = object.header();
        if let Some(copy) = header.forwarded() {
            return copy;
        }
        let shape = shape.unwrap_or_else(|| header.descriptor().shape);
        let size = object.size_as(shape);
        let lane =
            if header.age() < self.promotion_age { SURVIVOR } else { old_lane(shape, self.parent_lane) };
        let Some(place) = self.buffers[lane].free.take(size) else {
            return self.evacuate_slowly(object, header, size, old_lane(shape, self.parent_lane));
        };
        if let Some(copy) = object.forward(header, place, self.contended) {
            self.buffers[lane].free.start = place;
            return copy;
        }
        self.copy(object, header, size, place, lane);
        place
    }

    /// This worker has forwarded `object` to `place`.
    #[inline(always)]
    fn copy(&mut self, object: Object, header: Header, size: usize, place: Address, lane: Lane) {
        const HEADER: usize = size_of::<Header>();
        let (from, to) = ((object.address() + HEADER).cast::<u8>(), (place + HEADER).cast());
        // SAFETY: `place` is this worker's and has room, and nobody writes to the body of an original.
        // Other workers may be racing for its header, so that is not read again.
        unsafe {
            place.cast::<Header>().write(header.older());
            ptr::copy_nonoverlapping(from, to, size - HEADER);
        }
        if lane != SURVIVOR {
            self.starts.record(place, size, false);
        }
        self.unscanned |= 1 << lane;
        self.found.copied[usize::from(lane == SURVIVOR)][usize::from(header.age())] += size;
        self.links.reach(object.address());
    }

    #[cold]
    #[inline(never)]
    fn evacuate_slowly(&mut self, object: Object, header: Header, size: usize, old_lane: Lane) -> Address {
        let stays = header.age() < self.promotion_age;
        let (lane, own_place) = match stays.then(|| self.survivor_room(size)).flatten() {
            Some(own_place) => (SURVIVOR, own_place),
            None => (old_lane, self.old_room(old_lane, size)),
        };
        let place = own_place.unwrap_or(self.buffers[lane].free.start);
        if let Some(copy) = object.forward(header, place, self.contended) {
            return copy;
        }
        self.copy(object, header, size, place, lane);
        if own_place.is_none() {
            self.buffers[lane].free.start = place + size;
        } else {
            self.note_promoted(Span::at(place, size));
            // SAFETY: the copy is complete.
            self.tasks.push(Task::Window(unsafe { Object::at(place) }, Span::at(place, size)));
        }
        place
    }

    /// Finds room in the survivor space: a place of the object's own, or (`None`) in the buffer.
    fn survivor_room(&mut self, size: usize) -> Option<Option<Address>> {
        let (survivor, memory) = (self.spaces.target_survivor(), &self.spaces.memory);
        // A lone worker's buffer is at the top, so this way it wastes nothing.
        let unused = self.buffers[SURVIVOR].free;
        if !self.contended {
            survivor.give_back(unused);
            self.switch_buffer(SURVIVOR, Span::EMPTY);
        }
        if size > STRIDE || (size > SMALL_OBJECT && self.contended && unused.len() >= SMALL_OBJECT) {
            return survivor.carve(memory, size, size).map(|place| Some(place.start));
        }
        let Some(buffer) = survivor.carve(memory, size, SURVIVOR_BUFFER) else {
            // A larger object leaves room that smaller ones may still use.
            if size <= SMALL_OBJECT {
                self.promotion_age = 0;
            }
            return None;
        };
        self.switch_buffer(SURVIVOR, buffer);
        Some(None)
    }

    /// The same in the old generation, where there always is room.
    fn old_room(&mut self, lane: Lane, size: usize) -> Option<Address> {
        let (old, memory) = (&self.spaces.old, &self.spaces.memory);
        while size > self.buffers[lane].free.len() {
            if self.holes.is_empty() && size <= STRIDE {
                old.refill(memory, &mut self.holes);
            }
            let is_usable = |hole: &mut Span| size <= SMALL_OBJECT || size <= hole.len().min(STRIDE);
            let Some(hole) = self.holes.pop_if(is_usable) else {
                return Some(old.allocate(memory, size, usize::MAX).expect("there is no limit"));
            };
            if hole.start == self.buffers[lane].free.end {
                self.buffers[lane].free.end = hole.end;
            } else {
                self.switch_buffer(lane, hole);
            }
        }
        None
    }

    fn switch_buffer(&mut self, lane: Lane, free: Span) {
        if let Some(copies) = self.take_unscanned(lane) {
            self.tasks.push(Task::Copies(lane, copies));
        }
        self.buffers[lane] = Buffer::new(free);
    }

    #[inline]
    fn take_unscanned(&mut self, lane: Lane) -> Option<Span> {
        let copies = self.buffers[lane].take_unscanned()?;
        self.note_promoted(copies);
        Some(copies)
    }

    #[inline]
    pub(super) fn newest_copies(&mut self) -> Option<Task> {
        while self.unscanned != 0 {
            let lane = self.unscanned.trailing_zeros() as Lane;
            self.unscanned &= self.unscanned - 1;
            if let Some(copies) = self.take_unscanned(lane) {
                return Some(Task::Copies(lane, copies));
            }
        }
        None
    }

    #[inline]
    fn note_promoted(&mut self, copies: Span) {
        if self.is_marking() && copies.start < self.young_start {
            match self.found.promoted.last_mut() {
                Some(last) if last.end == copies.start => last.end = copies.end,
                _ => self.found.promoted.push(copies),
            }
        }
    }
}
