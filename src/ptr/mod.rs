//! Pointers to objects.

mod gc;
mod pointee;
mod slice;
mod std_traits;

pub use gc::Gc;
pub use pointee::Pointee;
