//! Moving one object: where its copy goes, and which copies are still to be scanned.

use std::ptr;

use super::scavenger::{Scavenger, Task};
use crate::collect::vtable::STRIDE;
use crate::object::{Header, Object};
use crate::os::{AHEAD, Address, Span, WORD, prefetch};
use crate::space::{CARD, REGION, Region};
use crate::trace::Shape;

/// A larger object that misses the current buffer gets its own place rather than waste the rest.
const SMALL_OBJECT: usize = 256;
/// What a worker takes at a time. Each lane has a buffer, and together they fill under half a region.
const BUFFER: usize = 16 << 10;

/// Which of a worker's buffers a copy goes to. There is one for the survivor space, and the rest are old.
pub(crate) type Lane = usize;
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
    /// A young object's new address, copying it if nobody has yet.
    #[inline(always)]
    pub(super) fn evacuate(&mut self, object: Object, shape: Option<Shape>) -> Address {
        // What an object points to was usually made just before it.
        (1..=3).for_each(|lines| prefetch(object.address().with(object.address().get() - lines * CARD)));
        let header = object.header();
        if let Some(copy) = header.forwarded() {
            return copy;
        }
        let shape = shape.unwrap_or_else(|| header.descriptor().shape);
        let size = object.size_as(shape);
        let lane =
            if header.age() < self.promotion_age { SURVIVOR } else { old_lane(shape, self.parent_lane) };
        let Some(place) = self.buffers[lane].free.take(size) else {
            return self.evacuate_slowly(object, header, true);
        };
        if let Some(copy) = object.forward(header, place, self.contended) {
            self.buffers[lane].free.start = place;
            return copy;
        }
        self.copy(object, header, size, place, lane);
        self.found.survived[usize::from(lane == SURVIVOR)][usize::from(header.age())] += size;
        place
    }

    /// The same for an object of an old region that is being emptied.
    pub(super) fn evacuate_old(&mut self, object: Object) -> Address {
        let header = object.header();
        header.forwarded().unwrap_or_else(|| self.evacuate_slowly(object, header, false))
    }

    /// This worker has forwarded `object` to `place`.
    #[inline(always)]
    fn copy(&mut self, object: Object, header: Header, size: usize, place: Address, lane: Lane) {
        const HEADER: usize = size_of::<Header>();
        let (from, to) = ((object.address() + HEADER).cast::<u8>(), (place + HEADER).cast());
        // SAFETY: `place` is this worker's and has room, and nobody writes to the body of an original.
        // Other workers may be racing for its header, so that is not read again.
        unsafe {
            place.cast::<Header>().write(header.older_if(self.ages));
            ptr::copy_nonoverlapping(from, to, size - HEADER);
            if lane != SURVIVOR {
                Region::containing(place.get()).starts.record(place, size, false);
            }
        }
        // Where the copies go is seldom in the cache, and stores that wait for it soon hold everything up.
        prefetch(place + AHEAD);
        self.unscanned |= 1 << lane;
        self.ephemerons.reach(object.address());
    }

    #[cold]
    #[inline(never)]
    fn evacuate_slowly(&mut self, object: Object, header: Header, is_young: bool) -> Address {
        let shape = header.descriptor().shape;
        let (size, old_lane) = (object.size_as(shape), old_lane(shape, self.parent_lane));
        let may_stay_young = is_young && header.age() < self.promotion_age;
        let in_survivor =
            may_stay_young.then(|| self.survivor_room(size)).flatten().map(|room| (SURVIVOR, room));
        let Some((lane, room)) = in_survivor.or_else(|| Some((old_lane, self.old_room(old_lane, size)?)))
        else {
            return self.give_up_copying(object);
        };
        let place = if let Room::Own(place) = room { place } else { self.buffers[lane].free.start };
        if let Some(copy) = object.forward(header, place, self.contended) {
            return copy;
        }
        self.copy(object, header, size, place, lane);
        if is_young {
            self.found.survived[usize::from(lane == SURVIVOR)][usize::from(header.age())] += size;
        } else {
            self.found.evacuated += size;
        }
        match room {
            Room::InBuffer => self.buffers[lane].free.start = place + size,
            Room::Own(_) => {
                // SAFETY: the copy is complete.
                self.tasks.push(Task::Window(unsafe { Object::at(place) }, Span::at(place, size)))
            }
        }
        place
    }

    fn survivor_room(&mut self, size: usize) -> Option<Room> {
        let (survivor, pool) = (self.scene.spaces.survivor(), &self.scene.spaces.pool);
        // A lone worker's buffer is at the top, so this way it wastes nothing.
        let unused = self.buffers[SURVIVOR].free;
        if !self.contended {
            survivor.give_back(unused);
            self.switch_buffer(SURVIVOR, Span::EMPTY);
        }
        let is_alone =
            size > STRIDE || (size > SMALL_OBJECT && self.contended && unused.len() >= SMALL_OBJECT);
        let Some(bytes) = survivor.budget.take(size, if is_alone { size } else { BUFFER }) else {
            // A larger object leaves room that smaller ones may still use.
            if size <= SMALL_OBJECT {
                self.promotion_age = 0;
            }
            return None;
        };
        // If the system refuses a region, the budget stays spent, and so it is not asked for many more.
        let buffer = survivor.carve(pool, false, size, bytes).ok()?;
        survivor.budget.give_back(bytes - buffer.len());
        if is_alone {
            return Some(Room::Own(buffer.start));
        }
        self.switch_buffer(SURVIVOR, buffer);
        Some(Room::InBuffer)
    }

    fn old_room(&mut self, lane: Lane, size: usize) -> Option<Room> {
        let rest = self.buffers[lane].free;
        if size <= rest.len() {
            return Some(Room::InBuffer);
        }
        let is_alone = size > STRIDE || (size > SMALL_OBJECT && rest.len() >= SMALL_OBJECT);
        let hole = self.take_hole(size, if is_alone { size } else { BUFFER })?;
        if is_alone {
            return Some(Room::Own(hole.start));
        }
        // A buffer can run on, but not into the next region.
        if hole.start == rest.end && !hole.start.get().is_multiple_of(REGION) {
            self.buffers[lane].free.end = hole.end;
        } else {
            self.switch_buffer(lane, hole);
        }
        Some(Room::InBuffer)
    }

    fn take_hole(&mut self, least: usize, wanted: usize) -> Option<Span> {
        self.open.as_mut().and_then(|open| open.take(least, wanted)).or_else(|| {
            let (spaces, orders) = (self.scene.spaces, self.scene.orders);
            let limit = if self.contended { usize::MAX } else { orders.footprint_limit };
            spaces.old.reopen(&mut self.open, &spaces.pool, least, limit);
            self.open.as_mut()?.take(least, wanted)
        })
    }

    fn switch_buffer(&mut self, lane: Lane, free: Span) {
        if let Some(copies) = self.buffers[lane].take_unscanned() {
            self.tasks.push(Task::Copies(lane, copies));
        }
        self.buffers[lane] = Buffer::new(free);
    }

    #[inline]
    pub(super) fn newest_copies(&mut self) -> Option<Task> {
        while self.unscanned != 0 {
            let lane = self.unscanned.trailing_zeros() as Lane;
            self.unscanned &= self.unscanned - 1;
            if let Some(copies) = self.buffers[lane].take_unscanned() {
                return Some(Task::Copies(lane, copies));
            }
        }
        None
    }
}

/// Where a copy can go.
#[derive(Clone, Copy)]
enum Room {
    InBuffer,
    Own(Address),
}
