//! Weak structures are bound to the mutator, and those that change are invariant.

use tenure::{Gc, InternSet, Mutator, Root, Weak, WeakMap};

fn weak_pointer(m: &mut Mutator) -> bool {
    let weak = Weak::new(m, Gc::new(m, 1));
    m.safepoint();
    weak.upgrade().is_some()
}

fn value(m: &mut Mutator, map: &Root<WeakMap<'static, u8, u8>>) -> u8 {
    let value = map.borrow(m).get_or_insert_with(m, Gc::new(m, 1), || 2);
    m.safepoint();
    *value
}

fn shorter_values<'a, 'gc>(map: &'a WeakMap<'gc, u8, Gc<'static, u8>>) -> &'a WeakMap<'gc, u8, Gc<'gc, u8>> {
    map
}

fn shorter_keys<'a, 'gc>(map: &'a WeakMap<'gc, Gc<'static, u8>, u8>) -> &'a WeakMap<'gc, Gc<'gc, u8>, u8> {
    map
}

fn shorter_interned<'a, 'gc>(set: &'a InternSet<'gc, Gc<'static, u8>>) -> &'a InternSet<'gc, Gc<'gc, u8>> {
    set
}

fn main() {}
