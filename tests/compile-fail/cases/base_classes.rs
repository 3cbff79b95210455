//! A base class is a first field, and a pointer to one is no pointer to a whole value.
use tenure::{Base, Gc, Mutator, Trace, coerce};

#[derive(Trace)]
struct Reordered(#[trace(base)] u8, u64);

#[derive(Trace)]
#[repr(C)]
struct Second(u64, #[trace(base)] u8);

#[derive(Trace)]
#[repr(C)]
struct Derived(#[trace(base)] u8, std::cell::Cell<u8>);

fn no_base(m: &Mutator) {
    let _ = Gc::upcast(Gc::new(m, 1_u8));
}

fn as_a_whole<'gc>(derived: Gc<'gc, Derived>) -> Gc<'gc, u8> {
    Gc::upcast(derived)
}

fn shared<'gc>(m: &'gc Mutator, base: Gc<'gc, Base<u8>>) {
    let _ = m.global(base);
}

/// Another thread could downcast it, and reach the `Cell`.
fn shared_as_a_trait_object<'gc>(m: &'gc Mutator, base: Gc<'gc, Base<u8>>) {
    let _ = m.global(coerce!(base => dyn std::fmt::Debug + Sync));
}

fn main() {}
