//! Only `Share` data crosses threads, however it is reached.

use std::cell::Cell;
use tenure::{Gc, GcAtomic, GcCell, GcMutex, GcRefCell, Mutator, Share, Trace};

fn global(m: &Mutator) {
    m.global(Gc::new(m, GcCell::new(1_u8)));
}

#[derive(Trace, Share)]
struct Fields<'gc> {
    pointer: Gc<'gc, GcRefCell<u8>>,
    atomic: GcAtomic<Gc<'gc, GcCell<u16>>>,
    mutex: GcMutex<Gc<'gc, GcCell<u32>>>,
    #[trace(skip)]
    skipped: Cell<u8>,
}

#[derive(Trace, Share)]
#[trace(leaf)]
struct Leaf(Cell<u8>);

fn main() {}
