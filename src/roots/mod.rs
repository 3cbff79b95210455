//! Shadow stacks and frames: the values outside the heap that keep objects alive.

mod changes;
mod chunks;
mod frame;
mod shared;
mod slot;
mod stack;

pub(crate) use changes::Rescan;
pub(crate) use chunks::release_spare_roots;
pub(crate) use frame::Chain;
pub use frame::Frame;
pub(crate) use shared::SharedRoot;
pub(crate) use slot::{Rooted, root_size};
pub(crate) use stack::RootStack;
