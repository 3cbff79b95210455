//! Allocation beyond the TLAB: refills, and large, fixed and old objects.

use std::io;
use std::panic::Location;
use std::sync::Arc;

use super::{Local, Shared};
use crate::config::HeapConfig;
use crate::error::OutOfMemory;
use crate::object::{Alignment, Header};
use crate::os::{Address, Span, note_work};
use crate::space::{CARD, LARGEST_SMALL_OBJECT, State};
use crate::sync::Ordering::Relaxed;
use crate::sync::{AtomicBool, AtomicUsize};

/// What a thread takes at a time for fixed objects. A collection may waste all of it.
const FIXED_BUFFER: usize = 2 << 10;
/// Eden's overflow earns a warning at half the allowance, or at this. One computation may well build a few
/// hundred MiB between two safepoints, and the default allowance is a quarter of the machine.
const MOST_SILENT_OVERFLOW: usize = 512 << 20;

/// Where an object starts its life.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Placement {
    /// Wherever its size and the flags say.
    Usual,
    /// Where it will never move.
    Fixed,
    /// In the old generation, if that has room.
    Old,
}

/// One call for memory.
#[derive(Clone, Copy)]
pub(crate) struct Order<'a> {
    /// A whole number of words.
    pub size: usize,
    pub alignment: Alignment,
    pub placement: Placement,
    pub thread: &'a Arc<str>,
    pub caller: &'static Location<'static>,
}

/// What allocation counts besides Eden's budget. The counts are of bytes since the last collection.
pub(crate) struct Allocator {
    /// Objects of this size go straight to the old generation, if it has room.
    pub pretenure_size: usize,
    born_old: AtomicUsize,
    large_in_eden: AtomicUsize,
    largest_in_eden: AtomicUsize,
    /// How far into Eden the program was promised that it could go without a safepoint.
    promised: AtomicUsize,
    has_warned: AtomicBool,
}

impl Allocator {
    pub(super) fn new(config: &HeapConfig) -> Self {
        let too_large_for_eden = config.capacities().eden.min(config.settings().overflow_allowance) + 1;
        let threshold = config.settings().pretenure_size_threshold.unwrap_or(usize::MAX);
        Self {
            pretenure_size: threshold.min(too_large_for_eden),
            born_old: AtomicUsize::new(0),
            large_in_eden: AtomicUsize::new(0),
            largest_in_eden: AtomicUsize::new(0),
            promised: AtomicUsize::new(0),
            has_warned: AtomicBool::new(false),
        }
    }

    pub(super) fn born_old(&self) -> usize {
        self.born_old.load(Relaxed)
    }

    pub(super) fn large_in_eden(&self) -> usize {
        self.large_in_eden.load(Relaxed)
    }

    pub(super) fn reset(&self) {
        [&self.born_old, &self.large_in_eden, &self.largest_in_eden, &self.promised]
            .iter()
            .for_each(|it| it.store(0, Relaxed));
    }
}

/// Why there was no memory.
pub(super) enum Failure {
    AllowanceExhausted,
    System(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::System(error)
    }
}

impl Shared {
    pub fn allocate(&self, local: &mut Local, order: Order<'_>) -> Result<Address, OutOfMemory> {
        self.check_request(order.size as u128)?;
        self.refusal.check()?;
        note_work(order.size);
        let starts_old = order.size >= self.allocator.pretenure_size || order.placement == Placement::Old;
        if starts_old && let Some(place) = self.pretenure(local, order) {
            return Ok(place);
        }
        let place = if is_large(order) {
            self.allocate_large(local, order)
        } else if order.placement == Placement::Fixed {
            self.allocate_fixed(local, order)
        } else {
            self.allocate_in_eden(local, order.size)
        };
        if self.spaces.eden.budget.used() > self.spaces.eden.budget.capacity() {
            self.overflowed(order);
        }
        place.map_err(|failure| self.fail(order, failure))
    }

    #[inline]
    pub fn check_request(&self, bytes: u128) -> Result<(), OutOfMemory> {
        let max_size = self.config.settings().max_size;
        if bytes > max_size as u128 { Err(OutOfMemory::too_large(bytes, max_size)) } else { Ok(()) }
    }

    fn pretenure(&self, local: &mut Local, order: Order<'_>) -> Option<Address> {
        let (Order { size, alignment, .. }, limit) = (order, self.limits.old_limit.get());
        let (old, pool, padded) = (&self.spaces.old, &self.spaces.pool, size + alignment.padding());
        let place = if is_large(order) {
            let take = || pool.take_large(State::OLD, size, alignment);
            old.allocate_large(size, limit, take)
                .and_then(Result::ok)
                .map(|region| region.large_place().start)
        } else {
            let hole = old.allocate(pool, order.placement == Placement::Fixed, (padded, padded), limit);
            hole.map(|hole| alignment.place(hole.start, size).start)
        };
        match place {
            Some(place) => self.born_old(local, Span::at(place, size)),
            None => self.request_collection(),
        }
        place
    }

    fn born_old(&self, local: &mut Local, object: Span) {
        // SAFETY: the memory is this thread's, and is at least a word long.
        unsafe { object.start.cast::<Header>().write(Header::ABSENT) }
        local.logs.born_old.push(object.start);
        // It counts like Eden's bytes, so that the policy gets to look at the old generation just as often.
        let before = self.allocator.born_old.fetch_add(object.len(), Relaxed);
        if before + object.len() > self.spaces.eden.budget.capacity() {
            self.request_collection();
        }
    }

