//! Addresses, and everything that asks the operating system for memory.

mod address;

pub use address::{Address, Span, WORD};
