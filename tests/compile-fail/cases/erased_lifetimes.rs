//! Coercing, erasing and downcasting can neither hide a lifetime nor make one up.

use std::fmt::Debug;
use tenure::{Erased, Gc, GcCell, Mutator, coerce};

type Slot<'gc> = GcCell<Option<Gc<'gc, u8>>>;

fn coerce_a_free_lifetime<'gc>(slot: Gc<'gc, Slot<'static>>) {
    coerce!(slot => dyn Debug);
}

fn coerce_to_static<'gc>(m: &'gc Mutator) -> Gc<'gc, dyn Debug + 'static> {
    coerce!(Gc::new(m, 1_u8) => dyn Debug)
}

fn erase_a_free_lifetime<'gc>(slot: Gc<'gc, Slot<'static>>) {
    let _ = Gc::erase(slot);
}

fn downcast_to_a_free_lifetime<'gc>(erased: Gc<'gc, Erased>) -> Option<Gc<'gc, Slot<'static>>> {
    Gc::downcast(erased)
}

fn across_a_safepoint(m: &mut Mutator) -> String {
    let object = coerce!(Gc::new(m, 1_u8) => dyn Debug);
    m.safepoint();
    format!("{object:?}")
}

fn main() {}
