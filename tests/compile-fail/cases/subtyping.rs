//! Pointers are covariant and cells are invariant, so no coercion lengthens a lifetime.

use tenure::{Gc, GcAtomic, GcCell, GcMutex, GcRefCell, Root};

fn pointer<'gc>(pointer: Gc<'gc, u8>) -> Gc<'static, u8> {
    pointer
}

fn cell<'a>(cell: &'a GcCell<Gc<'static, u8>>) -> &'a GcCell<Gc<'a, u8>> {
    cell
}

fn ref_cell<'a>(cell: &'a GcRefCell<Gc<'static, u8>>) -> &'a GcRefCell<Gc<'a, u8>> {
    cell
}

fn atomic<'a>(cell: &'a GcAtomic<Gc<'static, u8>>) -> &'a GcAtomic<Gc<'a, u8>> {
    cell
}

fn mutex<'a>(cell: &'a GcMutex<Gc<'static, u8>>) -> &'a GcMutex<Gc<'a, u8>> {
    cell
}

fn main() {}
