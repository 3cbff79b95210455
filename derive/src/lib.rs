//! Derive macros for `tenure`, which re-exports them.