    fn allocate_large(&self, local: &Local, order: Order<'_>) -> Result<Address, Failure> {
        let (eden, size) = (&self.spaces.eden, order.size);
        // It may fit the maximum heap size, although it fits neither generation's share of that.
        let stretched = || self.stretch_eden(size).ok().and_then(|()| eden.budget.take(size, size));
        let may_stretch = size >= self.allocator.pretenure_size;
        eden.budget
            .take(size, size)
            .or_else(|| may_stretch.then(stretched)?)
            .ok_or(Failure::AllowanceExhausted)?;
        let taken = self.spaces.pool.take_large(State::YOUNG, size, order.alignment);
        let region = taken.inspect_err(|_| eden.budget.give_back(size))?;
        eden.add(region);
        self.allocator.large_in_eden.fetch_add(size, Relaxed);
        self.allocator.largest_in_eden.fetch_max(size, Relaxed);
        self.check_alarms(!local.logs.droppable.is_empty());
        Ok(region.large_place().start)
    }

    /// A region of fixed objects is promoted as soon as one survives, and its holes are good for nothing else.
    /// So those are filled first, although what is put there cannot die young.
    fn allocate_fixed(
        &self,
        local: &mut Local,
        Order { size, alignment, .. }: Order<'_>,
    ) -> Result<Address, Failure> {
        if alignment.place(local.fixed.start, size).end > local.fixed.end {
            let least = size + alignment.padding();
            let sizes = (least, least.max(FIXED_BUFFER));
            local.fixed = match self.spaces.old.allocate(&self.spaces.pool, true, sizes, 0) {
                Some(hole) => hole,
                None => self.take_shared(true, sizes)?,
            };
        }
        let place = alignment.place(local.fixed.start, size);
        local.fixed.start = place.end;
        if !State::at(place.start.get()).is_young() {
            self.born_old(local, place);
        }
        Ok(place.start)
    }

    /// Makes sure that `bytes` more can be allocated before the next safepoint.
    pub fn promise(&self, bytes: usize) -> Result<(), OutOfMemory> {
        self.stretch_eden(bytes)?;
        self.allocator.promised.fetch_max(self.spaces.eden.budget.used() + bytes + bytes / 32, Relaxed);
        self.spaces.pool.promise_bytes(bytes).map_err(|error| OutOfMemory::system(bytes, &error))
    }

    /// Lets Eden take `bytes` more, if they would fit the maximum heap size even with everything in it alive.
    fn stretch_eden(&self, bytes: usize) -> Result<(), OutOfMemory> {
        self.refusal.check()?;
        let (settings, now, eden) = (self.config.settings(), self.usages(), &self.spaces.eden.budget);
        let needed = (now.eden.used + now.survivor.used + now.old.used).saturating_add(bytes);
        if needed > settings.max_size {
            return Err(OutOfMemory::heap_space(needed, settings.max_size));
        }
        // The ends of TLABs are wasted, up to a sixty-fourth of each.
        let overflow = settings.overflow_allowance.max(bytes / 32);
        eden.set_limit(eden.limit().max((now.eden.used + bytes).saturating_add(overflow)));
        Ok(())
    }

    fn overflowed(&self, order: Order<'_>) {
        self.request_collection();
        let (eden, allocator) = (&self.spaces.eden.budget, &self.allocator);
        // One huge object says nothing about safepoints.
        let excused = eden.capacity() + allocator.largest_in_eden.load(Relaxed);
        let overflow = eden.used().saturating_sub(excused.max(allocator.promised.load(Relaxed)));
        if overflow > MOST_SILENT_OVERFLOW.min(self.config.settings().overflow_allowance / 2)
            && !allocator.has_warned.load(Relaxed)
            // Otherwise it is another thread's fault, and that one has been named.
            && self.back_off.lock().last.is_none()
            && !allocator.has_warned.swap(true, Relaxed)
        {
            self.observer.missing_safepoint(order.thread, order.caller, overflow);
        }
    }

    #[cold]
    fn fail(&self, Order { size, thread, .. }: Order<'_>, failure: Failure) -> OutOfMemory {
        self.refusal.note_failure();
        self.world.set_due(true);
        let (allowance, stuck) =
            (self.config.settings().overflow_allowance, self.back_off.lock().stuck().to_vec());
        match failure {
            Failure::System(error) => OutOfMemory::system(size, &error),
            _ if !stuck.is_empty() => OutOfMemory::no_safepoint(&stuck, allowance),
            // No safepoint could come between one or two huge objects, such as the parts of a map that grows.
            _ if size.saturating_add(self.allocator.largest_in_eden.load(Relaxed)) > allowance / 2 => {
                OutOfMemory::needs_collection(size, allowance)
            }
            _ => OutOfMemory::no_safepoint(std::slice::from_ref(thread), allowance),
        }
    }

    /// Makes a collection due.
    pub fn request_collection(&self) {
        if !self.world.is_due() {
            self.world.set_due(true);
        }
    }
}

/// Marks do not cover padding, so a sweep would reuse a card of that, under a reference to the contents.
fn is_large(Order { size, alignment, .. }: Order<'_>) -> bool {
    size + alignment.padding() > LARGEST_SMALL_OBJECT || alignment.pads_more_than(CARD, size)
}
