//! Making objects. Nothing here collects.

use super::Mutator;
use crate::collect::Vtable;
use crate::error::OutOfMemory;
use crate::object::{Body, Header, Object};
use crate::os::Address;

/// A thread tells the heap of off-heap bytes in lots of this size.
const CHARGE_BATCH: usize = 16 << 10;

impl Mutator {
    /// Makes an object of kind `B` with `length` elements. `fill` writes all but the header, and
    /// returns the bytes that the contents own off-heap. It may allocate, and it may panic.
    ///
    /// # Safety
    ///
    /// The size does not overflow; [`Self::check_size`] shows that. `fill` leaves a valid `B`, whose
    /// pointers are into this heap.
    #[inline(always)]
    pub(crate) unsafe fn create<B: Body>(
        &self,
        length: usize,
        fill: impl FnOnce(Address) -> usize,
    ) -> Result<Address, OutOfMemory> {
        let size = B::SHAPE.size(length);
        let mut place = self.cursor.get();
        if place.get() + size <= self.limit.get().get() {
            self.cursor.set(place + size);
        } else {
            place = self.allocate_slowly(size)?;
        }
        let owned = fill(place);
        // SAFETY: the memory is ours. With its header it becomes an object.
        unsafe {
            place.cast::<Header>().write(Vtable::header::<B>());
            if B::NEEDS_DROP {
                self.list_for_drop(Object::at(place), owned);
            }
        }
        Ok(place)
    }

    /// Refuses a request that no heap of this size could hold.
    #[inline(always)]
    pub(crate) fn check_size(&self, bytes: u128) -> Result<(), OutOfMemory> {
        // Every heap is larger than this, so the usual request needs no load.
        if bytes <= 1 << 20 { Ok(()) } else { self.heap().check_request(bytes) }
    }

    #[cold]
    #[inline(never)]
    pub(super) fn allocate_slowly(&self, size: usize) -> Result<Address, OutOfMemory> {
        self.with_local(|local| {
            local.tlab.start = self.cursor.get();
            let place = self.heap().allocate(local, self.member().name(), size);
            self.expose_tlab(local.tlab);
            place
        })
    }

    #[inline]
    fn list_for_drop(&self, object: Object, owned: usize) {
        self.with_local(|local| local.logs.droppable.push(object));
        self.recharge(object.address().get(), 0, owned);
    }

    /// Young objects own `bytes` more off-heap.
    #[inline]
    pub(crate) fn charge(&self, bytes: usize) {
        self.with_local(|local| {
            local.uncharged = local.uncharged.saturating_add(bytes);
            if local.uncharged >= CHARGE_BATCH {
                self.heap()
                    .charge_young(std::mem::take(&mut local.uncharged).try_into().unwrap_or(isize::MAX));
            }
        });
    }

    /// Reports `bytes` that new objects own where the library cannot see them, such as in a
    /// `#[trace(skip)]` field, so that a collection falls due in time to free them.
    ///
    /// What a `Vec`, `String`, `Box` or map owns is counted without this.
    pub fn add_pressure(&self, bytes: usize) {
        self.heap().pressure.hint(bytes.try_into().unwrap_or(isize::MAX));
        self.charge(bytes);
    }
}
