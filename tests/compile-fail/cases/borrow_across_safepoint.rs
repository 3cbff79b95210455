//! What was obtained through a pointer ends with it.

use tenure::{Gc, GcMutex, GcRefCell, Mutator};

fn reference(m: &mut Mutator) -> usize {
    let text = Gc::as_ref(Gc::from_str(m, "text"));
    m.safepoint();
    text.len()
}

fn iterator(m: &mut Mutator) -> u8 {
    let elements = Gc::as_ref(Gc::from_slice(m, &[1, 2])).iter();
    m.safepoint();
    elements.sum()
}

fn borrow_guard(m: &mut Mutator) {
    let _guard = Gc::as_ref(Gc::new(m, GcRefCell::new(1))).borrow();
    m.safepoint();
}

fn write_guard_of_a_local_cell(m: &mut Mutator, cell: &GcRefCell<u8>) {
    let _guard = cell.borrow_mut(m);
    m.safepoint();
}

fn lock_guard(m: &mut Mutator) {
    let _guard = Gc::as_ref(Gc::new(m, GcMutex::new(1))).lock(m);
    m.safepoint();
}

fn main() {}
