//! The objects whose length can change.

use tenure::{Gc, GcMap, GcRefCell, GcVec, Mutator, Trace};

use super::graph::{Id, Token};
use super::objects::{Object, Recipe, Value, WithSlot};
use super::slots::Slot;

#[derive(Trace)]
pub struct Growable<R>(Token, R);

/// A container of slots.
pub trait Row<'gc>: Default + Trace {
    type Slot: Slot<'gc>;

    fn length(&self) -> usize;
    fn push(&self, m: &'gc Mutator, slot: Self::Slot);
    fn truncate(&self, m: &'gc Mutator, length: usize);
    fn inspect<R>(&self, index: usize, access: impl FnOnce(&Self::Slot) -> R) -> R;
    fn replace(&self, m: &'gc Mutator, index: usize, slot: Self::Slot, route: u8);
}

/// One slot of a row, which can be written to in place or replaced.
struct Element<'a, R>(&'a R, usize);

impl<'gc, R: Row<'gc>> Slot<'gc> for Element<'_, R> {
    fn new(_: &'gc Mutator, _: Value<'gc>) -> Self {
        unreachable!("an element is only a view")
    }

    fn read(&self, m: &'gc Mutator) -> Option<Value<'gc>> {
        self.0.inspect(self.1, |slot| slot.read(m))
    }

    fn write(&self, m: &'gc Mutator, value: Value<'gc>, route: u8) -> Option<()> {
        if route.is_multiple_of(4) || self.0.inspect(self.1, |slot| slot.write(m, value, route / 4)).is_none()
        {
            self.0.replace(m, self.1, Slot::new(m, value), route / 4);
        }
        Some(())
    }

    fn write_and_forget(&self, m: &'gc Mutator, value: Value<'gc>) -> Option<()> {
        self.0.inspect(self.1, |slot| slot.write_and_forget(m, value))
    }
}

impl<'gc, R: Row<'gc>> Object<'gc> for Gc<'gc, Growable<R>> {
    fn create(recipe: Recipe<'_, 'gc>) -> Self {
        let row = R::default();
        (0..recipe.length).for_each(|index| row.push(recipe.m, recipe.slot(index)));
        Gc::new(recipe.m, Growable((recipe.token)(), row))
    }

    fn stamp(&self) -> Option<Id> {
        Some(self.0.id)
    }

    fn length(&self) -> usize {
        self.1.length()
    }

    fn with_slot(&self, index: usize, access: WithSlot<'_, 'gc>) {
        access(&Element(&self.1, index));
    }

    fn resize(&self, m: &'gc Mutator, length: usize) -> Option<()> {
        self.1.truncate(m, length);
        (self.length()..length).for_each(|_| self.1.push(m, Slot::new(m, None)));
        Some(())
    }
}

pub type OffHeap<S> = GcRefCell<Vec<S>>;

impl<'gc, S: Slot<'gc> + Trace> Row<'gc> for OffHeap<S> {
    type Slot = S;

    fn length(&self) -> usize {
        self.borrow().len()
    }

    fn push(&self, m: &'gc Mutator, slot: S) {
        self.borrow_mut(m).push(slot);
    }

    fn truncate(&self, m: &'gc Mutator, length: usize) {
        self.borrow_mut(m).truncate(length);
        self.borrow_mut(m).shrink_to_fit();
    }

    fn inspect<R>(&self, index: usize, access: impl FnOnce(&S) -> R) -> R {
        access(&self.borrow()[index])
    }

    fn replace(&self, m: &'gc Mutator, index: usize, slot: S, _route: u8) {
        self.borrow_mut(m)[index] = slot;
    }
}

impl<'gc, S: Slot<'gc> + Trace> Row<'gc> for GcVec<'gc, S> {
    type Slot = S;

    fn length(&self) -> usize {
        self.len()
    }

    fn push(&self, m: &'gc Mutator, slot: S) {
        self.push(m, slot);
    }

    fn truncate(&self, m: &'gc Mutator, length: usize) {
        self.truncate(length);
        if length.is_multiple_of(2) {
            self.shrink_to_fit(m);
        }
    }

    fn inspect<R>(&self, index: usize, access: impl FnOnce(&S) -> R) -> R {
        access(&self.borrow()[index])
    }

    fn replace(&self, m: &'gc Mutator, index: usize, slot: S, route: u8) {
        match route % 5 {
            0 => drop(self.set(m, index, slot)),
            1 => self.borrow_mut(m)[index] = slot,
            2 => *self.borrow_mut(m)[index.saturating_sub(2)..=index].last_mut().unwrap() = slot,
            3 => {
                self.remove(m, index);
                self.insert(m, index, slot);
            }
            _ => {
                self.push(m, slot);
                self.swap_remove(m, index);
            }
        }
    }
}

impl<'gc, S: Slot<'gc> + Trace> Row<'gc> for GcMap<'gc, usize, S> {
    type Slot = S;

    fn length(&self) -> usize {
        self.len()
    }

    fn push(&self, m: &'gc Mutator, slot: S) {
        self.insert(m, self.len(), slot);
    }

    fn truncate(&self, m: &'gc Mutator, length: usize) {
        self.retain(m, |&index, _| index < length);
    }

    fn inspect<R>(&self, index: usize, access: impl FnOnce(&S) -> R) -> R {
        access(self.borrow().get(&index).unwrap())
    }

    fn replace(&self, m: &'gc Mutator, index: usize, slot: S, route: u8) {
        match route % 3 {
            0 => drop(self.insert(m, index, slot)),
            1 => *self.get_mut(m, &index).unwrap() = slot,
            _ => {
                self.remove(&index);
                self.insert(m, index, slot);
            }
        }
    }
}
