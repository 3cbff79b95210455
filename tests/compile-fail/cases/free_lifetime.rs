//! Whatever changes a value's lifetimes asks for `In<'gc>`. Otherwise the cell below would have a
//! second view, with a lifetime that outlasts collections.

use tenure::{Gc, GcAtomic, GcCell, Mutator, Root};

type Slot<'gc, 'free> = Gc<'gc, GcCell<Option<Gc<'free, u8>>>>;

fn root<'gc>(m: &'gc Mutator, slot: Slot<'gc, 'static>) {
    m.root(slot);
}

fn root_new<'gc>(m: &'gc Mutator, slot: Slot<'gc, 'static>) {
    Root::<Slot>::new(m, slot);
}

fn root_set<'gc>(m: &'gc Mutator, root: &mut Root<Slot<'static, 'static>>, slot: Slot<'gc, 'static>) {
    root.set(m, slot);
}

fn root_err<'gc>(m: &'gc Mutator, slot: Slot<'gc, 'static>) {
    use tenure::RootErr;
    let _ = Err::<(), _>(slot).root_err(m);
}

fn global<'gc>(m: &'gc Mutator, slot: Gc<'gc, GcAtomic<Option<Gc<'static, u8>>>>) {
    m.global(slot);
}

fn main() {}
