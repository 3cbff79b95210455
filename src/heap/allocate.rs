//! Allocation beyond the TLAB, and what makes a collection due.

use std::sync::Arc;

use super::{Local, Shared};
use crate::error::OutOfMemory;
use crate::object::Header;
use crate::os::{Address, WORD};
use crate::sync::Ordering::Relaxed;

/// Fresh off-heap bytes make a collection due when they pass Eden's capacity, or this if that is less.
const LEAST_OFF_HEAP: usize = 4 << 20;

impl Shared {
    /// `size` is a whole number of words.
    pub fn allocate(
        &self,
        local: &mut Local,
        thread: &Arc<str>,
        size: usize,
    ) -> Result<Address, OutOfMemory> {
        self.check_request(size as u128)?;
        if self.is_refusing.load(Relaxed)
            && let Some(refusal) = self.refusal.lock().clone()
        {
            self.world.set_due(true);
            return Err(refusal);
        }
        if size >= self.pretenure_size
            && let Some(place) = self.pretenure(local, size)
        {
            return Ok(place);
        }
        if let Some(place) = local.tlab.take(size) {
            return Ok(place);
        }

        let refill = local.sizing.refill(size, local.tlab.len());
        let Some(mut buffer) = self.take_from_eden(local, size, refill) else {
            return self.borrow_from_young(local, size).ok_or_else(|| self.allowance_exhausted(thread, size));
        };
        let place = buffer.take(size).expect("it was carved to fit");
        if refill.is_some() {
            local.tlab = buffer;
        }
        Ok(place)
    }

    #[inline]
    pub fn check_request(&self, bytes: u128) -> Result<(), OutOfMemory> {
        let max_size = self.config.settings().max_size;
        if bytes > max_size as u128 { Err(OutOfMemory::too_large(bytes, max_size)) } else { Ok(()) }
    }

    fn pretenure(&self, local: &mut Local, size: usize) -> Option<Address> {
        let Some(place) = self.allocate_old(local, size, self.old_limit.load(Relaxed)) else {
            self.request_collection();
            return None;
        };
        // It counts like Eden's bytes, so that the policy gets to look at old space just as often.
        if self.pretenured.fetch_add(size, Relaxed) + size > self.spaces.eden.bump.capacity() {
            self.request_collection();
        }
        Some(place)
    }

    /// For a large object that fits the maximum heap size, but neither generation's share of it.
    #[cold]
    fn borrow_from_young(&self, local: &mut Local, size: usize) -> Option<Address> {
        let (settings, eden) = (self.config.settings(), &self.spaces.eden);
        if size < self.pretenure_size || self.has_room(size).is_err() {
            return None;
        }
        // Eden gives up as much, and leaves it untouched, so that the heap stays within its bound.
        let spare = eden.bump.limit().saturating_sub(eden.bump.used() + settings.overflow_allowance);
        let lent = eden.carve(&self.spaces.memory, 0, size.min(spare / WORD * WORD))?;
        let young = lent.start - eden.extent.span.start + self.spaces.source_survivor().bump.used();
        let place = self.allocate_old(local, size, settings.max_size.saturating_sub(young))?;
        self.pretenured.fetch_add(size - lent.len(), Relaxed);
        Some(place)
    }

    fn allocate_old(&self, local: &mut Local, size: usize, limit: usize) -> Option<Address> {
        let place = self.spaces.old.allocate(&self.spaces.memory, size, limit)?;
        // SAFETY: the memory is this thread's, and is at least a word long.
        unsafe { place.cast::<Header>().write(Header::ABSENT) }
        local.logs.pretenured.push(place);
        Some(place)
    }

    #[cold]
    fn allowance_exhausted(&self, thread: &Arc<str>, size: usize) -> OutOfMemory {
        self.full_is_due.store(true, Relaxed);
        self.world.set_due(true);
        let allowance = self.config.settings().overflow_allowance;
        let stuck = self.patience.lock().stuck.clone();
        if size > allowance && stuck.is_empty() {
            return OutOfMemory::needs_collection(size, allowance);
        }
        let threads = if stuck.is_empty() { std::slice::from_ref(thread) } else { &stuck };
        OutOfMemory::no_safepoint(threads, allowance)
    }

    /// Young objects own `bytes` more off-heap.
    pub fn charge_young(&self, bytes: isize) {
        if self.pressure.change_fresh(bytes) > self.off_heap_capacity() {
            self.request_collection();
        }
    }

    /// Old objects own `bytes` more off-heap.
    pub fn charge_old(&self, bytes: isize) {
        if self.pressure.change_old(bytes) > self.old_off_heap_limit.load(Relaxed) && bytes > 0 {
            self.request_collection();
        }
    }

    pub(super) fn off_heap_capacity(&self) -> usize {
        self.spaces.eden.bump.capacity().max(LEAST_OFF_HEAP)
    }

    /// Makes a collection due, unless the last stop was called off too recently.
    pub fn request_collection(&self) {
        if !self.world.is_due() && self.patience.lock().may_retry(self.is_short_of_room(), self.eden_used()) {
            self.world.set_due(true);
        }
    }

    pub(super) fn is_short_of_room(&self) -> bool {
        let eden = &self.spaces.eden.bump;
        eden.used() > eden.capacity() + self.config.settings().overflow_allowance / 2
    }
}
