//! What the heap tells the outside world. One [`Record`] per pause feeds every output.

mod record;

pub use record::{Cause, CycleStep, Kind, Record, Usage, Usages};
