//! A thread's part in the allocation profile.
//!
//! The fast path knows nothing of it: the TLAB that it sees ends at the next point to sample.

use std::mem::take;
use std::panic::Location;

use super::Mutator;
use crate::heap::{Local, Placement};
use crate::object::{Ephemeron, EphemeronFields, Header, Object, Single};
use crate::os::{Address, Span};

impl Mutator {
    /// Takes the TLAB back from the fast path, and counts what that has used. Returns the spare one that a nested
    /// `enter` has left, if any.
    #[inline]
    pub(super) fn reclaim_tlab(&self, local: &mut Local) -> Span {
        let Span { start, end } = self.tlab.get();
        local.sampler.pass(self.cursor.get() - start);
        std::mem::replace(&mut local.tlab, Span { start: self.cursor.get(), end })
    }

    /// Counts memory that the slow path has just got, and that is not an object yet.
    #[inline]
    pub(super) fn offer_to_sampler(
        local: &mut Local,
        place: Address,
        size: usize,
        caller: &'static Location<'_>,
    ) {
        if local.sampler.offer(place, size, caller) {
            // SAFETY: the memory is this thread's. If filling it panics, this stays, and shows that.
            unsafe { place.cast::<Header>().write(Header::ABSENT) }
        }
    }

    /// Hands the chosen objects to the profiler. The thread is about to leave the heap, so each is finished or
    /// never will be, and none has moved.
    #[inline]
    pub(super) fn settle_samples(&mut self) {
        if self.with_local(|local| !local.sampler.chosen.is_empty()) {
            self.follow_chosen();
        }
    }

    #[cold]
    fn follow_chosen(&self) {
        let Some(profiler) = &self.heap().observer.profiler else { return };
        for choice in self.with_local(|local| take(&mut local.sampler.chosen)) {
            // SAFETY: the memory was allocated during this stay, and starts with a header or with `ABSENT`. Another
            // thread may be giving the object an id, so the header is read atomically.
            if unsafe { Object::at(choice.place) }.header() == Header::ABSENT {
                continue;
            }
            let fields = EphemeronFields { key: Some(choice.place), value: None, inbox: None, token: 0 };
            // SAFETY: an ephemeron is laid out as a `Single`, and its key is an object of this heap.
            unsafe {
                let ephemeron = self.create::<Ephemeron>(Placement::Usual, 0, |place| {
                    Single::<EphemeronFields>::value(place).write(fields);
                    0
                });
                profiler.add(&self.heap().globals, &choice, ephemeron.ok());
            }
        }
        // Those are the ephemerons above, which are no part of the program.
        self.with_local(|local| local.sampler.chosen.clear());
    }
}
