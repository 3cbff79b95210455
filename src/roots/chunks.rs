//! The memory of a shadow stack, and which of its slots a young collection can skip.
//!
//! A root is *settled* once a young collection has seen it point to nothing young. It stays so until it is
//! borrowed mutably, dropped, or has one of its cells written to, each of which *wakes* it. A chunk whose roots
//! have all settled is *asleep*. Its free slots are then kept off the free lists, so that pushing a root needs no
//! test, until the stack runs out of others.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::{self, MaybeUninit};
use std::ptr::NonNull;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use super::RootStack;
use super::changes::{Rescan, SettledBytes};
use super::slot::{CLASSES, FreeList, FreeLists, Slot};
use crate::os::{Address, Span, trim_malloc};
use crate::remset::{CellsSeen, OutsideCells};
use crate::space::Dynamic;

/// Sixty-four of the smallest slots.
type Block = MaybeUninit<[usize; 320]>;

/// The blocks that the process has freed and not taken again, since `malloc` was last told to give memory back.
static SPARE_BLOCKS: AtomicUsize = AtomicUsize::new(0);
/// Fewer are not worth a walk through all that `malloc` has.
const MOST_SPARE_BLOCKS: usize = (4 << 20) / size_of::<Block>();

/// Gives the system the memory of a spike of roots. Blocks are small, so `malloc` would keep it for good.
pub(crate) fn release_spare_roots() {
    if SPARE_BLOCKS.fetch_update(Relaxed, Relaxed, |spare| (spare > MOST_SPARE_BLOCKS).then_some(0)).is_ok() {
        trim_malloc();
    }
}

/// Slots of one size class.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Chunk {
    block: NonNull<Block>,
    class: usize,
}

impl Chunk {
    fn start(self) -> Address {
        Address::new(self.block.cast())
    }

    fn slots(self) -> impl DoubleEndedIterator<Item = *mut Slot> {
        let size = size_of::<Slot>() + CLASSES[self.class];
        (0..size_of::<Block>() / size)
            .map(move |index| self.block.as_ptr().wrapping_byte_add(index * size).cast())
    }

    /// Puts its free slots on `free`, the lowest on top.
    ///
    /// # Safety
    ///
    /// The caller has the chunk's stack to itself, and none of them is on a list.
    unsafe fn offer_free_slots(self, free: &FreeList) {
        // SAFETY: the caller's promise.
        unsafe { self.slots().rev().filter(|&slot| (*slot).visit.is_none()).for_each(|slot| free.push(slot)) }
    }

    /// # Safety
    ///
    /// Nothing leads to its slots any more.
    unsafe fn free(self) {
        SPARE_BLOCKS.fetch_add(1, Relaxed);
        // SAFETY: the block came from `Box::leak`.
        drop(unsafe { Box::from_raw(self.block.as_ptr()) });
    }
}

fn address_of(slot: *mut Slot) -> Address {
    Address::new(NonNull::new(slot).expect("a slot is in a chunk").cast())
}

/// Having this mutably means having the stack to oneself, but for the values of occupied slots.
pub(super) struct Chunks {
    /// By where they start, each with whether it is awake.
    all: BTreeMap<Address, (Chunk, bool)>,
    counts: [usize; CLASSES.len()],
    awake: Vec<Chunk>,
    /// For each class, those that are keeping free slots back.
    roomy: [BTreeSet<Chunk>; CLASSES.len()],
    /// Where the settled roots have cells, and what those that own anything own off-heap.
    cells: OutsideCells,
    owned: BTreeMap<Address, usize>,
    pub settled_bytes: SettledBytes,
}

impl Chunks {
    pub fn new(settled_bytes: SettledBytes) -> Self {
        Self {
            all: BTreeMap::new(),
            counts: [0; CLASSES.len()],
            awake: Vec::new(),
            roomy: Default::default(),
            cells: OutsideCells::default(),
            owned: BTreeMap::new(),
            settled_bytes,
        }
    }

