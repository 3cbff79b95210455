//! Pointers to objects.

mod gc;
mod identity;
mod pointee;
mod slice;
mod std_traits;

pub use gc::Gc;
pub use identity::ByIdentity;
pub use pointee::Pointee;
