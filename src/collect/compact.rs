//! Sliding compaction, after Kermany and Petrank's Compressor (PLDI 2006).
//!
//! An object's new address is the start of the destination plus the live bytes before it, which the
//! mark bitmap and one offset per block give without a forwarding pointer. Unlike the paper, this
//! moves objects in place: workers fix the pointers in a chunk at the same time, and one at a time
//! slides the chunks that are ready, in address order. None waits for another, which may have lost its core.

use std::ptr;

use super::off_heap::{CellsSeen, Ownership};
use super::share::Team;
use super::vtable::Vtable;
use crate::object::{Link, Object, Scanner};
use crate::os::{Address, BitCounter, HUGE_PAGE, Span, WORD, prefetch};
use crate::space::{BLOCK, Bitmap, CARD, Memory, Spaces, Table};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicUsize, Mutex};
use crate::trace::{Shape, Tracer};

/// Small enough to be still in the cache when it slides.
const CHUNK: usize = 128 << 10;

/// Where every marked object is going.
#[derive(Clone, Copy)]
pub(super) struct Forwarding<'a> {
    /// The dense prefix ends here: nothing below it moves.
    first_gap: Address,
    marks: Bitmap<'a>,
    offsets: Table<'a, AtomicUsize, BLOCK>,
    counter: BitCounter,
    pub destination: Span,
}

impl<'a> Forwarding<'a> {
    /// Plans to slide everything that is marked in `filled` to `start`.
    pub fn plan(memory: &'a Memory, filled: &[Span; 3], start: Address) -> Self {
        let (marks, offsets, counter) = (memory.marks(), memory.offsets(), BitCounter::detect());
        let mut end = start;
        for space in filled {
            for block in (0..space.len()).step_by(BLOCK).map(|offset| space.start + offset) {
                offsets.at(block.get()).store(end.get(), Relaxed);
                end = end + counter.count(marks.block(block)) * WORD;
            }
        }
        let first_gap =
            if start == filled[0].start { marks.find(filled[0], |bits| !bits) } else { memory.heap.start };
        Self { first_gap, marks, offsets, counter, destination: Span { start, end } }
    }

    #[inline(always)]
    pub fn new_address(&self, object: Address) -> Address {
        if object < self.first_gap {
            return object;
        }
        object.with(
            self.offsets.at(object.get()).load(Relaxed)
                + self.counter.count(self.marks.before(object)) * WORD,
        )
    }
}

pub(crate) struct Relocator<'a> {
    forwarding: Forwarding<'a>,
    unit: Address,
    cells: CellsSeen,
}

impl Tracer for Relocator<'_> {
    #[inline(always)]
    fn edge(&mut self, target: &mut Address, _shape: Option<Shape>) {
        *target = self.forwarding.new_address(*target);
    }

    #[inline(always)]
    fn cell(&mut self, position: usize) {
        if self.cells.is_off_heap(position) {
            self.cells.note(position, self.forwarding.new_address(self.unit));
        }
    }
}

impl Scanner for Relocator<'_> {
    #[inline(always)]
    fn unit(&mut self, start: Address) {
        self.unit = start;
    }

    fn link(&mut self, link: Link) {
        // SAFETY: the link is in this worker's chunk.
        unsafe {
            link.update(|fields| {
                fields.key.iter_mut().chain(&mut fields.value).for_each(|edge| self.edge(edge, None))
            });
        }
    }
}

struct Slide<'a> {
    spaces: &'a Spaces,
    forwarding: Forwarding<'a>,
    /// In address order. No object crosses from one to the next.
    chunks: Vec<Span>,
    claimed: AtomicUsize,
    progress: Mutex<Progress>,
    /// Eden's overflow is released from here up as it empties, or the heap would be resident twice.
    overflow: AtomicUsize,
}

struct Progress {
    /// For each chunk, whether its pointers are up to date.
    is_fixed: Vec<bool>,
    /// How many chunks have moved. Earlier ones may lie where a later one is going.
    slid: usize,
    is_sliding: bool,
}

/// Fixes the pointers in every marked object, and moves it. Returns the owners of off-heap cells.
///
/// # Safety
///
/// The world is stopped, and the marks are exactly the live objects of `filled`.
pub(super) unsafe fn slide(
    spaces: &Spaces,
    filled: &[Span; 3],
    forwarding: Forwarding<'_>,
    team: &mut Team<'_>,
) -> Vec<Ownership> {
    let memory = &spaces.memory;
    let chunks: Vec<_> = filled.iter().flat_map(|&space| cut_into_chunks(memory, space)).collect();
    // SAFETY: no worker has started.
    unsafe { memory.clear_starts(filled[0]) }
    // What old space gains comes out of Eden's share of the bound on resident size.
    let gain = forwarding.destination.len().saturating_sub(filled[0].len());
    let kept = spaces.eden.bump.capacity().min(spaces.eden.bump.limit().saturating_sub(gain));
    let overflow = AtomicUsize::new((filled[2].start + kept).align_up(HUGE_PAGE).get());
    let progress = Mutex::new(Progress { is_fixed: vec![false; chunks.len()], slid: 0, is_sliding: false });
    let slide = Slide { spaces, forwarding, chunks, claimed: AtomicUsize::new(0), progress, overflow };

    let cell_owners = Mutex::new(Vec::new());
    let work = || {
        let mut found = slide.work();
        cell_owners.lock().append(&mut found);
    };
    if team.workers > 1 && (team.eager || forwarding.destination.len() > 8 * CHUNK) {
        team.gang.run(team.workers - 1, &work, work);
    } else {
        work();
    }
    cell_owners.into_inner()
}