    pub fn are_asleep(&self) -> bool {
        self.awake.is_empty()
    }

    pub fn occupied(&self) -> impl Iterator<Item = *mut Slot> {
        // SAFETY: the slots are this stack's.
        self.all
            .values()
            .flat_map(|(chunk, _)| chunk.slots())
            .filter(|&slot| unsafe { (*slot).visit }.is_some())
    }

    /// Finds free slots for the empty list of `class`, and takes the first, unless the chunks would pass `limit`.
    ///
    /// # Safety
    ///
    /// These are the chunks of `stack`, and `free` is its present list for that class.
    pub unsafe fn refill(
        &mut self,
        stack: &RootStack,
        (class, free): (usize, &FreeList),
        limit: usize,
    ) -> Option<NonNull<Slot>> {
        let chunk = match self.roomy[class].pop_first() {
            Some(chunk) => chunk,
            // Even the least limit has room for a root of each size.
            None if (self.all.len() + 1) * size_of::<Block>() > limit && self.counts[class] > 0 => {
                return None;
            }
            None => self.add_chunk(stack, class),
        };
        self.wake_chunk(chunk.start());
        // SAFETY: the list is empty, so no slot of this class is on it.
        unsafe {
            chunk.offer_free_slots(free);
            free.pop()
        }
    }

    fn add_chunk(&mut self, stack: &RootStack, class: usize) -> Chunk {
        _ = SPARE_BLOCKS.fetch_update(Relaxed, Relaxed, |spare| spare.checked_sub(1));
        let chunk = Chunk { block: NonNull::from(Box::leak(Box::new_uninit())), class };
        // SAFETY: the slots are new.
        chunk.slots().for_each(|slot| unsafe { slot.write(Slot::free(stack)) });
        self.all.insert(chunk.start(), (chunk, false));
        self.counts[class] += 1;
        chunk
    }

    fn wake_chunk(&mut self, inside: Address) {
        let (_, (chunk, is_awake)) = self.all.range_mut(..=inside).next_back().expect("it is in a chunk");
        if !mem::replace(is_awake, true) {
            self.awake.push(*chunk);
        }
    }

    /// Has the next young collection look at `slot`.
    ///
    /// # Safety
    ///
    /// It is in one of these chunks.
    pub unsafe fn wake(&mut self, slot: *mut Slot) {
        // SAFETY: the caller's promise.
        let owner = unsafe { Slot::owner(slot) };
        if owner.is_settled() {
            owner.set_settled(false);
            self.wake_chunk(address_of(slot));
            self.settled_bytes.replace(self.owned.remove(&address_of(slot)).unwrap_or(0), 0);
        }
    }

    /// Visits every root.
    ///
    /// # Safety
    ///
    /// The world is stopped.
    pub unsafe fn scan(&self, visitor: &mut Dynamic<'_>) {
        // SAFETY: no thread is inside the heap to borrow a value.
        self.occupied().for_each(|slot| unsafe { Slot::visit(slot, visitor) });
    }

