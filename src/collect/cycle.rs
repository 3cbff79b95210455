//! A mark-sweep cycle of the old generation, done in slices that follow young collections.
//!
//! It marks by incremental update. While it does, the barrier also dirties a card for an unmarked old
//! pointer, and each young collection reports the unmarked old objects that it sees in roots, young
//! objects and dirty cards. So every young collection is a preclean, and the first that leaves the
//! marker with nothing to do in its pause is the remark. Promoted objects are marked at once, since
//! the copier has just scanned them.

use std::mem;
use std::time::Instant;

use super::destructors::Doomed;
use super::mark::{Marker, Marking};
use super::off_heap::OffHeapIndex;
use super::scavenge::Findings;
use super::share::Worker;
use super::weak::{self, LinkTracer};
use super::{Collector, Pause};
use crate::object::{Link, Object, Scanner};
use crate::os::{HUGE_PAGE, Span};
use crate::space::Spaces;
use crate::trace::Tracer;

/// Destructors run outside the pause, but the collecting thread waits for them all the same.
const DESTRUCTORS_PER_SLICE: usize = 8 << 10;
/// The clock is read once for this many list entries.
const BATCH: usize = 512;

/// How far a pause got with the cycle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CycleStep {
    InitialMark,
    /// Marking and precleaning.
    Mark,
    Remark,
    /// Queueing the destructors of dead objects, and clearing the spare bitmap.
    Sweep,
}

impl CycleStep {
    pub(crate) fn name(self) -> &'static str {
        match self {
            CycleStep::InitialMark => "Initial Mark",
            CycleStep::Mark => "Mark",
            CycleStep::Remark => "Remark",
            CycleStep::Sweep => "Sweep",
        }
    }
}

#[derive(Default)]
pub(super) enum Cycle {
    #[default]
    Idle,
    Marking(Box<MarkingCycle>),
    Sweeping(Sweep),
}

#[derive(Default)]
pub(super) struct MarkingCycle {
    marking: Marking,
    /// Replaces the collector's index, which may list dead owners, when marking ends.
    off_heap: OffHeapIndex,
    /// Young links with old keys. They move, so this holds only until the next young collection.
    young_links: Vec<Link>,
    /// How many of the links that wait for their keys have had a second look.
    links_revisited: usize,
    has_begun: bool,
}

pub(super) struct Sweep {
    swept: Span,
    /// The part whose holes have not been measured.
    rest: Span,
    hole_bytes: usize,
    /// Holes beyond this many bytes go back to the system. The first ones are about to be filled.
    holes_to_keep: usize,
    live: usize,
    /// The entries of the old destructor list below this have not been checked.
    unchecked: usize,
    owned: usize,
}

/// What a finished cycle found.
pub(crate) struct CycleResult {
    pub live: usize,
    /// Bytes that live old objects own off-heap.
    pub owned: usize,
}

impl MarkingCycle {
    /// Takes over what a young collection saw of the old generation.
    pub fn absorb(&mut self, spaces: &Spaces, found: &mut Findings) {
        let memory = &spaces.memory;
        found.promoted.iter().for_each(|&copies| memory.marks().set(copies, false));
        self.marking.owned += found.owned[0];
        // An unmarked owner may be dead; if it is not, the marker comes to it later.
        self.off_heap.add(found.cell_owners.iter().copied().filter(|&(_, unit)| memory.marks().is_set(unit)));

        // SAFETY: the young collection's pause goes on, and a cycle never moves old objects.
        let mut marker = unsafe { Marker::resume(memory, mem::take(&mut self.marking)) };
        found.shaded.iter().for_each(|object| marker.edge(&mut object.address(), None));
        self.young_links.clear();
        for &link in &found.old_keyed {
            let address = link.object().address();
            if memory.is_young(address) {
                self.young_links.push(link);
            } else if memory.marks().is_set(address) {
                marker.link(link);
            }
        }
        self.marking = marker.suspend().0;
    }

    /// Returns whether marking is complete.
    unsafe fn mark(&mut self, spaces: &Spaces, deadline: Instant, stress: bool) -> bool {
        // SAFETY: the world is stopped, and a cycle never moves old objects.
        let mut marker = unsafe { Marker::resume(&spaces.memory, mem::take(&mut self.marking)) };
        if stress {
            // Even a tiny heap is then marked in many slices, with mutation in between.
            marker.objects_per_step = 2;
        }
        let mut is_complete = false;
        while !is_complete {
            marker.step();
            is_complete = marker.is_idle() && !revisit_links(&mut marker, &mut self.links_revisited);
            if stress || Instant::now() >= deadline {
                break;
            }
        }
        if is_complete {
            marker.links().found.append(&mut self.young_links);
            // SAFETY: the world is stopped, and this is the only worker.
            unsafe { weak::resolve(&mut marker) };
        }
        let (marking, cell_owners) = marker.suspend();
        self.marking = marking;
        self.off_heap.add(cell_owners);
        self.off_heap.sort();
        is_complete
    }
}

/// Settles a batch of the links whose keys were marked after them, which keeps those out of the
/// remark. Returns false if there were none to look at.
fn revisit_links(marker: &mut Marker<'_>, revisited: &mut usize) -> bool {
    for looked_at in 0..BATCH {
        let Some(&link) = marker.links().found.get(*revisited) else { return looked_at > 0 };
        if link.get().key.is_none_or(|key| marker.is_alive(key)) {
            marker.links().found.swap_remove(*revisited);
            marker.keep(link);
        } else {
            *revisited += 1;
        }
    }
    true
}

