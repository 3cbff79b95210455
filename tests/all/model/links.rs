//! An object that refers to others weakly, in each of the three ways at once.

use std::cell::RefCell;

use tenure::{Erased, FinalizationQueue, Gc, GcVec, Mutator, Trace, Weak, WeakMap};

use super::graph::{Id, Token};
use super::objects::{Object, Pointer, Recipe, Reference, Value, WithSlot};
use super::slots::Cell;

#[derive(Trace)]
pub struct Links<'gc> {
    token: Token,
    strong: [Cell<'gc>; 2],
    /// In the order of the model's links.
    keys: GcVec<'gc, (Id, Weak<'gc, Erased>)>,
    values: WeakMap<'gc, Erased, Value<'gc>>,
    queue: FinalizationQueue<'gc, Id>,
    finalized: RefCell<Vec<Id>>,
}

impl<'gc> Links<'gc> {
    /// `key` has no link here yet.
    pub fn add(&self, m: &'gc Mutator, key: Reference<'gc>, value: Value<'gc>) {
        let target = key.pointer.erase();
        self.keys.push(m, (key.id, Weak::new(m, target)));
        assert!(self.values.insert(m, target, value).is_none());
        self.queue.register(m, target, key.id);
    }

    /// The key and value of a link, unless it has been cleared. The three ways must agree on that.
    pub fn get(&self, index: usize) -> Option<(Reference<'gc>, Value<'gc>)> {
        let (id, weak) = self.keys.get(index).unwrap();
        let mut finalized = self.finalized.borrow_mut();
        finalized.extend(self.queue.drain());
        let times = finalized.iter().filter(|&&dead| dead == id).count();
        assert_eq!(times, usize::from(weak.upgrade().is_none()), "finalizations of object {id}");
        assert_eq!(self.values.len() + finalized.len(), self.keys.len(), "entries of a weak map");
        let key = weak.upgrade()?;
        let value = self.values.get(key).expect("a live key has its entry");
        Some((Reference { id, pointer: Pointer::restore(key) }, *value))
    }
}

impl<'gc> Object<'gc> for Gc<'gc, Links<'gc>> {
    fn create(recipe: Recipe<'_, 'gc>) -> Self {
        let (keys, values, queue, finalized) = Default::default();
        let (token, strong) = ((recipe.token)(), [recipe.slot(0), recipe.slot(1)]);
        Gc::new(recipe.m, Links { token, strong, keys, values, queue, finalized })
    }

    fn stamp(&self) -> Option<Id> {
        Some(self.token.id)
    }

    fn length(&self) -> usize {
        self.strong.len()
    }

    fn with_slot(&self, index: usize, access: WithSlot<'_, 'gc>) {
        access(&self.strong[index]);
    }
}
