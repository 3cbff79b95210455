//! A collection's storage moves, so nothing that leads to it outlasts a safepoint.

use tenure::{Gc, GcMap, GcVec, Mutator, Root};

fn local_vector(m: &mut Mutator) -> usize {
    let numbers = GcVec::new();
    numbers.push(m, 1);
    m.safepoint();
    numbers.len()
}

fn guard_of_a_rooted_map(m: &mut Mutator, map: &Root<GcMap<'static, u8, u8>>) {
    let _guard = map.borrow(m).borrow();
    m.safepoint();
}

fn storage_for_a_longer_lifetime<'gc>(m: &'gc Mutator, numbers: &GcVec<'static, u8>) {
    numbers.push(m, 1);
}

fn shorter_elements<'a, 'gc>(map: &'a GcMap<'gc, u8, Gc<'static, u8>>) -> &'a GcMap<'gc, u8, Gc<'gc, u8>> {
    map
}

fn reference_without_its_guard<'a>(numbers: &'a GcVec<'_, u8>) -> &'a u8 {
    &numbers.borrow()[0]
}

fn main() {}