impl Collector {
    pub fn is_marking(&self) -> bool {
        matches!(self.cycle, Cycle::Marking(_))
    }

    pub fn is_in_cycle(&self) -> bool {
        !matches!(self.cycle, Cycle::Idle)
    }

    /// The young collection that follows is the initial mark.
    pub fn begin_cycle(&mut self) {
        debug_assert!(!self.is_in_cycle());
        self.cycle = Cycle::Marking(Box::default());
    }

    /// Works on the cycle until about `deadline`, and says how far that got.
    ///
    /// # Safety
    ///
    /// This pause began with a young collection.
    pub unsafe fn advance_cycle(
        &mut self,
        pause: &mut Pause<'_>,
        deadline: Instant,
    ) -> Option<(CycleStep, Option<CycleResult>)> {
        let (spaces, doomed) = (pause.spaces, &mut pause.doomed);
        match &mut self.cycle {
            Cycle::Idle => None,
            Cycle::Marking(cycle) => {
                let has_begun = mem::replace(&mut cycle.has_begun, true);
                // SAFETY: the caller's promise.
                if !has_begun || !unsafe { cycle.mark(spaces, deadline, self.stress) } {
                    return Some((if has_begun { CycleStep::Mark } else { CycleStep::InitialMark }, None));
                }
                let (owned, swept) = (cycle.marking.owned, spaces.old.adopt_marks(&spaces.memory));
                let holes_to_keep = 2 * cycle.marking.scanned + (16 << 20);
                self.off_heap = mem::take(&mut cycle.off_heap);
                self.forget_cards_of_the_dead(spaces);
                let unchecked = self.droppable.old.len();
                self.cycle = Cycle::Sweeping(Sweep {
                    swept,
                    rest: swept,
                    hole_bytes: 0,
                    holes_to_keep,
                    live: 0,
                    unchecked,
                    owned,
                });
                Some((CycleStep::Remark, None))
            }
            Cycle::Sweeping(sweep) => {
                // SAFETY: the caller's promise.
                let is_done = sweep.reap(spaces, &mut self.droppable.old, deadline, doomed)
                    && unsafe { sweep.measure(spaces, deadline, self.stress) };
                let result = is_done.then_some(CycleResult { live: sweep.live, owned: sweep.owned });
                if is_done {
                    spaces.old.open_holes(sweep.swept, sweep.hole_bytes);
                    self.cycle = Cycle::Idle;
                }
                Some((CycleStep::Sweep, result))
            }
        }
    }

    /// A card with nothing alive in it is about to become a hole, and must not be scanned then.
    fn forget_cards_of_the_dead(&mut self, spaces: &Spaces) {
        self.dirty_cards.retain(|&card| {
            let is_dead = spaces.old.occupied_words(&spaces.memory, card) == 0;
            if is_dead {
                spaces.memory.cards().clean(card);
            }
            !is_dead
        });
    }

    /// Drops a cycle that compaction overtakes, and leaves the marks clear.
    ///
    /// # Safety
    ///
    /// The world is stopped.
    pub(super) unsafe fn abandon_cycle(&mut self, spaces: &Spaces) {
        if !matches!(mem::take(&mut self.cycle), Cycle::Idle) {
            // SAFETY: the caller's promise.
            unsafe { spaces.memory.clear_marks(spaces.old.filled()) }
        }
    }
}

impl Sweep {
    /// Queues the destructors of dead objects. Returns whether all are queued.
    fn reap(
        &mut self,
        spaces: &Spaces,
        list: &mut Vec<Object>,
        deadline: Instant,
        doomed: &mut Doomed,
    ) -> bool {
        let mut queued = 0;
        while self.unchecked > 0 {
            self.unchecked -= 1;
            if !spaces.old.may_be_alive(&spaces.memory, list[self.unchecked].address()) {
                doomed.push(list.swap_remove(self.unchecked));
                queued += 1;
            }
            if queued == DESTRUCTORS_PER_SLICE
                || (self.unchecked.is_multiple_of(BATCH) && Instant::now() >= deadline)
            {
                break;
            }
        }
        self.unchecked == 0
    }

    /// Adds up the holes, and clears the bitmap for the next cycle. Returns whether that is complete.
    unsafe fn measure(&mut self, spaces: &Spaces, deadline: Instant, stress: bool) -> bool {
        let memory = &spaces.memory;
        while !self.rest.is_empty() {
            let part = Span {
                start: self.rest.start,
                end: self.rest.end.min((self.rest.start + 1).align_up(HUGE_PAGE)),
            };
            let holes = spaces.old.measure_holes(memory, part);
            self.hole_bytes += holes;
            self.live += spaces.old.measure_live(memory, part);
            self.rest.start = part.end;
            // SAFETY: the world is stopped, and holes are still closed and hold no destructor.
            unsafe {
                memory.clear_marks(part);
                if stress || cfg!(tenure_asan) {
                    spaces.old.poison_the_dead(memory, part);
                }
                if holes == HUGE_PAGE && self.hole_bytes > self.holes_to_keep {
                    memory.release(part);
                }
            }
            if Instant::now() >= deadline {
                break;
            }
        }
        self.rest.is_empty()
    }
}
