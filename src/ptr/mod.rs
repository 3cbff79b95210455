//! Pointers to objects.

mod base;
mod erased;
mod gc;
mod header_str;
mod identity;
mod packed;
mod packed_word;
mod pointee;
mod slice;
mod std_traits;
mod stored;
mod trait_object;

pub use base::{Base, Extends};
pub use erased::Erased;
pub use gc::Gc;
pub use header_str::HeaderStr;
pub use identity::{ByIdentity, ObjectId};
pub use packed::{Pack, Packed};
pub use packed_word::Word;
pub use pointee::Pointee;
pub(crate) use stored::trace_bits;
pub(crate) use trait_object::{Concrete, Unsizes};
pub use trait_object::{Dynamic, Sizing, TraitObject};
