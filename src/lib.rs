//! A generational, moving garbage collector with a safe API.

// The derives name this crate by its path.
extern crate self as tenure;

mod config;
mod observe;
mod os;
mod trace;

pub use config::{Capacities, ConfigError, HeapConfig, HeapConfigBuilder};
pub use observe::{HeapStats, Pauses, Usage};
pub use tenure_derive::{Share, Trace};
#[doc(hidden)]
pub use trace::Check as __Check;
pub use trace::{In, Share, Trace, Visitor};

/// Runs the examples in the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../docs/flags.md")]
    mod flags {}
}
