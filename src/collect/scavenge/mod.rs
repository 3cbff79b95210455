//! The young collection's copier.
//!
//! This is Cheney's algorithm, in which the unscanned copies are the queue. It is hierarchical: when
//! scanning an object makes new copies, the older ones are put aside and the new ones are scanned first,
//! so that children land near their parents. What is put aside is also what other workers can take.

mod evacuate;

use std::ops::Range;

use self::evacuate::{ARRAYS, Buffer, LANES, Lane, SURVIVOR};
use super::off_heap::{CellsSeen, Ownership};
use super::share::{Worker, older_half};
use super::vtable::Vtable;
use super::weak::{LinkTracer, Links};
use crate::object::{Dynamic, Link, MAX_AGE, Object, Scanner};
use crate::os::{Address, Span, prefetch};
use crate::roots::RootStack;
use crate::space::{CARD, Spaces, Starts};
use crate::trace::{Shape, Tracer};

/// Large arrays are scanned, and shared, in windows of this many bytes.
pub(super) const STRIDE: usize = 4 << 10;
const CARDS_PER_TASK: usize = 64;

pub(super) type Ages = [usize; MAX_AGE as usize + 1];

pub(super) enum Task {
    /// Copies that lie side by side.
    Copies(Lane, Span),
    /// Part of one object.
    Window(Object, Span),
    /// Part of the list of dirty cards.
    Cards(Range<usize>),
}

/// What a young collection learns.
#[derive(Default)]
pub(super) struct Findings {
    /// Bytes promoted and bytes kept young, by their age before this collection.
    pub copied: [Ages; 2],
    /// Bytes owned off-heap by the same two groups.
    pub owned: [usize; 2],
    /// Bytes of roots, and of containers that dirty cards own, which a smaller Eden would not reduce.
    pub searched: usize,
    /// Old units that still point to young objects.
    pub remembered: Vec<Address>,
    pub cell_owners: Vec<Ownership>,
    /// For a marking in progress: where promoted objects went.
    pub promoted: Vec<Span>,
    /// For a marking in progress: the unmarked old objects that were seen.
    pub shaded: Vec<Object>,
    /// For a marking in progress: the links whose keys are old.
    pub old_keyed: Vec<Link>,
}

pub(crate) struct Scavenger<'a> {
    /// Pointers below this are of no interest.
    floor: usize,
    young_start: Address,
    /// The unit being scanned. A root counts as young.
    unit: Address,
    /// The tenuring threshold, or zero once the survivor space is full.
    promotion_age: u8,
    contended: bool,
    buffers: [Buffer; LANES],
    /// A bit for each lane that may have unscanned copies.
    unscanned: u32,
    /// Bytes looked through outside the heap.
    searched: usize,
    /// The lane of the copies being scanned, if they are old.
    parent_lane: Lane,
    holes: Vec<Span>,
    tasks: Vec<Task>,
    links: Links,
    cells: CellsSeen,
    found: Findings,
    starts: Starts<'a>,
    spaces: &'a Spaces,
    dirty_cards: &'a [Address],
}

impl<'a> Scavenger<'a> {
    /// # Safety
    ///
    /// The world stays stopped while this lives. `dirty_cards` lists every dirty card once, and the
    /// scavengers of one collection together scan each card and each root stack once.
    pub(super) unsafe fn new(
        spaces: &'a Spaces,
        dirty_cards: &'a [Address],
        threshold: u8,
        marking: bool,
    ) -> Self {
        let young_start = spaces.memory.young.start;
        Self {
            floor: if marking { 0 } else { young_start.get() },
            young_start,
            unit: young_start,
            promotion_age: threshold,
            contended: false,
            buffers: [Buffer::new(Span::EMPTY); LANES],
            unscanned: 0,
            searched: 0,
            parent_lane: ARRAYS,
            holes: Vec::new(),
            tasks: Vec::new(),
            links: Links::default(),
            cells: CellsSeen::new(spaces.memory.heap),
            found: Findings::default(),
            starts: spaces.memory.starts(),
            spaces,
            dirty_cards,
        }
    }

