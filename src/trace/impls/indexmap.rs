//! The `indexmap` feature.

use indexmap::{IndexMap, IndexSet};

/// Each entry has a stored hash, an index and a control byte.
const OVERHEAD: usize = 2 * size_of::<usize>() + 1;

map!(IndexMap<S>, capacity, overhead = OVERHEAD);
set!(IndexSet<S>, capacity, overhead = OVERHEAD);