fn cut_into_chunks(memory: &Memory, mut space: Span) -> impl Iterator<Item = Span> {
    std::iter::from_fn(move || {
        let start = memory.marks().find(space, |bits| bits);
        let mut end = (start + CHUNK).min(space.end);
        // A chunk may end at a gap, or between old objects.
        if memory.is_young(start) {
            end = memory.marks().find(Span { start: end, end: space.end }, |bits| !bits);
        } else {
            end = end.align_up(CARD).min(space.end);
            if end < space.end && memory.marks().is_set(end) && !memory.starts().is_start(end) {
                // SAFETY: a marked word that starts no object is inside one, and nothing has moved yet.
                let object = unsafe { Object::at(memory.starts().covering(end)) };
                end = object.address() + object.size();
            }
        }
        space.start = end;
        (start < end).then_some(Span { start, end })
    })
}

impl Slide<'_> {
    fn work(&self) -> Vec<Ownership> {
        let memory = &self.spaces.memory;
        let mut relocator = Relocator {
            forwarding: self.forwarding,
            unit: memory.heap.start,
            cells: CellsSeen::new(memory.heap),
        };
        let mut runs = Vec::new();
        loop {
            let index = self.claimed.fetch_add(1, Relaxed);
            let Some(&chunk) = self.chunks.get(index) else { return relocator.cells.owners };
            runs.clear();
            runs.extend(self.forwarding.marks.runs(chunk));
            self.fix_pointers(&runs, self.forwarding.new_address(chunk.start), &mut relocator);
            self.slide_ready_chunks(index);
        }
    }

    /// Chunk `fixed` is ready. If another worker is sliding, that one will come to it.
    fn slide_ready_chunks(&self, fixed: usize) {
        let mut progress = self.progress.lock();
        progress.is_fixed[fixed] = true;
        if std::mem::replace(&mut progress.is_sliding, true) {
            return;
        }
        while progress.is_fixed.get(progress.slid) == Some(&true) {
            let chunk = self.chunks[progress.slid];
            progress.slid += 1;
            drop(progress);
            self.move_chunk(chunk);
            progress = self.progress.lock();
        }
        progress.is_sliding = false;
    }

    /// Also records where the objects will start.
    fn fix_pointers(&self, runs: &[Span], mut place: Address, relocator: &mut Relocator<'_>) {
        let starts = self.spaces.memory.starts();
        let end = place + runs.iter().map(|run| run.len()).sum();
        // The cards at both ends are shared with the neighbouring chunks.
        let (own_from, own_to) = (place.align_up(CARD), end.align_down(CARD));
        for (index, run) in runs.iter().enumerate() {
            if let Some(ahead) = runs.get(index + 12) {
                prefetch(ahead.start);
            }
            let mut at = run.start;
            while at < run.end {
                // SAFETY: a run of marks is objects side by side, and this chunk has not moved.
                let size = unsafe { (Vtable::of(Object::at(at)).relocate)(Object::at(at), relocator) };
                starts.record(place, size, (place < own_from) | (place >= own_to));
                (at, place) = (at + size, place + size);
            }
        }
    }

    fn move_chunk(&self, chunk: Span) {
        let mut place = self.forwarding.new_address(chunk.start);
        for mut rest in self.forwarding.marks.runs(chunk) {
            while !rest.is_empty() && rest.start != place {
                let piece =
                    Span { start: rest.start, end: rest.end.min((rest.start + 1).align_up(HUGE_PAGE)) };
                // SAFETY: whatever was at the destination is dead or has moved already.
                unsafe { ptr::copy(piece.start.cast::<u8>(), place.cast(), piece.len()) }
                if piece.end >= self.spaces.memory.young.start {
                    self.release_overflow_below(piece.end);
                }
                (rest.start, place) = (piece.end, place + piece.len());
            }
            place = place + rest.len();
        }
    }

    /// This worker is the one sliding, and everything below `moved` has left.
    fn release_overflow_below(&self, moved: Address) {
        let emptied =
            Span { start: moved.with(self.overflow.load(Relaxed)), end: moved.align_down(HUGE_PAGE) };
        if !emptied.is_empty() {
            self.overflow.store(emptied.end.get(), Relaxed);
            // SAFETY: it holds no object any more.
            unsafe { self.spaces.memory.release(emptied) }
        }
    }
}
