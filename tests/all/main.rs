//! The integration tests, one module per topic.

mod flags;
mod model;
mod runtime;
