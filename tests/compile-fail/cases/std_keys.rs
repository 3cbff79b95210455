//! A key cannot be updated in place.

use std::collections::{BTreeSet, BinaryHeap, HashMap};
use tenure::{Gc, Trace};

#[derive(Trace)]
struct Keys<'gc> {
    map: HashMap<Gc<'gc, str>, u8>,
    set: BTreeSet<Gc<'gc, u8>>,
    heap: BinaryHeap<(u8, Gc<'gc, u8>)>,
}

#[derive(Trace)]
struct Generic<K>(HashMap<K, u8>);

fn main() {}
