//! Addresses, and everything that depends on the operating system or the processor.

mod address;
mod cpu;
mod fork;
mod mapping;
mod process;
pub mod sanitizer;
#[cfg(feature = "serde")]
mod stack;

pub use address::{Address, Span, WORD};
pub use cpu::{AHEAD, BitCounter, core_cache_size, prefetch, stay_in_background};
pub use fork::{ThreadMark, on_fork};
pub use mapping::{ADDRESS_BITS, HUGE_PAGE, Mapping, page_size};
#[cfg(unix)]
pub use process::soft_limit;
pub use process::{ProcessUsage, ProcessorTime, trim_malloc};
#[cfg(feature = "serde")]
pub use stack::stack_left;
