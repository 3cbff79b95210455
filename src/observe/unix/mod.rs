//! How other processes see this one: a counter file, and a socket that takes requests.

mod attach;
mod counters;
mod perf_file;
mod process;
mod registry;

pub(super) use attach::listen;
pub(super) use counters::Counters;
pub(super) use process::file_size_limit;
pub(super) use registry::{ATTACHABLE, COUNTED};
pub(crate) use registry::{Registration, Subject};
