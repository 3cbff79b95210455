//! From any address to the state and the record of its region: one table for the whole process.
//!
//! The table has two levels. A leaf covers 4 GiB of addresses, and is made when the first chunk is mapped
//! there. Leaves are never freed, so a thread may ask about any address at any time.

use std::alloc::{self, Layout};
use std::ops::BitOr;
use std::ptr::{self, NonNull};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU8};

use super::region::Record;
use super::{REGION, filter};
use crate::object::Object;
use crate::os::{ADDRESS_BITS, Address, capped};

const LEAF_BITS: u32 = 32;
const LAST_LEAF: usize = root_index(capped((1 << ADDRESS_BITS) - 1));
const LEAVES: usize = LAST_LEAF + 1;
const REGIONS_PER_LEAF: usize = 1 << (LEAF_BITS - REGION.ilog2());

/// An entry changes only while no other thread has an object in its region, or between the workers of one
/// pause. Handing over the object or the work orders the rest, so entries are read and written relaxed.
struct Leaf {
    /// Apart from the records, so that one cache line covers 16 MiB of heap.
    states: [AtomicU8; REGIONS_PER_LEAF],
    records: [AtomicPtr<Record>; REGIONS_PER_LEAF],
}

static ROOT: [AtomicPtr<Leaf>; LEAVES] = [const { AtomicPtr::new(ptr::null_mut()) }; LEAVES];

/// Always zero on a 32-bit target.
#[inline(always)]
const fn root_index(position: usize) -> usize {
    (position as u64 >> LEAF_BITS) as usize
}

#[inline(always)]
fn index(position: usize) -> usize {
    position / REGION % REGIONS_PER_LEAF
}

/// # Safety
///
/// `inside` is in a region that was registered.
#[inline(always)]
unsafe fn leaf(inside: Address) -> &'static Leaf {
    // SAFETY: the entry was set before this thread learnt of the region, and is never written again. A
    // plain read lets the compiler share it between lookups.
    unsafe { &**ROOT[root_index(inside.get()) & LAST_LEAF].as_ptr() }
}

/// Enters the record of the region at `start`. Returns false if there is no memory for the table.
pub(super) fn register(start: Address, record: NonNull<Record>) -> bool {
    let entry = &ROOT[root_index(start.get())];
    if entry.load(Acquire).is_null() {
        // SAFETY: a leaf is not empty, all zeros are one, and a leaf that lost the race was never shared.
        unsafe {
            let fresh = alloc::alloc_zeroed(Layout::new::<Leaf>());
            if fresh.is_null() {
                return false;
            }
            if entry.compare_exchange(ptr::null_mut(), fresh.cast(), AcqRel, Acquire).is_err() {
                alloc::dealloc(fresh, Layout::new::<Leaf>());
            }
        }
    }
    // SAFETY: the leaf is there now.
    unsafe { leaf(start) }.records[index(start.get())].store(record.as_ptr(), Relaxed);
    true
}

/// # Safety
///
/// `inside` is in a region that was registered, and is still mapped.
#[inline(always)]
pub(super) unsafe fn record(inside: Address) -> NonNull<Record> {
    // SAFETY: the caller's promise.
    unsafe { NonNull::new_unchecked(leaf(inside).records[index(inside.get())].load(Relaxed)) }
}

/// What a region is used for, as a set of flags. It is empty for every address that no space holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct State(u8);

impl State {
    pub const NONE: Self = Self(0);
    pub const YOUNG: Self = Self(1);
    pub const OLD: Self = Self(1 << 1);
    /// Part of the run of one large object.
    pub const LARGE: Self = Self(1 << 2);
    /// Has objects that must never move.
    pub const FIXED: Self = Self(1 << 3);
    /// To be evacuated soon, so that pointers into it are recorded.
    pub const CANDIDATE: Self = Self(1 << 4);
    /// A cycle has finished marking it: what has no mark is dead, though it is still there.
    pub const UNSWEPT: Self = Self(1 << 5);
    /// Only within a pause: its live objects are moving out.
    pub const MOVING: Self = Self(1 << 6);
    /// Only within a pause: it was to be emptied, but its live objects are marked and left in place.
    pub const STAYING: Self = Self(1 << 7);

    /// Either of the two whose incoming pointers the barrier records.
    pub const WATCHED: Self = Self(Self::YOUNG.0 | Self::CANDIDATE.0);

    /// The state of the memory at `position`, which may be anywhere.
    #[inline(always)]
    pub fn at(position: usize) -> Self {
        // Acquire: pairs with `register`, which another heap may have called.
        let leaf = ROOT.get(root_index(position)).map_or(ptr::null_mut(), |leaf| leaf.load(Acquire));
        // SAFETY: leaves are never freed.
        unsafe { leaf.as_ref() }.map_or(Self::NONE, |leaf| Self(leaf.states[index(position)].load(Relaxed)))
    }

    #[inline(always)]
    pub fn of(object: Object) -> Self {
        // SAFETY: an object is in a region.
        Self(unsafe { leaf(object.address()) }.states[index(object.address().get())].load(Relaxed))
    }

    /// # Safety
    ///
    /// The region at `start` was registered, and is the caller's.
    pub(super) unsafe fn assign(self, start: Address) {
        // SAFETY: the caller's promise.
        let entry = &unsafe { leaf(start) }.states[index(start.get())];
        filter::update(start, [Self(entry.load(Relaxed)), self]);
        entry.store(self.0, Relaxed);
    }

    /// Whether any of `flags` is set.
    #[inline(always)]
    pub fn has(self, flags: Self) -> bool {
        self.0 & flags.0 != 0
    }

    #[inline(always)]
    pub fn is_young(self) -> bool {
        self.has(Self::YOUNG)
    }

    #[inline(always)]
    pub fn is_outside_heap(self) -> bool {
        self == Self::NONE
    }

    #[inline(always)]
    pub fn without(self, flags: Self) -> Self {
        Self(self.0 & !flags.0)
    }
}

impl BitOr for State {
    type Output = Self;

    #[inline(always)]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
