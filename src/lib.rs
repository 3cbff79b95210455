//! A generational, moving garbage collector with a safe API.

mod config;
mod observe;
mod os;
mod trace;

pub use trace::{In, Share, Trace, Visitor};
