//! The heap verifier: a second trace, simple enough to trust, that shares nothing with the collectors
//! but each type's list of pointers.

use std::collections::HashSet;

use super::Collector;
use super::inspect::Snapshot;
use super::old::Incoming;
use crate::object::{Ephemeron, Object};
use crate::os::{Address, Span, WORD};
use crate::remset::Card;
use crate::space::{REGION, Region, State, Watcher};

/// What one scan reports, each with its unit.
#[derive(Default)]
struct Contents {
    /// Empty, but for an element of a large array.
    unit: Span,
    edges: Vec<(Span, Address)>,
    cells: Vec<(Span, usize)>,
    ephemerons: Vec<Ephemeron>,
}

impl Watcher for Contents {
    fn edge(&mut self, target: &mut Address) {
        self.edges.push((self.unit, *target));
    }

    fn unit(&mut self, start: Address) {
        self.unit = Span::at(start, 0);
    }

    fn element(&mut self, element: Span) {
        self.unit = element;
    }

    fn cell(&mut self, position: usize) {
        self.cells.push((self.unit, position));
    }

    fn ephemeron(&mut self, ephemeron: Ephemeron) {
        self.ephemerons.push(ephemeron);
    }
}

impl Collector {
    /// Checks everything that a mutator could reach, through ephemerons too. Just after a remark, that
    /// compares the cycle's marks with a fresh marking.
    ///
    /// # Panics
    ///
    /// If the heap is corrupt.
    pub fn verify(&self, snapshot: &Snapshot<'_>, when: &str) {
        let (regions, is_listed) = (snapshot.regions(), self.cycle.listed());
        let mut contents = Contents::default();
        snapshot.root_groups().iter().for_each(|group| snapshot.scan_roots(group, &mut contents));
        let mut pending: Vec<_> = contents.edges.drain(..).map(|(_, target)| ("a root", target)).collect();
        let mut seen = HashSet::new();
        while let Some((holder, address)) = pending.pop() {
            if !seen.insert(address) {
                continue;
            }
            let object = check_object(&regions, address).unwrap_or_else(|fault| {
                panic!("heap verification {when}: {holder} points to {address:?}, {fault}")
            });
            let name = (object.descriptor().type_name)();
            let mut contents = Contents::default();
            snapshot.scan(object, &mut contents);
            for fields in contents.ephemerons.iter().map(|ephemeron| ephemeron.get()) {
                let edges = fields.key.into_iter().chain(fields.value);
                if fields.key.is_none_or(|key| check_object(&regions, key) != Err(AWAITS_SWEEP)) {
                    contents.edges.extend(edges.map(|edge| (Span::at(address, 0), edge)));
                }
            }
            if let Err(fault) = self.check_remembered(object, &contents, is_listed.as_ref()) {
                panic!("heap verification {when}: the {name} at {address:?} {fault}");
            }
            pending.extend(contents.edges.iter().map(|&(_, target)| (name, target)));
        }
    }

    /// An old object's young pointers must be on dirty cards. So must its outside cells and its pointers into
    /// candidates, unless the collector has them listed.
    fn check_remembered(
        &self,
        object: Object,
        contents: &Contents,
        is_listed: Option<impl Fn(Incoming) -> bool>,
    ) -> Result<(), &'static str> {
        if State::of(object).is_young() {
            return Ok(());
        }
        let mut last = None;
        let mut is_dirty = |unit: Span| {
            if last.is_none_or(|(checked, _)| checked != unit) {
                let words = if unit.is_empty() { object.unit_at(unit.start) } else { unit };
                // SAFETY: the unit is part of an old object.
                last = Some((unit, unsafe { Card::any_dirty(words) }));
            }
            last.is_some_and(|(_, is_dirty)| is_dirty)
        };
        for &(unit, target) in &contents.edges {
            let state = State::at(target.get());
            if state.is_young() && !is_dirty(unit) {
                return Err("is old and points to a young object, but has no dirty card");
            }
            if let (true, Some(is_listed)) = (state.has(State::CANDIDATE), &is_listed)
                // SAFETY: only its region is looked up, and it is in one.
                && Incoming::new(unit.start, unsafe { Object::at(target) }).is_some_and(|it| !is_listed(it))
                && !is_dirty(unit)
            {
                return Err("points into a region that is to be evacuated, but is not on its list");
            }
        }
        for &(unit, position) in contents.cells.iter().filter(|(_, at)| State::at(*at).is_outside_heap()) {
            if !self.ledger.outside_cells.owners(position).any(|owner| owner == unit.start) && !is_dirty(unit)
            {
                return Err("owns a cell outside the heap that the collector does not know of");
            }
        }
        Ok(())
    }
}

const AWAITS_SWEEP: &str = "which the last cycle left unmarked";

/// `regions` are the heap's, in order.
fn check_object(regions: &[Region], address: Address) -> Result<Object, &'static str> {
    let found = regions.binary_search_by_key(&address.align_down(REGION), |region| region.start());
    let region = regions[found.map_err(|_| "which is in no region in use")?];
    let state = region.state();
    let room = if state.has(State::LARGE) { region.large_place() } else { region.filled() };
    if state.has(State::MOVING | State::STAYING) || state.is_young() == state.has(State::OLD) {
        return Err("whose region is in a state that only a collection should see");
    }
    if !address.get().is_multiple_of(WORD) || !room.contains(address.get()) {
        return Err("which is not aligned, or is in a part of its region that was never used");
    }
    // SAFETY: the address is in a region, so its first word can be read; the checks below come first.
    let object = unsafe { Object::at(address) };
    if object.awaits_sweep() {
        return Err(AWAITS_SWEEP);
    }
    let is_start = match state.has(State::LARGE) {
        true => address == room.start,
        false => state.is_young() || region.starts.is_start(address),
    };
    if !is_start {
        return Err("where no object starts");
    }
    if !object.header().is_plausible() {
        return Err("whose header is forwarded or overwritten");
    }
    if address + object.size() > room.end {
        return Err("which runs past the end of its region");
    }
    if !state.is_young() && object.descriptor().needs_drop && !region.may_have_destructors() {
        return Err("whose region does not know that it has a destructor");
    }
    Ok(object)
}
