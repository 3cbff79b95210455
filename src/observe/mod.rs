//! What the heap tells the outside world. One [`Record`] per pause feeds every output.

mod dump;
mod events;
mod histogram;
mod holdings;
mod log;
mod new_file;
mod observer;
mod out_of_memory;
mod pauses;
mod profile;
mod record;
mod sink;
mod stats;
#[cfg(test)]
mod tests;
mod types;
#[cfg(unix)]
mod unix;

pub(crate) use dump::write_dump;
pub use histogram::{Histogram, TypeCount};
pub(crate) use new_file::NewFile;
pub(crate) use observer::Observer;
pub use pauses::Pauses;
pub use profile::{AllocationProfile, AllocationSite};
pub(crate) use profile::{Profiler, Sampler};
pub use record::{Cause, Kind, Record, Usage, Usages};
pub use stats::HeapStats;
#[cfg(unix)]
pub(crate) use unix::{Registration, Subject};
