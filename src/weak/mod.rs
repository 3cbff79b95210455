//! References that do not keep their targets alive. All are made of the collector's ephemerons.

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
