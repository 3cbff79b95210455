//! Random graphs of strong, weak and ephemeron edges, against a model of what must stay alive.

use crate::fixtures::make_old;
use std::collections::{BTreeMap, BTreeSet};

use tenure::{FinalizationQueue, Gc, GcCell, Mutator, Trace, Weak, WeakMap};

use super::random::{Dice, under_each_collector};

const ROOTS: usize = 8;

type Pointer<'gc> = Gc<'gc, Node<'gc>>;

#[derive(Trace)]
struct Node<'gc> {
    id: usize,
    next: GcCell<Option<Pointer<'gc>>>,
}

#[derive(Default, Trace)]
struct World<'gc> {
    roots: [GcCell<Option<Pointer<'gc>>>; ROOTS],
    map: WeakMap<'gc, Node<'gc>, Pointer<'gc>>,
    deaths: FinalizationQueue<'gc, usize>,
    /// One for each node there ever was.
    everyone: tenure::GcVec<'gc, Weak<'gc, Node<'gc>>>,
}

#[derive(Default)]
struct Model {
    roots: [Option<usize>; ROOTS],
    next: Vec<Option<usize>>,
    map: BTreeMap<usize, usize>,
    finalized: BTreeSet<usize>,
}

impl Model {
    fn reachable(&self) -> BTreeSet<usize> {
        let (mut reached, mut pending) = (BTreeSet::new(), Vec::from_iter(self.roots.into_iter().flatten()));
        while let Some(id) = pending.pop() {
            if reached.insert(id) {
                pending.extend(self.next[id].iter().chain(self.map.get(&id)));
            }
        }
        reached
    }

    /// A new node, or one that is still there. That may be garbage, which is then brought back.
    fn pick<'gc>(&mut self, m: &'gc Mutator, world: &World<'gc>, dice: &mut Dice) -> Pointer<'gc> {
        let alive: Vec<_> = world.everyone.iter().filter_map(Weak::upgrade).collect();
        alive.get(dice.below(alive.len() * 5 / 4 + 1)).copied().unwrap_or_else(|| {
            let node = Gc::new(m, Node { id: self.next.len(), next: GcCell::new(None) });
            self.next.push(None);
            world.everyone.push(m, Weak::new(m, node));
            world.deaths.register(m, node, node.id);
            node
        })
    }

    fn change<'gc>(&mut self, m: &'gc Mutator, world: &World<'gc>, dice: &mut Dice) {
        let (from, to) = (self.pick(m, world, dice), self.pick(m, world, dice));
        let old = match dice.below(8) {
            0 => {
                let root = dice.below(ROOTS);
                (world.roots[root].replace(m, Some(to)), self.roots[root].replace(to.id))
            }
            1..4 => (from.next.replace(m, Some(to)), self.next[from.id].replace(to.id)),
            4..7 => (world.map.insert(m, from, to).map(|old| *old), self.map.insert(from.id, to.id)),
            _ => (world.map.remove(from).map(|old| *old), self.map.remove(&from.id)),
        };
        assert_eq!(old.0.map(|node| node.id), old.1);
    }

    /// Every node is either intact with all of its edges, or gone from every weak structure at once.
    fn check(&mut self, world: &World<'_>) -> BTreeSet<usize> {
        world.deaths.drain().for_each(|id| assert!(self.finalized.insert(id), "node {id} died twice"));
        let mut alive = BTreeSet::new();
        for (id, node) in world.everyone.iter().map(Weak::upgrade).enumerate() {
            assert_eq!(node.is_none(), self.finalized.contains(&id), "node {id}");
            let Some(node) = node else { continue };
            assert_eq!((node.id, node.next.get().map(|next| next.id)), (id, self.next[id]));
            assert_eq!(world.map.get(node).map(|value| value.id), self.map.get(&id).copied());
            alive.insert(id);
        }
        self.map.retain(|key, _| alive.contains(key));
        assert_eq!(world.map.len(), self.map.len());
        assert!(alive.is_superset(&self.reachable()));
        alive
    }
}

#[test]
fn exactly_the_unreachable_die() {
    under_each_collector(|m, dice| {
        let (world, mut model) = (m.root(Gc::new(m, World::default())), Model::default());
        for _ in 0..400 {
            model.change(m, &world.get(m), dice);
            dice.pause(m);
            model.check(&world.get(m));
        }
        make_old(m);
        assert_eq!(model.check(&world.get(m)), model.reachable());
    });
}
