//! A trait object is traced only if its trait says so, and changed only through the barrier.
use tenure::{DynTrace, Gc, GcRefCell, Mutator, Trace, coerce, trait_object};

trait Untraced<'gc> {}
trait_object!(<'gc> dyn Untraced<'gc>);
impl Untraced<'_> for u8 {}

fn box_without_the_supertrait<'gc>(m: &'gc Mutator, value: Box<dyn Untraced<'gc> + 'gc>) {
    Gc::new(m, value);
}

trait Traced<'gc>: DynTrace<'gc> {}
trait_object!(<'gc> dyn Traced<'gc>);

struct Hidden<'gc>(Gc<'gc, str>);

impl<'gc> Traced<'gc> for Hidden<'gc> {}

struct ByHand;

impl DynTrace<'_> for ByHand {}

#[derive(Trace)]
struct Holder<'gc>(Gc<'gc, str>);

impl<'gc, 'other: 'gc> Traced<'gc> for Holder<'other> {}

fn out_of_the_cell(m: &Mutator) {
    coerce!(Gc::new(m, GcRefCell::new(1_u8)) => dyn Untraced);
}

fn into_a_cell(m: &Mutator) {
    coerce!(Gc::new(m, 1_u8) => GcRefCell<dyn Untraced>);
}

fn shared(m: &Mutator) {
    let _ = m.global(coerce!(Gc::new(m, GcRefCell::new(1_u8)) => GcRefCell<dyn Untraced>));
}

fn main() {}