    pub(super) fn scan_roots(&mut self, stack: &RootStack) {
        self.unit = self.young_start;
        let floor = self.floor;
        let watcher = &mut |target: &mut Address| self.edge(target, None);
        let mut visitor = Dynamic { floor, ..Dynamic::new(watcher) };
        // SAFETY: the world is stopped.
        unsafe { stack.scan(&mut visitor) }
        self.found.searched += visitor.searched;
    }

    pub(super) fn queue_cards(&mut self) {
        let count = self.dirty_cards.len();
        let tasks = (0..count)
            .step_by(CARDS_PER_TASK)
            .map(|from| Task::Cards(from..count.min(from + CARDS_PER_TASK)));
        self.tasks.extend(tasks.rev());
    }

    /// About how many bytes of copying the work so far, and the cards, amount to.
    pub(super) fn effort(&self) -> usize {
        self.found.copied.as_flattened().iter().sum::<usize>() + self.dirty_cards.len() * 2 * CARD
    }

    pub(super) fn finish(mut self) -> Findings {
        self.spaces.target_survivor().give_back(self.buffers[SURVIVOR].free);
        self.holes
            .extend(self.buffers[ARRAYS..].iter().map(|buffer| buffer.free).filter(|free| !free.is_empty()));
        self.spaces.old.give_back(&mut self.holes);
        self.found.cell_owners.append(&mut self.cells.owners);
        self.found
    }

    fn is_marking(&self) -> bool {
        self.floor == 0
    }

    #[inline]
    fn scan_copies(&mut self, lane: Lane, mut copies: Span) {
        self.parent_lane = lane.max(ARRAYS);
        while !copies.is_empty() {
            // SAFETY: copies lie side by side, and each range of them is scanned by one worker, once.
            copies.start = unsafe {
                let object = Object::at(copies.start);
                copies.start + (Vtable::of(object).scavenge)(object, object.whole(), self)
            };
            if self.unscanned != 0 && !copies.is_empty() {
                return self.tasks.push(Task::Copies(lane, copies));
            }
        }
    }

    fn scan_window(&mut self, object: Object, window: Span) {
        self.parent_lane = ARRAYS;
        if let Some(window) = narrow(object, window, |rest| self.tasks.push(Task::Window(object, rest))) {
            // SAFETY: the windows on an object are disjoint.
            unsafe { (Vtable::of(object).scavenge)(object, window, self) };
        }
    }

    fn scan_cards(&mut self, range: Range<usize>) {
        // Old objects were measured when they were promoted.
        let (owned, searched) = (self.found.owned, self.searched);
        let (spaces, cards) = (self.spaces, self.dirty_cards);
        self.parent_lane = ARRAYS;
        for index in range.clone() {
            if self.unscanned != 0 {
                self.tasks.push(Task::Cards(index..range.end));
                break;
            }
            if let Some(&ahead) = cards.get(index + 16) {
                prefetch(ahead);
                prefetch(ahead.with(ahead.get() - CARD));
                self.starts.prefetch(ahead);
            }
            // SAFETY: the card is dirty, and `scan_card` gives each unit to one card only.
            unsafe {
                spaces.scan_card(cards[index], |object, window| {
                    (Vtable::of(object).scavenge)(object, window, self);
                });
            }
        }
        self.found.owned = owned;
        self.found.searched += self.searched - searched;
    }

    #[inline(never)]
    fn remember(&mut self) {
        if self.found.remembered.last() != Some(&self.unit) {
            self.found.remembered.push(self.unit);
        }
    }

    #[inline(never)]
    fn shade(&mut self, target: Address) {
        if !self.spaces.memory.marks().is_set(target) {
            // SAFETY: a traced pointer leads to an object.
            self.found.shaded.push(unsafe { Object::at(target) });
        }
    }
}

