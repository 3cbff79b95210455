//! The heap verifier: a second trace, simple enough to trust, that shares nothing with the collectors
//! but each type's list of pointers.

use std::collections::HashSet;

use super::Collector;
use super::inspect::Snapshot;
use crate::object::{Link, Object, Watcher};
use crate::os::{Address, Span, WORD};
use crate::space::OFF_HEAP_BLOCK;

/// What one scan reports, each with its unit.
#[derive(Default)]
struct Contents {
    unit: Option<Address>,
    edges: Vec<(Option<Address>, Address)>,
    cells: Vec<(Option<Address>, usize)>,
    links: Vec<Link>,
}

impl Watcher for Contents {
    fn edge(&mut self, target: &mut Address) {
        self.edges.push((self.unit, *target));
    }

    fn unit(&mut self, start: Address) {
        self.unit = Some(start);
    }

    fn cell(&mut self, position: usize) {
        self.cells.push((self.unit, position));
    }

    fn link(&mut self, link: Link) {
        self.links.push(link);
    }
}

impl Collector {
    /// Checks everything that a mutator could reach, through links too. Just after a remark, that
    /// compares the cycle's marks with a fresh marking.
    ///
    /// # Panics
    ///
    /// If the heap is corrupt.
    pub fn verify(&mut self, snapshot: &Snapshot<'_>, when: &str) {
        let filled = snapshot.spaces.filled();
        let mut contents = Contents::default();
        snapshot.root_groups().iter().for_each(|group| snapshot.scan_roots(group, &mut contents));
        let mut pending: Vec<_> = contents.edges.drain(..).map(|(_, target)| ("a root", target)).collect();
        let mut seen = HashSet::new();
        while let Some((holder, address)) = pending.pop() {
            if !seen.insert(address) {
                continue;
            }
            let object = check_object(snapshot, &filled, address).unwrap_or_else(|fault| {
                panic!("heap verification {when}: {holder} points to {address:?}, {fault}")
            });
            let name = (object.descriptor().type_name)();
            let mut contents = Contents::default();
            snapshot.scan(object, &mut contents);
            for fields in contents.links.iter().map(|link| link.get()) {
                contents
                    .edges
                    .extend(fields.key.into_iter().chain(fields.value).map(|edge| (Some(address), edge)));
            }
            if let Err(fault) = self.check_remembered(snapshot, object, &contents) {
                panic!("heap verification {when}: the {name} at {address:?} {fault}");
            }
            pending.extend(contents.edges.iter().map(|&(_, target)| (name, target)));
        }
    }

    /// An old object's young pointers must be on dirty cards, and its off-heap cells in the index.
    fn check_remembered(
        &mut self,
        snapshot: &Snapshot<'_>,
        object: Object,
        contents: &Contents,
    ) -> Result<(), &'static str> {
        let memory = &snapshot.spaces.memory;
        if memory.is_young(object.address()) {
            return Ok(());
        }
        let shape = object.descriptor().shape;
        let mut last = None;
        let mut is_dirty = |unit: Address| {
            if last.is_none_or(|(checked, _)| checked != unit) {
                let size = if unit == object.address() { shape.fixed } else { shape.element };
                last = Some((unit, memory.cards().any_dirty(Span::at(unit, size))));
            }
            last.is_some_and(|(_, is_dirty)| is_dirty)
        };
        if contents
            .edges
            .iter()
            .any(|&(unit, target)| memory.is_young(target) && !unit.is_some_and(&mut is_dirty))
        {
            return Err("is old and points to a young object, but has no dirty card");
        }
        for &(unit, position) in
            contents.cells.iter().filter(|&&(_, position)| !memory.heap.contains(position))
        {
            let is_listed = self.off_heap.owners(position / OFF_HEAP_BLOCK).any(|owner| Some(owner) == unit);
            if !is_listed && !unit.is_some_and(&mut is_dirty) {
                return Err("owns an off-heap cell that the collector does not know of");
            }
        }
        Ok(())
    }
}

fn check_object(
    snapshot: &Snapshot<'_>,
    filled: &[Span; 3],
    address: Address,
) -> Result<Object, &'static str> {
    let (memory, old) = (&snapshot.spaces.memory, &snapshot.spaces.old);
    let space =
        filled.iter().find(|space| space.contains(address.get())).ok_or("which is in no space in use")?;
    if !address.get().is_multiple_of(WORD) {
        return Err("which is not aligned");
    }
    if !memory.is_young(address) && !old.may_be_alive(memory, address) {
        return Err("which the last cycle left unmarked");
    }
    if !memory.is_young(address) && !memory.starts().is_start(address) {
        return Err("where no object starts");
    }
    // SAFETY: the address is in a space, so its first word can be read; the checks below come first.
    let object = unsafe { Object::at(address) };
    if !object.header().is_plausible() {
        return Err("whose header is forwarded or overwritten");
    }
    if address + object.size() > space.end {
        return Err("which runs past the end of its space");
    }
    Ok(object)
}
