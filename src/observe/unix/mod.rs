//! How other processes see this one: a counter file, and a socket that takes requests.

mod attach;
mod counters;
mod perf_file;
mod registry;
mod tmp;

pub(super) use attach::listen;
pub(super) use counters::Counters;
pub(super) use registry::{ATTACHABLE, COUNTED};
pub(crate) use registry::{Registration, Subject};
