//! Every kind of object, behind one interface: a stamp, and a row of slots.

use tenure::{Erased, Gc, GcMap, GcMutex, GcRefCell, GcVec, HeaderSlice, Mutator, Packed, Share, Trace};

use super::graph::{Id, Token};
use super::growable::{Growable, OffHeap};
use super::links::Links;
use super::slots::{Aligned, Atomic, Cell, Fixed, Slot, Tagged};
use crate::fixtures::address_of;

/// A larger object is never copied.
const LARGEST_MOVABLE: usize = if cfg!(target_family = "wasm") { 128 << 10 } else { 64 << 10 };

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
    pub fn slot<S: Slot<'gc>>(&self, index: usize) -> S {
        S::new(self.m, self.children.get(index).copied().flatten())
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

    /// Where it is, if it must stay there.
    fn lasting_address(&self) -> Option<usize> {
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

            pub fn erase(self) -> Gc<'gc, Erased> {
                match self { $(Self::$kind(pointer) => Gc::erase(pointer)),* }
            }

            pub fn restore(erased: Gc<'gc, Erased>) -> Self {
                None$(.or_else(|| Gc::downcast(erased).map(Self::$kind)))*.expect("it is of some kind")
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
    Huge: Gc<'gc, Record<Id, Cell<'gc>, 2800>>,
    Fixed: Gc<'gc, Record<Id, Fixed<'gc>, 2>>,
    FixedCounted: Gc<'gc, Record<Token, Fixed<'gc>, 3>>,
    FixedCells: Gc<'gc, [Fixed<'gc>]>,
    Borrowed: Gc<'gc, Record<Token, GcRefCell<Value<'gc>>, 3>>,
    Locked: Gc<'gc, Record<Id, GcMutex<Value<'gc>>, 2>>,
    Atomics: Gc<'gc, Record<Id, Atomic<'gc>, 2>>,
    Aligned: Gc<'gc, Record<Token, Aligned<'gc>, 2>>,
    Cells: Gc<'gc, [Cell<'gc>]>,
    AlignedCells: Gc<'gc, [Aligned<'gc>]>,
    BoxedCells: Gc<'gc, [GcRefCell<Box<Cell<'gc>>>]>,
    Headed: Gc<'gc, HeaderSlice<(Token, Cell<'gc>), Cell<'gc>>>,
    List: Gc<'gc, Growable<OffHeap<Value<'gc>>>>,
    OffHeapCells: Gc<'gc, Growable<OffHeap<Cell<'gc>>>>,
    Nested: Gc<'gc, Growable<OffHeap<GcRefCell<Box<Cell<'gc>>>>>>,
    OffHeapVectors: Gc<'gc, Growable<OffHeap<GcVec<'gc, Value<'gc>>>>>,
    Vector: Gc<'gc, Growable<GcVec<'gc, Value<'gc>>>>,
    VectorOfBoxes: Gc<'gc, Growable<GcVec<'gc, Box<Cell<'gc>>>>>,
    AlignedVector: Gc<'gc, Growable<GcVec<'gc, Aligned<'gc>>>>,
    Map: Gc<'gc, Growable<GcMap<'gc, usize, Cell<'gc>>>>,
    Tagged: Gc<'gc, [GcRefCell<Packed<Tagged<'gc>>>]>,
    Dynamic: Gc<'gc, Record<Id, Gc<'gc, dyn Slot<'gc>>, 2>>,
    Links: Gc<'gc, Links<'gc>>,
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

fn lasting_address<'gc, S: Slot<'gc>>(slots: &[S]) -> Option<usize> {
    let stays = S::fixes_its_object() || align_of::<S>() > 8 || size_of_val(slots) > LARGEST_MOVABLE;
    stays.then(|| address_of(slots))
}

#[derive(Trace)]
pub struct Record<T, S, const N: usize>(T, [S; N]);

impl<'gc, T: Stamp, S: Slot<'gc> + Trace, const N: usize> Object<'gc> for Gc<'gc, Record<T, S, N>> {
    fn create(mut recipe: Recipe<'_, 'gc>) -> Self {
        let record = Record(T::new(&mut recipe), std::array::from_fn(|index| recipe.slot(index)));
        if S::fixes_its_object() { Gc::new_fixed(recipe.m, record) } else { Gc::new(recipe.m, record) }
    }

    fn lasting_address(&self) -> Option<usize> {
        lasting_address(&self.1)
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
        let create = if S::fixes_its_object() { Gc::from_fn_fixed } else { Gc::from_fn };
        create(recipe.m, recipe.length, |index| recipe.slot(index))
    }

    fn lasting_address(&self) -> Option<usize> {
        lasting_address(self)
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
