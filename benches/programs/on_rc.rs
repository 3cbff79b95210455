//! `Rc` for what is shared and `Box` for what is not.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::rc::Rc;

type Context<'gc> = &'gc ();
pub type Bytes<'gc> = Box<[u8]>;

pub fn bytes<C>(_: C, length: usize, x: u64) -> Box<[u8]> {
    std::iter::repeat_n(x as u8, length).collect()
}

pub fn copy<C>(_: C, bytes: &[u8]) -> Box<[u8]> {
    bytes.into()
}

/// An `Rc` with the lifetime that the other managers' pointers have.
struct Ptr<'gc, T>(Rc<T>, PhantomData<Context<'gc>>);

impl<'gc, T> Ptr<'gc, T> {
    fn new(_: Context<'gc>, value: T) -> Self {
        Self(Rc::new(value), PhantomData)
    }
}

impl<T> Clone for Ptr<'_, T> {
    fn clone(&self) -> Self {
        Self(Rc::clone(&self.0), PhantomData)
    }
}

impl<T> Deref for Ptr<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

struct Link<'gc, T>(Cell<Option<Ptr<'gc, T>>>);

impl<'gc, T> Link<'gc, T> {
    fn new(to: Option<Ptr<'gc, T>>) -> Self {
        Self(Cell::new(to))
    }

    fn get(&self) -> Option<Ptr<'gc, T>> {
        let to = self.0.take();
        self.0.set(to.clone());
        to
    }
}

macro_rules! managed {
    ($($item:item)*) => { $($item)* };
}

macro_rules! store {
    ($cx:expr, $object:expr, $type:ident.$field:ident, $value:expr) => {
        $object.$field.0.set($value)
    };
}

macro_rules! start {
    ($program:ident) => {{
        // Leaked, because dropping a long list of `Rc`s overflows the stack.
        let state = Box::leak(Box::new($program::State::new(&(), &mut Rng(0))));
        let mut rng = Rng(1);
        Box::new(move || (0..$program::STEPS).fold(0, |h, s| fold(h, state.step(&(), &mut rng, s))))
    }};
}

#[path = "shared/mod.rs"]
mod shared;

pub use shared::PROGRAMS;
