//! Leaving objects where they are: large ones, fixed ones, those of a region that nearly all survives, and
//! those that there is no room to copy.

use super::scavenger::{Scavenger, Task};
use crate::collect::vtable::STRIDE;
use crate::object::Object;
use crate::os::{Address, Span};
use crate::space::{BLOCK, REGION, Region, State};

/// A worker trusts its own measure of survival once it has visited regions with this many bytes. Up to there,
/// copying is the better deal even if everything survives: Eden is in the cache and stays there, and the
/// copies are sorted by size, which makes a program that walks its nodes up to half as fast again.
const SAMPLE: usize = 8 * REGION;

impl Scavenger<'_> {
    /// Decides, at the first visit to a young region, whether its live objects move or stay.
    #[cold]
    pub(super) fn decide(&mut self, object: Object) -> State {
        let (region, _deciding) = (Region::of(object), self.scene.deciding.lock());
        let state = region.state();
        if state.has(State::MOVING | State::STAYING) {
            return state;
        }
        let promoted = state.without(State::YOUNG) | State::OLD | State::STAYING;
        let decision = if state.has(State::LARGE) {
            if self.keep_large(object) { state | State::STAYING } else { promoted }
        } else if state.has(State::FIXED) || self.is_worth_promoting_whole(region) {
            promoted
        } else {
            state | State::MOVING
        };
        region.set_state(decision);
        decision
    }

    /// Its garbage would be promoted with it, so three quarters of the region must be likely to be alive.
    /// Holes come first, or the old generation would grow while they stay empty.
    fn is_worth_promoting_whole(&mut self, region: Region) -> bool {
        let has_been_dense = self.visited >= SAMPLE && self.reached() >= self.visited / 4 * 3;
        self.visited += region.filled().len();
        self.promotion_age == 0
            && region.filled().len() >= REGION / 8 * 7
            && has_been_dense
            && self.scene.spaces.old.usage().free < SAMPLE
    }

    /// Returns whether it stays young, which it does as if it had been copied to the survivor space.
    fn keep_large(&mut self, object: Object) -> bool {
        let (age, size) = (object.header().age(), object.size());
        let stays_young =
            age < self.promotion_age && self.scene.spaces.survivor().budget.take(size, size).is_some();
        object.grow_older_if(self.ages);
        self.found.survived[usize::from(stays_young)][usize::from(age)] += size;
        self.tasks.push(Task::Window(object, Span::at(object.address(), size)));
        self.ephemerons.reach(object.address());
        stays_young
    }

    /// Promotes a small object where it is, unless it was copied before its region ran out of room.
    #[inline]
    pub(super) fn leave_in_place(&mut self, object: Object) -> Address {
        let (header, region, start) = (object.header(), Region::of(object), object.address());
        if let Some(copy) = header.forwarded() {
            return copy;
        }
        let size = object.size_as(header.descriptor().shape);
        if region.marks.claim(start, size, self.contended) {
            region
                .marks
                .set(Span { start: start.align_down(BLOCK) + BLOCK, end: start + size }, self.contended);
            region.starts.record(start, size, self.contended);
            self.found.survived[0][usize::from(header.age())] += size;
            self.ephemerons.reach(start);
            if size > STRIDE {
                self.tasks.push(Task::Window(object, Span::at(start, size)));
            } else if header.descriptor().needs_trace {
                self.unmoved.push(object);
            }
        }
        start
    }

    /// There is no room for a copy of `object`, so what is left of its region stays too.
    #[cold]
    pub(super) fn give_up_copying(&mut self, object: Object) -> Address {
        // Another worker could be copying the same object.
        assert!(!self.contended, "helpers are called only when there is room for everything");
        Region::of(object).set_state(State::OLD | State::STAYING);
        self.leave_in_place(object)
    }
}
