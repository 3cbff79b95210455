//! Tracing a `Box<dyn Trait>`. A vtable cannot hold a generic `trace`, so every pass goes through one type.

use std::marker::PhantomData;

use super::descent::{Descent, Part};
use super::{Check, In, Shape, Tracer, Visitor};
use crate::os::Address;

/// The supertrait that lets a `Box<dyn Trait<'gc>>` be traced. Every `Trace` type has it.
///
/// Declare the trait with [`trait_object!`](crate::trait_object) too.
///
/// ```
/// use tenure::values::DynTrace;
/// use tenure::{Gc, Heap, Trace, trait_object};
///
/// trait Step<'gc>: DynTrace<'gc> {
///     fn next(&mut self) -> Option<Gc<'gc, str>>;
/// }
/// trait_object!(<'gc> dyn Step<'gc>);
///
/// #[derive(Trace)]
/// struct Once<'gc>(Option<Gc<'gc, str>>);
///
/// impl<'gc> Step<'gc> for Once<'gc> {
///     fn next(&mut self) -> Option<Gc<'gc, str>> {
///         self.0.take()
///     }
/// }
///
/// #[derive(Trace)]
/// struct Coroutine<'gc> {
///     steps: Vec<Box<dyn Step<'gc>>>,
/// }
///
/// Heap::default().enter(|m| {
///     let mut coroutine = m.root(Coroutine { steps: vec![Box::new(Once(Some(Gc::from_str(m, "go"))))] });
///     m.collect_full();
///     assert_eq!(coroutine.borrow_mut(m).steps[0].next().unwrap(), "go");
/// });
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be traced in a `Box<dyn Trait>`",
    note = "for a `dyn` type, add `DynTrace<'gc>` to its trait's supertraits",
    note = "for a type of your own, add `#[derive(Trace)]`"
)]
pub trait DynTrace<'gc>: Relayed<'gc> + 'gc {}

#[diagnostic::do_not_recommend]
impl<'gc, T: In<'gc> + 'gc> DynTrace<'gc> for T {}

/// Out of users' reach, so that only the impl below exists.
pub trait Relayed<'gc> {
    fn trace_relayed(&mut self, descent: &mut Descent<'_, Relay<'_>>);
}

impl<'gc, T: In<'gc>> Relayed<'gc> for T {
    fn trace_relayed(&mut self, descent: &mut Descent<'_, Relay<'_>>) {
        descent.visit(self);
    }
}

/// [`Tracer`], as far as a `dyn` type can have it.
trait Pass {
    fn edge(&mut self, target: &mut Address, shape: Option<Shape>);
    fn cell(&mut self, position: usize);
    fn owns(&mut self, bytes: usize);
}

impl<V: Tracer> Pass for V {
    fn edge(&mut self, target: &mut Address, shape: Option<Shape>) {
        Tracer::edge(self, target, shape);
    }

    fn cell(&mut self, position: usize) {
        Tracer::cell(self, position);
    }

    fn owns(&mut self, bytes: usize) {
        Tracer::owns(self, bytes);
    }
}

/// Any pass, inside a boxed trait object.
pub struct Relay<'a>(&'a mut dyn Pass);

impl Relay<'_> {
    /// Shows `pass` all of `value`, in a descent of its own.
    pub(super) fn run<'gc, D: ?Sized + Relayed<'gc>>(pass: &mut impl Tracer, value: &mut Box<D>) {
        Descent::run(&mut Relay(pass), std::iter::once(Boxed(value, PhantomData)));
    }
}

impl Tracer for Relay<'_> {
    /// The box's type cannot tell its owner of one.
    const ALLOWS_LOCAL: bool = false;

    fn edge(&mut self, target: &mut Address, shape: Option<Shape>) {
        self.0.edge(target, shape);
    }

    fn cell(&mut self, position: usize) {
        self.0.cell(position);
    }

    fn owns(&mut self, bytes: usize) {
        self.0.owns(bytes);
    }

    /// A box within a box stays in the same descent, or a chain of them would take unbounded stack.
    fn enter_box<'gc, D: ?Sized + Relayed<'gc>>(descent: &mut Descent<'_, Self>, value: &mut Box<D>) {
        D::trace_relayed(value, descent);
    }
}

#[repr(transparent)]
struct Boxed<'a, 'gc, D: ?Sized>(&'a mut Box<D>, PhantomData<&'gc ()>);

// SAFETY: it is a reference to a box, which is sized.
unsafe impl<'gc, D: ?Sized + Relayed<'gc>> Part for Boxed<'_, 'gc, D> {
    #[inline]
    fn trace<V: Tracer>(self, descent: &mut Descent<'_, V>) {
        V::enter_box(descent, self.0);
    }
}

impl Check {
    #[inline]
    pub fn visit_box<'gc, D: ?Sized + DynTrace<'gc>, V: Visitor>(self, visitor: &mut V, value: &mut Box<D>) {
        let bytes = size_of_val::<D>(value);
        Tracer::owns(visitor, bytes);
        if V::DEEP {
            visitor.descend(std::iter::once(Boxed(value, PhantomData)));
        }
    }
}
