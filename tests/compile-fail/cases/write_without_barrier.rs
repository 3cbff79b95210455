//! An object changes only through a cell, and write permission stops at the next pointer.

use tenure::{Gc, GcRefCell, Mutator};

fn direct<'gc>(mut holder: Gc<'gc, Gc<'gc, u8>>, young: Gc<'gc, u8>) {
    *holder = young;
}

fn through_a_guard<'gc>(m: &'gc Mutator, cell: &GcRefCell<Gc<'gc, Vec<Gc<'gc, u8>>>>) {
    cell.borrow_mut(m).push(Gc::new(m, 1));
}

fn main() {}
