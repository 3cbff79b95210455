//! What a write-once cell, a mapped guard or a boxed trait object gives ends at the next safepoint.
use tenure::{DynTrace, Gc, GcOnceCell, GcRefCell, GcRefMut, Mutator, Root, trait_object};

fn once(m: &mut Mutator, cell: Root<GcOnceCell<Gc<'static, u8>>>) -> u8 {
    let value = cell.borrow(m).get().unwrap();
    m.safepoint();
    **value
}

fn mapped(m: &mut Mutator, cell: &GcRefCell<(u8, u8)>) {
    let mut part = GcRefMut::map(cell.borrow_mut(m), |pair| &mut pair.0);
    m.safepoint();
    *part = 1;
}

fn shortened<'long: 'short, 'short>(cell: &'short GcOnceCell<Gc<'long, u8>>) -> &'short GcOnceCell<Gc<'short, u8>> {
    cell
}

trait Traced<'gc>: DynTrace<'gc> {}
trait_object!(<'gc> dyn Traced<'gc>);

fn static_box(m: &Mutator, value: Box<dyn Traced<'static>>) {
    let _ = m.root(value);
}

fn main() {}
