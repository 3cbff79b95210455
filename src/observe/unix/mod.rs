//! How other processes see this one: a counter file, and a socket that takes requests.

mod counters;
mod perf_file;
mod tmp;

pub(super) use counters::Counters;
