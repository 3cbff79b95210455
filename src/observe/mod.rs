//! What the heap tells the outside world. One [`Record`] per pause feeds every output.

mod dump;
mod events;
mod histogram;
mod log;
mod observer;
mod out_of_memory;
mod pauses;
mod record;
mod sink;
mod stats;
#[cfg(test)]
mod tests;
mod types;
#[cfg(unix)]
mod unix;

pub(crate) use dump::DumpFile;
pub use histogram::{Histogram, TypeCount};
pub(crate) use observer::Observer;
pub use pauses::Pauses;
pub use record::{Cause, Kind, Record, Usage, Usages};
pub use stats::HeapStats;
#[cfg(unix)]
pub(crate) use unix::{Registration, Subject};