/// Halves a window on a large object down to one stride, deferring the other halves. Returns what is
/// left, unless there is nothing to scan.
#[inline]
pub(super) fn narrow(object: Object, mut window: Span, mut defer: impl FnMut(Span)) -> Option<Span> {
    let descriptor = object.descriptor();
    while descriptor.needs_trace && descriptor.shape.element != 0 && window.len() > STRIDE {
        let middle = window.start + window.len() / 2;
        defer(Span { start: middle, end: window.end });
        window.end = middle;
    }
    descriptor.needs_trace.then_some(window)
}

impl Tracer for Scavenger<'_> {
    #[inline(always)]
    fn edge(&mut self, target: &mut Address, shape: Option<Shape>) {
        if target.get() < self.floor {
            return;
        }
        if *target < self.young_start {
            return self.shade(*target);
        }
        // SAFETY: a traced pointer leads to an object. Each is visited once, so it is not yet a copy.
        let copy = self.evacuate(unsafe { Object::at(*target) }, shape);
        *target = copy;
        if (self.unit < self.young_start) & (copy >= self.young_start) {
            self.remember();
        }
    }

    #[inline(always)]
    fn cell(&mut self, position: usize) {
        if self.cells.is_off_heap(position) && self.unit < self.young_start {
            self.cells.note(position, self.unit);
        }
    }

    #[inline(always)]
    fn searches(&mut self, bytes: usize) {
        self.searched += bytes;
    }

    #[inline(always)]
    fn owns(&mut self, bytes: usize) {
        self.found.owned[usize::from(self.unit >= self.young_start)] += bytes;
    }
}

impl Scanner for Scavenger<'_> {
    #[inline(always)]
    fn unit(&mut self, start: Address) {
        self.unit = start;
    }

    fn link(&mut self, link: Link) {
        self.links.found.push(link);
    }
}

impl Worker for Scavenger<'_> {
    type Packet = Vec<Task>;

    fn step(&mut self) -> bool {
        for done in 0..64 {
            match self.newest_copies().or_else(|| self.tasks.pop()) {
                Some(Task::Copies(lane, copies)) => self.scan_copies(lane, copies),
                Some(Task::Window(object, window)) => self.scan_window(object, window),
                Some(Task::Cards(range)) => self.scan_cards(range),
                None => return done > 0,
            }
        }
        true
    }

    fn split(&mut self) -> Option<Vec<Task>> {
        (self.tasks.len() > 1).then(|| older_half(&mut self.tasks))
    }

    fn accept(&mut self, packet: Vec<Task>) {
        self.tasks.extend(packet);
    }

    fn set_contended(&mut self, contended: bool) {
        self.contended = contended;
    }

    fn merge(&mut self, mut helper: Self) {
        self.links.found.append(&mut helper.links.found);
        let (ours, mut theirs) = (&mut self.found, helper.finish());
        let copied = ours.copied.as_flattened_mut().iter_mut().zip(theirs.copied.as_flattened());
        copied.chain(ours.owned.iter_mut().zip(&theirs.owned)).for_each(|(sum, bytes)| *sum += bytes);
        ours.searched += theirs.searched;
        ours.remembered.append(&mut theirs.remembered);
        ours.cell_owners.append(&mut theirs.cell_owners);
        ours.promoted.append(&mut theirs.promoted);
        ours.shaded.append(&mut theirs.shaded);
    }
}

impl LinkTracer for Scavenger<'_> {
    fn links(&mut self) -> &mut Links {
        &mut self.links
    }

    fn is_alive(&self, key: Address) -> bool {
        // SAFETY: a key that has not been cleared is an object.
        key < self.young_start || unsafe { Object::at(key) }.header().forwarded().is_some()
    }

    fn keep(&mut self, link: Link) {
        self.unit = link.object().address();
        // SAFETY: links are resolved by a lone worker.
        unsafe {
            link.update(|fields| {
                match &mut fields.key {
                    Some(key) if *key >= self.young_start => self.edge(key, None),
                    // Shading the key would make the link strong, so the marker must decide.
                    _ if self.is_marking() => self.found.old_keyed.push(link),
                    _ => {}
                }
                fields.value.iter_mut().for_each(|value| self.edge(value, None));
            });
        }
    }
}
