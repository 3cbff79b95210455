//! Settings: the builder, HotSpot's flags, and the checks between them.

mod settings;

pub(crate) use settings::{Settings, split_young};
