//! What the heap tells the outside world. One [`Record`] per pause feeds every output.

mod events;
mod log;
mod observer;
mod pauses;
mod record;
mod sink;
mod stats;
#[cfg(test)]
mod tests;
#[cfg(unix)]
mod unix;

pub(crate) use events::Collection;
pub(crate) use observer::Observer;
pub use pauses::Pauses;
pub use record::{Cause, CycleStep, Kind, Record, Usage, Usages};
pub use stats::HeapStats;
