//! The collectors. This file has what they keep between pauses, and the phases of each.

mod compact;
mod cycle;
mod destructors;
mod gang;
mod inspect;
#[cfg(all(loom, test))]
#[path = "../../loom-tests/workers.rs"]
mod loom_tests;
mod mark;
mod off_heap;
mod pause;
mod scavenge;
mod share;
mod verify;
mod vtable;
mod weak;

use std::mem;

pub(crate) use cycle::CycleStep;
pub(crate) use destructors::Doomed;
pub(crate) use inspect::{Compacted, Snapshot};
pub(crate) use pause::{Pause, Roots};
pub(crate) use vtable::Vtable;

use self::compact::Forwarding;
use self::cycle::Cycle;
use self::destructors::Droppable;
use self::gang::Gang;
use self::mark::Marker;
use self::off_heap::OffHeapIndex;
use self::scavenge::{Ages, Scavenger};
use self::share::Team;
use crate::config::Settings;
use crate::object::{Dynamic, Header, Object};
use crate::os::{Address, Span, sanitizer};
use crate::space::{BLOCK, CARD, Logs, Spaces};

/// A trace calls for help after this many bytes, which take several times as long as a wake-up.
const WORTH_SHARING: usize = 192 << 10;

/// The same where pauses should be short, or the machine is busy: a helper that loses its core holds a
/// pause up for longer than this takes to copy.
const WORTH_A_STALL: usize = 8 << 20;
/// For how many young collections the machine counts as busy, once a helper has been late.
const WARY_COLLECTIONS: u32 = 32;

pub(crate) struct Collector {
    gang: Gang,
    dirty_cards: Vec<Address>,
    off_heap: OffHeapIndex,
    droppable: Droppable,
    cycle: Cycle,
    parallel_young: Option<bool>,
    parallel_full: Option<bool>,
    workers: usize,
    wants_short_pauses: bool,
    wary_collections: u32,
    /// Poison what is vacated, and mark in tiny slices.
    stress: bool,
    move_everything: bool,
}

pub(crate) struct YoungResult {
    /// Bytes by their age before the collection.
    pub promoted: Ages,
    pub kept: Ages,
    /// Bytes that those objects own off-heap.
    pub promoted_owned: usize,
    pub kept_owned: usize,
    /// Bytes of roots and off-heap containers that had to be looked through.
    pub searched: usize,
    /// Bytes of weak links whose keys had died.
    pub cleared_links: usize,
    /// The shares of the young objects with destructors that went each way.
    pub droppable_promoted: f64,
    pub droppable_kept: f64,
    pub workers: usize,
}

pub(crate) struct FullResult {
    pub live: usize,
    /// Bytes that live objects own off-heap.
    pub owned: usize,
    /// The live share of the last `recent` bytes of old space.
    pub recent_survival: f64,
    /// Bytes that were young.
    pub promoted: usize,
    pub workers: usize,
}

impl Collector {
    pub fn new(settings: &Settings) -> Self {
        Self {
            gang: Gang::default(),
            dirty_cards: Vec::new(),
            off_heap: OffHeapIndex::default(),
            droppable: Droppable::default(),
            cycle: Cycle::Idle,
            parallel_young: settings.parallel_young,
            parallel_full: settings.parallel_full,
            workers: settings.gc_threads,
            wants_short_pauses: settings.conc_mark_sweep,
            wary_collections: 0,
            stress: settings.scavenge_a_lot || settings.full_gc_a_lot,
            move_everything: settings.full_gc_a_lot,
        }
    }