    /// Visits the roots that a young collection must see, settles those that it can, and makes `free` anew.
    /// Returns the bytes that the others own off-heap.
    ///
    /// # Safety
    ///
    /// The world is stopped, and `free` are this stack's lists.
    pub unsafe fn scan_changes(
        &mut self,
        rescan: &mut Rescan<'_, impl FnMut(&mut Address)>,
        free: &FreeLists,
    ) -> usize {
        for slot in self.cells.owners_of_any(rescan.written_blocks) {
            // SAFETY: the index forgets the slots of a chunk that is freed.
            unsafe { self.wake(slot.cast()) }
        }
        let young_again = match rescan.includes_settled {
            // SAFETY: the caller's promise.
            true => unsafe { self.rescan_settled(rescan) },
            false => Vec::new(),
        };
        free.iter().for_each(FreeList::clear);
        let (mut awake, mut cells, mut unsettled_bytes) =
            (mem::take(&mut self.awake), CellsSeen::default(), 0);
        awake.retain(|&chunk| {
            let (mut roots, mut has_room, mut stays_awake) = (0, false, false);
            for slot in chunk.slots() {
                // SAFETY: no thread is inside the heap to borrow a value.
                let (is_free, owner) = unsafe { ((*slot).visit.is_none(), Slot::owner(slot)) };
                (roots, has_room) = (roots + usize::from(!is_free), has_room || is_free);
                if is_free || owner.is_settled() {
                    continue;
                }
                // SAFETY: as above.
                let seen = rescan.look(|visitor| unsafe { Slot::visit(slot, visitor) });
                if seen.is_young {
                    (stays_awake, unsettled_bytes) = (true, unsettled_bytes + seen.owned);
                } else {
                    owner.set_settled(true);
                    seen.cells.iter().for_each(|&position| cells.note_if_outside(address_of(slot), position));
                    self.note_owned(slot, seen.owned);
                }
            }
            self.roomy[chunk.class].remove(&chunk);
            if stays_awake {
                // SAFETY: the lists were cleared, and a chunk is listed as awake once.
                unsafe { chunk.offer_free_slots(&free[chunk.class]) }
            } else {
                self.put_to_sleep(chunk, roots, has_room);
            }
            stays_awake
        });
        self.awake = awake;
        self.cells.update(cells);
        // Only now, so that no root is visited twice.
        for slot in young_again {
            unsettled_bytes += self.owned.get(&address_of(slot)).unwrap_or(&0);
            // SAFETY: it is occupied, so its chunk was kept.
            unsafe { self.wake(slot) }
        }
        unsettled_bytes
    }

    /// Returns those that point to something young again.
    ///
    /// # Safety
    ///
    /// The world is stopped.
    unsafe fn rescan_settled(&mut self, rescan: &mut Rescan<'_, impl FnMut(&mut Address)>) -> Vec<*mut Slot> {
        let mut young_again = Vec::new();
        // SAFETY: the slots are this stack's, and no thread is inside the heap to borrow a value.
        let measured = self.occupied().filter_map(|slot| unsafe {
            let is_settled = Slot::owner(slot).is_settled();
            let seen = is_settled.then(|| rescan.look(|visitor| Slot::visit(slot, visitor)))?;
            young_again.extend(seen.is_young.then_some(slot));
            (seen.owned > 0).then(|| (address_of(slot), seen.owned))
        });
        // What a standard cell owns can change unnoticed, so this is the time to bring that up to date.
        let measured: BTreeMap<_, _> = measured.collect();
        self.settled_bytes.replace(self.owned.values().sum(), measured.values().sum());
        self.owned = measured;
        young_again
    }

    fn note_owned(&mut self, slot: *mut Slot, bytes: usize) {
        if bytes > 0 {
            self.owned.insert(address_of(slot), bytes);
            self.settled_bytes.replace(0, bytes);
        }
    }

    /// Frees a chunk that has no roots, unless it is the last of its size.
    fn put_to_sleep(&mut self, chunk: Chunk, roots: usize, has_room: bool) {
        if roots == 0 && self.counts[chunk.class] > 1 {
            self.counts[chunk.class] -= 1;
            self.all.remove(&chunk.start());
            self.cells.retain(Span::at(chunk.start(), size_of::<Block>()), |_| false);
            // SAFETY: it is on no list any more.
            return unsafe { chunk.free() };
        }
        self.all.insert(chunk.start(), (chunk, false));
        if has_room {
            self.roomy[chunk.class].insert(chunk);
        }
    }
}

impl Drop for Chunks {
    fn drop(&mut self) {
        // SAFETY: the last root is gone.
        self.all.values().for_each(|&(chunk, _)| unsafe { chunk.free() });
    }
}
