//! A local value cannot be where its object's type does not show it.
use std::rc::Rc;
use tenure::{DynTrace, Gc, Heap, HeapConfig, Isolate, Trace, Visitor, trait_object};

#[derive(Trace)]
struct Name<const CASE: u8>(#[trace(local)] Rc<str>);

struct ByHand<T>(T);

unsafe impl<T: Trace> Trace for ByHand<T> {
    type Of<'a> = ByHand<T::Of<'a>>;

    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        visitor.visit(&mut self.0);
    }
}

trait Boxed<'gc>: DynTrace<'gc> {}
trait_object!(<'gc> dyn Boxed<'gc>);
impl Boxed<'_> for Name<3> {}

fn main() {
    Heap::default().enter(|m| {
        Gc::new(m, vec![vec![Name::<1>("".into())]]);
        Gc::new(m, ByHand(Name::<2>("".into())));
        Gc::new(m, Box::new(Name::<3>("".into())) as Box<dyn Boxed>);
    });
    _ = Isolate::new(HeapConfig::from_env().unwrap(), |m| m.root(Name::<4>("".into())));
}
