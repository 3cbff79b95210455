//! Runs steps on a heap and on the model, and compares the two after each collection.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::Duration;

use tenure::{Gc, GcCell, Global, Heap, Mutator, Root, safepoint};

use super::graph::{Graph, Id};
use super::objects::{Kind, Pointer, Recipe, Reference, Shared, Value};
use super::program::{Collection, Path, Place, Step};
use super::slots::{Cell, Slot};

/// `DropRoots` leaves this many.
const LASTING_ROOTS: usize = 6;

enum AnyRoot {
    Inline(Root<Value<'static>>),
    Boxed(Root<[Value<'static>; 2]>),
    Vector(Root<Vec<Value<'static>>>),
    Cell(Root<Cell<'static>>),
    Global(Global<(Id, Gc<'static, Shared>)>),
}

impl AnyRoot {
    fn new<'gc>(m: &'gc Mutator, value: Value<'gc>, route: u8) -> Self {
        match (value, route % 4) {
            (Some(Reference { id, pointer: Pointer::Shared(shared) }), _) => {
                Self::Global(m.global((id, shared)))
            }
            (_, 0) => Self::Inline(m.root(value)),
            (_, 1) => Self::Boxed(m.root([value; 2])),
            (_, 2) => Self::Vector(m.root(vec![value])),
            _ => Self::Cell(m.root(GcCell::new(value))),
        }
    }

    fn get<'gc>(&self, m: &'gc Mutator) -> Value<'gc> {
        match self {
            Self::Inline(root) => root.get(m),
            Self::Boxed(root) => root.get(m)[1],
            Self::Vector(root) => root.borrow(m)[0],
            Self::Cell(root) => root.borrow(m).get(),
            Self::Global(global) => {
                let (id, shared) = global.get(m);
                Some(Reference { id, pointer: Pointer::Shared(shared) })
            }
        }
    }

    fn set<'gc>(&mut self, m: &'gc Mutator, value: Value<'gc>, route: u8) {
        match self {
            Self::Inline(root) if route < 128 => root.set(m, value),
            Self::Vector(root) if route < 128 => root.borrow_mut(m)[0] = value,
            Self::Cell(root) if route < 128 => root.borrow(m).set(m, value),
            _ => *self = Self::new(m, value, route),
        }
    }
}

fn id(value: Value<'_>) -> Option<Id> {
    value.map(|reference| reference.id)
}

fn with_slot<'gc, R>(
    owner: Reference<'gc>,
    index: usize,
    access: impl Fn(&dyn Slot<'gc>) -> Option<R>,
) -> Option<R> {
    let mut result = None;
    owner.pointer.object().with_slot(index, &mut |slot| result = access(slot));
    result
}

pub struct Machine {
    pub graph: Graph,
    roots: Vec<AnyRoot>,
    /// No other thread can be running this one's destructors when a collection returns.
    is_alone: bool,
}

impl Machine {
    pub fn alone() -> Self {
        Self { is_alone: true, ..Self::in_company() }
    }

    pub fn in_company() -> Self {
        Self { graph: Graph::default(), roots: Vec::new(), is_alone: false }
    }

    pub fn run(&mut self, heap: &Heap, steps: &[Step]) {
        for visit in steps.split(|step| matches!(step, Step::Reenter)) {
            heap.enter(|m| visit.iter().for_each(|step| self.step(m, step)));
        }
        heap.enter(|m| self.collect(m, Collection::Full));
    }

    pub fn step(&mut self, m: &mut Mutator, step: &Step) {
        while self.roots.len() < LASTING_ROOTS {
            let anchor = self.create(m, [Kind::Cells, Kind::Links][self.roots.len() % 2], 4, &[]);
            self.add_root(m, anchor);
        }
        match *step {
            Step::Collect(collection) => self.collect(m, collection),
            Step::DropRoots { inside } => {
                let mut drop_roots = || self.roots.truncate(LASTING_ROOTS);
                if inside {
                    drop_roots()
                } else {
                    m.blocking(drop_roots)
                }
                self.graph.roots.truncate(LASTING_ROOTS);
            }
            _ => _ = self.mutate(m, step),
        }
    }

    /// `None` if the step does not apply to the objects that its paths lead to.
    fn mutate(&mut self, m: &Mutator, step: &Step) -> Option<()> {
        match *step {
            Step::New { kind, length, ref children, ref into } => {
                let children: Vec<_> = children.iter().map(|path| self.follow(m, path)).collect();
                let object = self.create(m, kind, length, &children);
                self.store(m, into, object)?;
            }
            Step::Brood { ref kinds, count, ref into } => {
                let mut brood = vec![None];
                for (index, &kind) in kinds.iter().cycle().take(count).enumerate() {
                    let object = self.create(m, kind, 2, &[brood[index / 2], brood[index / 3]])?;
                    let garbage = self.create(m, Kind::Empty, 0, &[])?;
                    self.link(m, object, brood[index].unwrap_or(object), brood[index]);
                    self.link(m, object, garbage, Some(garbage));
                    brood.push(Some(object));
                }
                brood.reverse();
                let array = self.create(m, Kind::Cells, brood.len(), &brood);
                self.store(m, into, array)?;
            }
            Step::Copy { ref from, ref into } => self.store(m, into, self.follow(m, from))?,
            Step::Move { ref from, index, ref into } => {
                let value = self.take(m, from, index)?;
                self.store(m, into, value)?;
            }
            Step::Swap { ref owners, indices } => {
                let (a, b) =
                    (self.locate(m, &owners[0], indices[0])?, self.locate(m, &owners[1], indices[1])?);
                for ((owner, index), value) in [(a, self.read(m, b.0, b.1)?), (b, self.read(m, a.0, a.1)?)] {
                    self.write(owner, index, value, |slot| slot.write(m, value, 1))?;
                }
            }
            Step::WrapEach(ref owner) => {
                let owner = self.follow(m, owner)?;
                for index in 0..owner.pointer.object().length() {
                    let wrapper = self.create(m, Kind::Pair, 2, &[self.read(m, owner, index)?]);
                    self.write(owner, index, wrapper, |slot| slot.write(m, wrapper, 1))?;
                }
            }
            Step::Clear(ref place) => self.store(m, place, None)?,
            Step::Resize { ref owner, length } => {
                let owner = self.follow(m, owner)?;
                owner.pointer.object().resize(m, length)?;
                self.graph.objects[owner.id].slots.resize(length, None);
            }
            Step::Forget { ref owner, index, ref value } => {
                let ((owner, index), value) = (self.locate(m, owner, index)?, self.follow(m, value));
                self.write(owner, index, value, |slot| slot.write_and_forget(m, value))?;
            }
            Step::Link { ref owner, ref key, chain } => {
                let (owner, key) = (self.follow(m, owner)?, self.follow(m, key)?);
                (0..chain).try_fold(key, |key, _| self.link(m, owner, key, Some(key)))?;
            }
            Step::Weaken { ref from, index, ref owner } => {
                let (owner, key) = (self.follow(m, owner)?, self.take(m, from, index)??);
                self.link(m, owner, key, None)?;
            }
            Step::Revive { ref owner, index, ref into } => {
                let owner = self.follow(m, owner)?;
                let link = (index / 2).checked_rem(self.graph.objects[owner.id].links.len())?;
                self.store(m, into, self.read_link(owner, link)?[index % 2])?;
            }
            Step::Hash(ref path) => {
                let Reference { id, pointer } = self.follow(m, path)?;
                self.graph.objects[id].identity.get_or_insert(Gc::identity_hash(pointer.erase()));
            }
            Step::PanicWhileFilling { length } => {
                let id = self.graph.add();
                let element = |index| match index < length {
                    true => (self.graph.destructors.token(id), Gc::new(m, index)),
                    false => resume_unwind(Box::new(())),
                };
                if cfg!(panic = "unwind") {
                    assert!(
                        catch_unwind(AssertUnwindSafe(|| _ = Gc::from_fn(m, length + 2, element))).is_err()
                    );
                }
            }
            Step::Garbage { bytes } => _ = Gc::from_str(m, &"\x7f".repeat(bytes)),
            Step::AddRoots { ref from, count } => {
                let value = self.follow(m, from);
                (0..count).for_each(|_| self.add_root(m, value));
            }
            Step::Collect(_) | Step::DropRoots { .. } | Step::Reenter => {}
        }
        Some(())
    }

    fn collect(&mut self, m: &mut Mutator, collection: Collection) {
        match collection {
            Collection::Safepoint if !m.collection_due() => return,
            Collection::Safepoint => m.safepoint(),
            Collection::Carrying(index) => {
                let root = index % self.roots.len();
                let mut carried = self.roots[root].get(m);
                self.roots[root].set(m, None, 0);
                safepoint!(m, carried);
                self.roots[root].set(m, carried, 0);
            }
            Collection::Minor => m.collect_minor(),
            Collection::Full => m.collect_full(),
            Collection::Promote => (0..16).for_each(|_| m.collect_minor()),
            Collection::Idle { micros } => _ = m.collect_for(Duration::from_micros(micros)),
        }
        self.compare(m, matches!(collection, Collection::Full));
    }

    /// Walks all that can be read, and checks that it has the model's shape and payloads. `is_exact`
    /// says that all garbage must be gone.
    pub fn compare(&self, m: &Mutator, is_exact: bool) {
        let reachable = self.graph.reachable();
        self.graph.check_destructors(&reachable, is_exact && self.is_alone);
        let mut pending: Vec<_> = self.roots.iter().map(|root| root.get(m)).collect();
        assert!(pending.iter().copied().map(id).eq(self.graph.roots.iter().copied()), "the roots changed");
        let mut seen = vec![None; self.graph.objects.len()];
        while let Some(value) = pending.pop() {
            let Some(owner @ Reference { id, pointer }) = value else { continue };
            let (node, object, erased) = (&self.graph.objects[id], pointer.object(), pointer.erase());
            if let Some(first) = seen[id].replace(erased) {
                assert!(Gc::ptr_eq(first, erased), "object {id} is in two places");
                continue;
            }
            assert_eq!(object.stamp().unwrap_or(id), id, "a pointer leads to another object");
            assert_eq!(object.length(), node.slots.len(), "the length of object {id}");
            assert_eq!(object.lasting_address(), node.lasting_address, "object {id} has moved");
            assert_eq!(node.identity.map(|_| Gc::identity_hash(erased)), node.identity, "object {id}");
            pending.extend((0..object.length()).filter_map(|index| self.read(m, owner, index)));
            for (index, &(key, _)) in node.links.iter().enumerate() {
                // Whatever can still be had must be whole, even if it is garbage.
                let link = self.read_link(owner, index);
                if is_exact || (reachable[id] && reachable[key]) {
                    assert_eq!(link.is_some(), reachable[key], "the link from object {id} to {key}");
                }
                pending.extend(link.into_iter().flatten());
            }
        }
    }

    /// The key and the value, unless the link has been cleared.
    fn read_link<'gc>(&self, owner: Reference<'gc>, index: usize) -> Option<[Value<'gc>; 2]> {
        let Pointer::Links(links) = owner.pointer else { return None };
        let (key, value) = links.get(index)?;
        assert_eq!((key.id, id(value).unwrap()), self.graph.objects[owner.id].links[index]);
        Some([Some(key), value])
    }

    fn create<'gc>(
        &mut self,
        m: &'gc Mutator,
        kind: Kind,
        length: usize,
        children: &[Value<'gc>],
    ) -> Value<'gc> {
        let new = self.graph.add();
        let token = &mut || self.graph.destructors.token(new);
        let pointer = kind.create(Recipe { m, id: new, token, length, children });
        let slots = (0..pointer.object().length()).map(|index| id(children.get(index).copied().flatten()));
        self.graph.objects[new].slots = slots.collect();
        self.graph.objects[new].lasting_address = pointer.object().lasting_address();
        Some(Reference { id: new, pointer })
    }

    /// Returns the new value, which points to `child`.
    fn link<'gc>(
        &mut self,
        m: &'gc Mutator,
        owner: Reference<'gc>,
        key: Reference<'gc>,
        child: Value<'gc>,
    ) -> Value<'gc> {
        let Pointer::Links(links) = owner.pointer else { return None };
        if self.graph.objects[owner.id].links.iter().any(|link| link.0 == key.id) {
            return None;
        }
        let value = self.create(m, Kind::Counted, 2, &[child]);
        self.graph.objects[owner.id].links.push((key.id, id(value)?));
        links.add(m, key, value);
        value
    }

    fn add_root<'gc>(&mut self, m: &'gc Mutator, value: Value<'gc>) {
        self.roots.push(AnyRoot::new(m, value, self.roots.len() as u8));
        self.graph.roots.push(id(value));
    }

    fn read<'gc>(&self, m: &'gc Mutator, owner: Reference<'gc>, index: usize) -> Option<Value<'gc>> {
        let value = with_slot(owner, index, |slot| slot.read(m))?;
        assert_eq!(
            id(value),
            self.graph.objects[owner.id].slots[index],
            "slot {index} of object {}",
            owner.id
        );
        Some(value)
    }

    fn write<'gc>(
        &mut self,
        owner: Reference<'gc>,
        index: usize,
        value: Value<'gc>,
        write: impl Fn(&dyn Slot<'gc>) -> Option<()>,
    ) -> Option<()> {
        with_slot(owner, index, write)?;
        self.graph.objects[owner.id].slots[index] = id(value);
        Some(())
    }

    /// The last object on `path`.
    fn follow<'gc>(&self, m: &'gc Mutator, path: &Path) -> Value<'gc> {
        let mut at = self.roots[path.root % self.roots.len()].get(m)?;
        for index in &path.slots {
            let index = index.checked_rem(at.pointer.object().length());
            at = index.and_then(|index| self.read(m, at, index)).flatten().unwrap_or(at);
        }
        Some(at)
    }

    fn locate<'gc>(&self, m: &'gc Mutator, owner: &Path, index: usize) -> Option<(Reference<'gc>, usize)> {
        let owner = self.follow(m, owner)?;
        Some((owner, index.checked_rem(owner.pointer.object().length())?))
    }

    fn take<'gc>(&mut self, m: &'gc Mutator, owner: &Path, index: usize) -> Option<Value<'gc>> {
        let (owner, index) = self.locate(m, owner, index)?;
        let value = self.read(m, owner, index)?;
        self.write(owner, index, None, |slot| slot.write(m, None, 1))?;
        Some(value)
    }

    fn store<'gc>(&mut self, m: &'gc Mutator, place: &Place, value: Value<'gc>) -> Option<()> {
        match *place {
            Place::Root { index, route } => {
                let index = index % self.roots.len();
                self.roots[index].set(m, value, route);
                self.graph.roots[index] = id(value);
                Some(())
            }
            Place::Slot { ref owner, index, route } => {
                let (owner, index) = self.locate(m, owner, index)?;
                self.write(owner, index, value, |slot| slot.write(m, value, route))
            }
        }
    }
}