    /// Takes over what the threads have noted since the last pause.
    ///
    /// # Safety
    ///
    /// The world is stopped, and these are the logs of all of the heap's threads.
    pub unsafe fn absorb<'a>(&mut self, spaces: &Spaces, logs: impl Iterator<Item = &'a mut Logs>) {
        let mut logs: Vec<_> = logs.collect();
        let cards = spaces.memory.cards();
        cards.gather(logs.iter_mut().map(|logs| &mut logs.cards), &mut self.dirty_cards);
        for logs in logs {
            self.droppable.young.append(&mut logs.droppable);
            for block in logs.off_heap_writes.drain() {
                self.off_heap.owners(block).for_each(|unit| cards.dirty(unit, &mut self.dirty_cards));
            }
            for address in logs.pretenured.drain(..) {
                // SAFETY: allocation wrote a header there, which is absent unless the object is whole.
                unsafe {
                    if *address.cast::<Header>() != Header::ABSENT {
                        self.adopt_pretenured(spaces, Object::at(address));
                    }
                }
            }
        }
    }

    /// Its first contents passed no barrier, so all its cards count as written to.
    fn adopt_pretenured(&mut self, spaces: &Spaces, object: Object) {
        let (memory, span) = (&spaces.memory, Span::at(object.address(), object.size()));
        memory.starts().record(span.start, span.len(), false);
        if self.is_marking() {
            memory.marks().set(span, false);
        }
        if object.descriptor().needs_trace {
            memory.cards().dirty_span(span, &mut self.dirty_cards);
        }
    }

    pub fn dirty_bytes(&self) -> usize {
        self.dirty_cards.len() * CARD
    }

    /// Copies the live young objects: those younger than `threshold` to the empty survivor space.
    pub fn collect_young(&mut self, pause: &mut Pause<'_>, threshold: u8) -> YoungResult {
        let (spaces, memory, marking) = (pause.spaces, &pause.spaces.memory, self.is_marking());
        // SAFETY: the world is stopped, `absorb` listed each card once, and only the leader queues them.
        let recruit = || unsafe { Scavenger::new(spaces, &self.dirty_cards, threshold, marking) };
        let mut scavenger = recruit();

        scavenger.queue_cards();
        pause.roots.iter().for_each(|roots| scavenger.scan_roots(roots.stack));
        pause.end_phase("Scan roots");

        let was_late = mem::take(&mut self.gang.was_late);
        self.wary_collections =
            if was_late { WARY_COLLECTIONS } else { self.wary_collections.saturating_sub(1) };
        let worth_sharing =
            if self.wants_short_pauses || self.wary_collections > 0 { WORTH_A_STALL } else { WORTH_SHARING };
        let mut team = team(&mut self.gang, self.workers, self.parallel_young);
        let workers = team.trace(&mut scavenger, |leader| leader.effort() > worth_sharing, recruit);
        pause.end_phase("Copy live objects");

        // SAFETY: the helpers have finished.
        let cleared_links = unsafe { weak::resolve(&mut scavenger) };
        let mut found = scavenger.finish();
        let (young_droppable, old_droppable) = (self.droppable.young.len(), self.droppable.old.len());
        self.droppable.follow_copies(memory, &mut pause.doomed);
        pause.end_phase("Process weak references and destructors");

        memory.cards().clean_all(&mut self.dirty_cards);
        found.remembered.iter().for_each(|&unit| memory.cards().dirty(unit, &mut self.dirty_cards));
        if let Cycle::Marking(cycle) = &mut self.cycle {
            cycle.absorb(spaces, &mut found);
        }
        self.off_heap.add(found.cell_owners);
        self.vacate_young(spaces);
        pause.end_phase("Update cards");

        let ([promoted, kept], [promoted_owned, kept_owned]) = (found.copied, found.owned);
        let [droppable_promoted, droppable_kept] =
            [self.droppable.old.len() - old_droppable, self.droppable.young.len()]
                .map(|count| count as f64 / young_droppable.max(1) as f64);
        YoungResult {
            searched: found.searched,
            cleared_links,
            promoted,
            kept,
            promoted_owned,
            kept_owned,
            droppable_promoted,
            droppable_kept,
            workers,
        }
    }

    /// Marks both generations, and slides everything alive into the old one.
    pub fn collect_full(&mut self, pause: &mut Pause<'_>, recent: usize) -> FullResult {
        let (spaces, memory, filled) = (pause.spaces, &pause.spaces.memory, pause.spaces.filled());
        // SAFETY: the world is stopped.
        unsafe { self.abandon_cycle(spaces) }
        memory.cards().clean_all(&mut self.dirty_cards);
        let mut team = team(&mut self.gang, self.workers, self.parallel_full);

        // SAFETY: as above.
        let recruit = || unsafe { Marker::whole_heap(memory) };
        let mut marker = recruit();
        pause.roots.iter().for_each(|roots| marker.scan_roots(roots.stack));
        let workers = team.trace(&mut marker, |leader| leader.scanned() > WORTH_SHARING, recruit);
        pause.end_phase("Mark live objects");

        // SAFETY: the helpers have finished.
        unsafe { weak::resolve(&mut marker) };
        let owned = marker.suspend().0.owned;
        self.droppable.keep_marked(memory, &mut pause.doomed);
        pause.end_phase("Process weak references and destructors");

        // Sliding alone leaves most objects in place, so the stress mode goes above the top and back.
        let bottom = spaces.old.extent.span.start;
        let goes_up = self.move_everything && filled[0].start == bottom;
        let forwarding = Forwarding::plan(
            memory,
            &filled,
            if goes_up { filled[0].end.align_up(BLOCK) + BLOCK } else { bottom },
        );
        let destination = forwarding.destination;
        spaces.old.extent.touch(memory, destination.end);
        sanitizer::permit(destination);
        let promoted = memory.marks().count(&filled[1..]);
        let recent_survival = memory.marks().share_of_last(recent, filled[0]);
        pause.end_phase("Compute new addresses");

        let relocate = &mut |target: &mut Address| *target = forwarding.new_address(*target);
        // SAFETY: the world is stopped, and the marks are complete. The list is not used until its
        // objects have moved.
        let cell_owners = unsafe {
            pause.roots.iter().for_each(|roots| roots.stack.scan(&mut Dynamic::new(relocate)));
            for object in &mut self.droppable.old {
                *object = Object::at(forwarding.new_address(object.address()));
            }
            compact::slide(spaces, &filled, forwarding, &mut team)
        };
        self.off_heap = OffHeapIndex::default();
        self.off_heap.add(cell_owners);
        pause.end_phase("Adjust pointers and move objects");

        // SAFETY: the workers have finished, and nothing is left outside `destination`.
        unsafe {
            filled.iter().for_each(|&space| memory.clear_marks(space));
            spaces.old.compacted(memory, destination);
            let start = if goes_up { filled[0].start } else { filled[0].start.max(destination.end) };
            memory.poison(Span { start, end: filled[0].end }, self.stress);
        }
        self.vacate_young(spaces);
        pause.end_phase("Clear marks");
        FullResult { live: destination.len(), owned, promoted, recent_survival, workers }
    }

    fn vacate_young(&self, spaces: &Spaces) {
        // SAFETY: everything alive has left, and so has everything that awaits its destructor.
        spaces.filled()[1..].iter().for_each(|&space| unsafe { spaces.memory.poison(space, self.stress) });
        spaces.evacuated();
    }

    /// Every object that has a destructor, for the end of the heap.
    ///
    /// # Safety
    ///
    /// The logs have been absorbed. The heap is never used again, but outlives the result.
    pub unsafe fn doom_everything(&mut self) -> Doomed {
        // SAFETY: the caller's promise.
        unsafe { Doomed::in_place(mem::take(&mut self.droppable)) }
    }
}

fn team(gang: &mut Gang, workers: usize, parallel: Option<bool>) -> Team<'_> {
    Team { gang, workers: if parallel == Some(false) { 1 } else { workers }, eager: parallel == Some(true) }
}
