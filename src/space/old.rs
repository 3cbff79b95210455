//! The old generation's free space: a top, and after a mark-sweep cycle the holes below it.
//!
//! Memory is handed out in whole cards and filled from its start. So no card is shared between an
//! object that a worker is promoting and one that another is scanning, and the first word of a card
//! with an object in it is always part of one.

use super::bitmap::BLOCK;
use super::cards::CARD;
use super::holes::{Holes, free_bytes};
use super::memory::{Extent, Memory};
use crate::os::{Address, Span, sanitizer};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Mutex};

/// What a worker takes at a time for promotion, in a small and in a large old generation.
const BUFFER: (usize, usize) = (1 << 10, 32 << 10);

pub struct Old {
    pub extent: Extent,
    free: Mutex<Free>,
    /// Below this, the last cycle's marks say what is alive. Above it, everything is.
    swept_end: AtomicUsize,
}

struct Free {
    /// From the first object to the top. It starts above the reservation only under stress.
    filled: Span,
    /// Bytes of `filled` that can still be handed out.
    in_holes: usize,
    /// Holes that a worker took and did not use.
    spare: Vec<Span>,
    holes: Holes,
}

impl Free {
    fn without_holes(filled: Span) -> Self {
        Self { filled, in_holes: 0, spare: Vec::new(), holes: Holes::new(Span::EMPTY) }
    }
}

impl Old {
    pub(super) fn new(extent: Extent) -> Self {
        let free = Mutex::new(Free::without_holes(Span::at(extent.span.start, 0)));
        Self { extent, free, swept_end: AtomicUsize::new(0) }
    }

    /// From the first object to the top, holes included.
    pub fn filled(&self) -> Span {
        self.free.lock().filled
    }

    pub fn used(&self) -> usize {
        let free = self.free.lock();
        free.filled.len() - free.in_holes
    }

    /// Room for one object, unless that would fill more than `limit` bytes.
    pub fn allocate(&self, memory: &Memory, size: usize, limit: usize) -> Option<Address> {
        let (free, size) = (&mut *self.free.lock(), size.next_multiple_of(CARD));
        if let Some(hole) = free.holes.fit(&memory.occupied(), size) {
            free.in_holes -= size;
            return Some(occupy(memory, hole).start);
        }
        (free.filled.len() + size <= limit).then(|| self.raise_top(memory, free, size).start)
    }

    /// Gives a worker, whose `holes` are used up, some more. It takes them from the back.
    pub fn refill(&self, memory: &Memory, holes: &mut Vec<Span>) {
        let free = &mut *self.free.lock();
        let wanted = (free.filled.len() / 256).clamp(BUFFER.0, BUFFER.1).next_multiple_of(CARD);
        let mut taken = 0;
        while taken < wanted {
            let spare = free.spare.pop();
            let swept = || free.holes.sweep(&memory.occupied(), wanted).map(|hole| occupy(memory, hole));
            let Some(hole) = spare.or_else(swept) else { break };
            taken += hole.len();
            holes.push(hole);
        }
        free.in_holes -= taken;
        holes.reverse();
        if holes.is_empty() {
            holes.push(self.raise_top(memory, free, wanted));
        }
    }

    /// Takes back the untouched ends of what [`Self::refill`] gave out.
    pub fn give_back(&self, holes: &mut Vec<Span>) {
        let free = &mut *self.free.lock();
        holes.sort_unstable_by_key(|hole| hole.start);
        for hole in holes.drain(..).rev().map(|hole| Span { start: hole.start.align_up(CARD), end: hole.end })
        {
            if hole.is_empty() {
                continue;
            }
            if hole.end == free.filled.end && hole.start.get() >= self.swept_end.load(Relaxed) {
                free.filled.end = hole.start;
            } else {
                free.in_holes += hole.len();
                free.spare.push(hole);
            }
        }
    }

    fn raise_top(&self, memory: &Memory, free: &mut Free, bytes: usize) -> Span {
        let taken = Span::at(free.filled.end, bytes);
        self.extent.touch(memory, taken.end);
        sanitizer::permit(taken);
        free.filled.end = taken.end;
        taken
    }

    /// For each word of `card`, whether it may belong to an object that is not known to be dead.
    #[inline(always)]
    pub fn occupied_words(&self, memory: &Memory, card: Address) -> u8 {
        if card.get() < self.swept_end.load(Relaxed) { memory.occupied().card(card) } else { u8::MAX }
    }

    pub fn may_be_alive(&self, memory: &Memory, object: Address) -> bool {
        object.get() >= self.swept_end.load(Relaxed) || memory.occupied().is_set(object)
    }

    /// Compaction has left exactly `objects`.
    ///
    /// # Safety
    ///
    /// The world is stopped, and no worker is running.
    pub unsafe fn compacted(&self, memory: &Memory, objects: Span) {
        let start = self.extent.span.start;
        let swept = Span { start, end: start.with(self.swept_end.swap(0, Relaxed).max(start.get())) };
        // SAFETY: the caller's promise.
        unsafe { memory.clear_occupied(swept) }
        *self.free.lock() =
            Free::without_holes(Span { start: objects.start, end: objects.end.align_up(CARD) });
    }

    /// Marking has finished: from now on, what is not marked is dead. Returns the range that the marks
    /// cover, whose holes stay closed until [`Self::open_holes`].
    pub fn adopt_marks(&self, memory: &Memory) -> Span {
        let free = &mut *self.free.lock();
        // A whole number of blocks, so that a block of the bitmap is never half in force.
        self.raise_top(memory, free, free.filled.end.align_up(BLOCK) - free.filled.end);
        *free = Free::without_holes(free.filled);
        memory.swap_bitmaps();
        self.swept_end.store(free.filled.end.get(), Relaxed);
        free.filled
    }

    /// The bytes in the holes of `span`, which is made of whole blocks.
    pub fn measure_holes(&self, memory: &Memory, span: Span) -> usize {
        let blocks =
            (0..span.len()).step_by(BLOCK).map(|offset| memory.occupied().block(span.start + offset));
        blocks.map(free_bytes).sum()
    }

    /// Poisons the dead objects in `span`, whose holes are still closed.
    ///
    /// # Safety
    ///
    /// The world is stopped, and none of them awaits its destructor.
    pub unsafe fn poison_the_dead(&self, memory: &Memory, span: Span) {
        let mut start = span.start;
        for alive in memory.occupied().runs(span).chain([Span::at(span.end, 0)]) {
            // SAFETY: the caller's promise.
            unsafe { memory.poison(Span { start, end: alive.start }, true) }
            start = alive.end;
        }
    }

    pub fn measure_live(&self, memory: &Memory, span: Span) -> usize {
        memory.occupied().count(&[span])
    }

    /// Lets allocation use the holes of `swept`, which hold `bytes` and no object awaiting its destructor.
    pub fn open_holes(&self, swept: Span, bytes: usize) {
        let free = &mut *self.free.lock();
        free.in_holes += bytes;
        free.holes = Holes::new(swept);
    }
}

fn occupy(memory: &Memory, hole: Span) -> Span {
    sanitizer::permit(hole);
    memory.starts().forget(hole);
    memory.occupied().set(hole, false);
    hole
}
