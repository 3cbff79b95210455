//! Shadow stacks: the values outside the heap that keep objects alive.

mod shared;
mod slot;
mod stack;

pub(crate) use shared::SharedRoot;
pub(crate) use slot::Rooted;
pub(crate) use stack::RootStack;
