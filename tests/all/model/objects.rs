//! Every kind of object, behind one interface: a stamp, and a row of slots.

use tenure::{Gc, GcMutex, GcRefCell, HeaderSlice, Mutator, Share, Trace};

use super::graph::{Id, Token};
use super::slots::{Aligned, Atomic, Cell, Slot};

pub type Value<'gc> = Option<Reference<'gc>>;

/// Three words, so that elements straddle cards. It says which object it should lead to.
#[derive(Clone, Copy, Trace)]
pub struct Reference<'gc> {
    pub id: Id,
    pub pointer: Pointer<'gc>,
}

/// What a new object is made from.
pub struct Recipe<'a, 'gc> {
    pub m: &'gc Mutator,
    pub id: Id,
    pub token: &'a mut dyn FnMut() -> Token,
    pub length: usize,
    pub children: &'a [Value<'gc>],
}

impl<'gc> Recipe<'_, 'gc> {
    fn slot<S: Slot<'gc>>(&self, index: usize) -> S {
        S::new(self.m, self.children.get(index).copied().flatten())
    }

    fn slots<S: Slot<'gc>>(&self) -> Vec<S> {
        (0..self.length).map(|index| self.slot(index)).collect()
    }
}

pub type WithSlot<'a, 'gc> = &'a mut dyn FnMut(&dyn Slot<'gc>);

pub trait Object<'gc> {
    fn create(recipe: Recipe<'_, 'gc>) -> Self
    where
        Self: Sized;

    /// The id that is stored in the object itself.
    fn stamp(&self) -> Option<Id> {
        None
    }

    fn length(&self) -> usize {
        0
    }

    fn with_slot(&self, _index: usize, _access: WithSlot<'_, 'gc>) {}

    /// New slots are empty. `None` if the length is fixed.
    fn resize(&self, _m: &'gc Mutator, _length: usize) -> Option<()> {
        None
    }
}

macro_rules! kinds {
    ($($kind:ident: $pointer:ty,)*) => {
        #[derive(Clone, Copy, Debug)]
        pub enum Kind { $($kind),* }

        #[derive(Clone, Copy, Trace)]
        pub enum Pointer<'gc> { $($kind($pointer)),* }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            pub fn create<'gc>(self, recipe: Recipe<'_, 'gc>) -> Pointer<'gc> {
                match self { $(Self::$kind => Pointer::$kind(Object::create(recipe))),* }
            }
        }

        impl<'gc> Pointer<'gc> {
            pub fn object(&self) -> &dyn Object<'gc> {
                match self { $(Self::$kind(pointer) => pointer),* }
            }

            pub fn is(self, other: Self) -> bool {
                match (self, other) {
                    $((Self::$kind(this), Self::$kind(other)) => Gc::ptr_eq(this, other),)*
                    _ => false,
                }
            }
        }
    };
}

kinds! {
    Empty: Gc<'gc, ()>,
    Text: Gc<'gc, str>,
    Frozen: Gc<'gc, Record<Id, Value<'gc>, 2>>,
    Pair: Gc<'gc, Record<Id, Cell<'gc>, 2>>,
    Counted: Gc<'gc, Record<Token, Cell<'gc>, 2>>,
    Wide: Gc<'gc, Record<Token, Cell<'gc>, 200>>,
    Borrowed: Gc<'gc, Record<Token, GcRefCell<Value<'gc>>, 3>>,
    Locked: Gc<'gc, Record<Id, GcMutex<Value<'gc>>, 2>>,
    Atomics: Gc<'gc, Record<Id, Atomic<'gc>, 2>>,
    Aligned: Gc<'gc, Record<Token, Aligned<'gc>, 2>>,
    Cells: Gc<'gc, [Cell<'gc>]>,
    AlignedCells: Gc<'gc, [Aligned<'gc>]>,
    BoxedCells: Gc<'gc, [GcRefCell<Box<Cell<'gc>>>]>,
    Headed: Gc<'gc, HeaderSlice<(Token, Cell<'gc>), Cell<'gc>>>,
    List: Gc<'gc, Growable<Value<'gc>>>,
    OffHeapCells: Gc<'gc, Growable<Cell<'gc>>>,
    Nested: Gc<'gc, Growable<GcRefCell<Box<Cell<'gc>>>>>,
    Shared: Gc<'gc, Shared>,
}

impl<'gc> Object<'gc> for Gc<'gc, ()> {
    fn create(recipe: Recipe<'_, 'gc>) -> Self {
        Gc::new(recipe.m, ())
    }
}

impl<'gc> Object<'gc> for Gc<'gc, str> {
    fn create(Recipe { m, id, length, .. }: Recipe<'_, 'gc>) -> Self {
        Gc::from_str(m, &format!("{id},").repeat(length + 1))
    }

    fn stamp(&self) -> Option<Id> {
        let word = self.split_inclusive(',').next().unwrap();
        assert_eq!(**self, word.repeat(self.len() / word.len()));
        Some(word.trim_end_matches(',').parse().unwrap())
    }
}

