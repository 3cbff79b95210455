//! The `hashbrown` feature.

use hashbrown::{HashMap, HashSet};

// One control byte for each slot.
map!(HashMap<S>, capacity, overhead = 1);
set!(HashSet<S>, capacity, overhead = 1);
