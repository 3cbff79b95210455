//! References that do not keep their targets alive: weak pointers and maps, interning, finalization.
//!
//! A target dies when a collection finds that no strong pointer leads to it. Until then it can still be
//! reached.

mod edge;
mod finalize;
mod intern;
mod map;
mod pointer;
mod table;

pub use finalize::{FinalizationQueue, Registration};
pub use intern::{InternSet, InternView};
pub use map::{WeakMap, WeakMapView};
pub use pointer::Weak;