/// An id, with or without a destructor.
pub trait Stamp: Trace {
    fn new(recipe: &mut Recipe<'_, '_>) -> Self;
    fn id(&self) -> Id;
}

impl Stamp for Id {
    fn new(recipe: &mut Recipe<'_, '_>) -> Self {
        recipe.id
    }

    fn id(&self) -> Id {
        *self
    }
}

impl Stamp for Token {
    fn new(recipe: &mut Recipe<'_, '_>) -> Self {
        (recipe.token)()
    }

    fn id(&self) -> Id {
        self.id
    }
}

#[derive(Trace)]
pub struct Record<T, S, const N: usize>(T, [S; N]);

impl<'gc, T: Stamp, S: Slot<'gc> + Trace, const N: usize> Object<'gc> for Gc<'gc, Record<T, S, N>> {
    fn create(mut recipe: Recipe<'_, 'gc>) -> Self {
        Gc::new(recipe.m, Record(T::new(&mut recipe), std::array::from_fn(|index| recipe.slot(index))))
    }

    fn stamp(&self) -> Option<Id> {
        Some(self.0.id())
    }

    fn length(&self) -> usize {
        N
    }

    fn with_slot(&self, index: usize, access: WithSlot<'_, 'gc>) {
        access(&self.1[index]);
    }
}

impl<'gc, S: Slot<'gc> + Trace> Object<'gc> for Gc<'gc, [S]> {
    fn create(recipe: Recipe<'_, 'gc>) -> Self {
        Gc::from_fn(recipe.m, recipe.length, |index| recipe.slot(index))
    }

    fn length(&self) -> usize {
        self.len()
    }

    fn with_slot(&self, index: usize, access: WithSlot<'_, 'gc>) {
        access(&self[index]);
    }
}

impl<'gc> Object<'gc> for Gc<'gc, HeaderSlice<(Token, Cell<'gc>), Cell<'gc>>> {
    fn create(recipe: Recipe<'_, 'gc>) -> Self {
        let header = ((recipe.token)(), recipe.slot(0));
        Gc::with_header_from_fn(recipe.m, header, recipe.length, |index| recipe.slot(index + 1))
    }

    fn stamp(&self) -> Option<Id> {
        Some(self.header.0.id)
    }

    fn length(&self) -> usize {
        self.slice.len() + 1
    }

    fn with_slot(&self, index: usize, access: WithSlot<'_, 'gc>) {
        access(index.checked_sub(1).map_or(&self.header.1, |index| &self.slice[index]));
    }
}

#[derive(Trace)]
pub struct Growable<S>(Token, GcRefCell<Vec<S>>);

/// One element of a vector, which can also be replaced through the cell around the vector.
struct Element<'a, S>(&'a GcRefCell<Vec<S>>, usize);

impl<'gc, S: Slot<'gc> + Trace> Slot<'gc> for Element<'_, S> {
    fn new(_: &'gc Mutator, _: Value<'gc>) -> Self {
        unreachable!("an element is only a view")
    }

    fn read(&self, m: &'gc Mutator) -> Option<Value<'gc>> {
        self.0.borrow()[self.1].read(m)
    }

    fn write(&self, m: &'gc Mutator, value: Value<'gc>, route: u8) -> Option<()> {
        if route.is_multiple_of(4) || self.0.borrow()[self.1].write(m, value, route / 4).is_none() {
            self.0.borrow_mut(m)[self.1] = S::new(m, value);
        }
        Some(())
    }

    fn write_and_forget(&self, m: &'gc Mutator, value: Value<'gc>) -> Option<()> {
        self.0.borrow()[self.1].write_and_forget(m, value)
    }
}

impl<'gc, S: Slot<'gc> + Trace> Object<'gc> for Gc<'gc, Growable<S>> {
    fn create(recipe: Recipe<'_, 'gc>) -> Self {
        Gc::new(recipe.m, Growable((recipe.token)(), GcRefCell::new(recipe.slots())))
    }

    fn stamp(&self) -> Option<Id> {
        Some(self.0.id)
    }

    fn length(&self) -> usize {
        self.1.borrow().len()
    }

    fn with_slot(&self, index: usize, access: WithSlot<'_, 'gc>) {
        access(&Element(&self.1, index));
    }

    fn resize(&self, m: &'gc Mutator, length: usize) -> Option<()> {
        let mut slots = self.1.borrow_mut(m);
        slots.resize_with(length, || S::new(m, None));
        slots.shrink_to_fit();
        Some(())
    }
}

/// The one kind that a `Global` can hold.
#[derive(Trace, Share)]
pub struct Shared(Token);

impl<'gc> Object<'gc> for Gc<'gc, Shared> {
    fn create(recipe: Recipe<'_, 'gc>) -> Self {
        Gc::new(recipe.m, Shared((recipe.token)()))
    }

    fn stamp(&self) -> Option<Id> {
        Some(self.0.id)
    }
}
