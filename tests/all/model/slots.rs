//! Every way for an object to hold one pointer.

use std::mem;

use tenure::{
    Gc, GcAtomic, GcCell, GcMutex, GcRefCell, GcVec, Mutator, Pack, Packed, Trace, coerce, packable,
    trait_object,
};

use super::objects::Value;

pub trait Slot<'gc> {
    fn new(m: &'gc Mutator, value: Value<'gc>) -> Self
    where
        Self: Sized;

    /// Whether an object of these asks never to move.
    fn fixes_its_object() -> bool
    where
        Self: Sized,
    {
        false
    }

    /// `None` if a forgotten guard has closed it.
    fn read(&self, m: &'gc Mutator) -> Option<Value<'gc>>;

    /// `None` if it is immutable or closed, or cannot hold that kind.
    fn write(&self, _m: &'gc Mutator, _value: Value<'gc>, _route: u8) -> Option<()> {
        None
    }

    /// The same, through a guard that is then forgotten.
    fn write_and_forget(&self, _m: &'gc Mutator, _value: Value<'gc>) -> Option<()> {
        None
    }
}

impl<'gc> Slot<'gc> for Value<'gc> {
    fn new(_: &'gc Mutator, value: Value<'gc>) -> Self {
        value
    }

    fn read(&self, _: &'gc Mutator) -> Option<Value<'gc>> {
        Some(*self)
    }
}

pub type Cell<'gc> = GcCell<Value<'gc>>;

impl<'gc> Slot<'gc> for Cell<'gc> {
    fn new(_: &'gc Mutator, value: Value<'gc>) -> Self {
        GcCell::new(value)
    }

    fn read(&self, _: &'gc Mutator) -> Option<Value<'gc>> {
        Some(self.get())
    }

    fn write(&self, m: &'gc Mutator, value: Value<'gc>, _route: u8) -> Option<()> {
        self.set(m, value);
        Some(())
    }
}

/// It points to an object of its own, which holds the value.
pub type Atomic<'gc> = GcAtomic<Gc<'gc, Value<'gc>>>;

impl<'gc> Slot<'gc> for Atomic<'gc> {
    fn new(m: &'gc Mutator, value: Value<'gc>) -> Self {
        GcAtomic::new(Gc::new(m, value))
    }

    fn read(&self, _: &'gc Mutator) -> Option<Value<'gc>> {
        Some(*self.load())
    }

    fn write(&self, m: &'gc Mutator, value: Value<'gc>, route: u8) -> Option<()> {
        let value = Gc::new(m, value);
        match route % 3 {
            0 => self.store(m, value),
            1 => _ = self.swap(m, value),
            _ => assert!(self.compare_exchange(m, self.load(), value).is_ok()),
        }
        Some(())
    }
}

impl<'gc, S: Slot<'gc> + Trace> Slot<'gc> for GcRefCell<S> {
    fn new(m: &'gc Mutator, value: Value<'gc>) -> Self {
        GcRefCell::new(S::new(m, value))
    }

    fn read(&self, m: &'gc Mutator) -> Option<Value<'gc>> {
        self.try_borrow().ok()?.read(m)
    }

    fn write(&self, m: &'gc Mutator, value: Value<'gc>, route: u8) -> Option<()> {
        // Through a shared borrow, only the inner cell's barrier runs.
        if route.is_multiple_of(4) || self.try_borrow().ok()?.write(m, value, route / 4).is_none() {
            *self.try_borrow_mut(m).ok()? = S::new(m, value);
        }
        Some(())
    }

    fn write_and_forget(&self, m: &'gc Mutator, value: Value<'gc>) -> Option<()> {
        let mut guard = self.try_borrow_mut(m).ok()?;
        *guard = S::new(m, value);
        mem::forget(guard);
        Some(())
    }
}

impl<'gc, S: Slot<'gc> + Trace> Slot<'gc> for GcMutex<S> {
    fn new(m: &'gc Mutator, value: Value<'gc>) -> Self {
        GcMutex::new(S::new(m, value))
    }

    fn read(&self, m: &'gc Mutator) -> Option<Value<'gc>> {
        self.try_lock(m)?.read(m)
    }

    fn write(&self, m: &'gc Mutator, value: Value<'gc>, _route: u8) -> Option<()> {
        *self.try_lock(m)? = S::new(m, value);
        Some(())
    }

    fn write_and_forget(&self, m: &'gc Mutator, value: Value<'gc>) -> Option<()> {
        let mut guard = self.try_lock(m)?;
        *guard = S::new(m, value);
        mem::forget(guard);
        Some(())
    }
}

impl<'gc, S: Slot<'gc>> Slot<'gc> for Box<S> {
    fn new(m: &'gc Mutator, value: Value<'gc>) -> Self {
        Box::new(S::new(m, value))
    }

    fn read(&self, m: &'gc Mutator) -> Option<Value<'gc>> {
        S::read(self, m)
    }

    fn write(&self, m: &'gc Mutator, value: Value<'gc>, route: u8) -> Option<()> {
        S::write(self, m, value, route)
    }
}

#[derive(Trace)]
#[repr(align(64))]
pub struct Aligned<'gc>(Cell<'gc>);

impl<'gc> Slot<'gc> for Aligned<'gc> {
    fn new(_: &'gc Mutator, value: Value<'gc>) -> Self {
        Self(GcCell::new(value))
    }

    fn read(&self, m: &'gc Mutator) -> Option<Value<'gc>> {
        assert_eq!(std::hint::black_box(std::ptr::from_ref(self)).addr() % 64, 0);
        self.0.read(m)
    }

    fn write(&self, m: &'gc Mutator, value: Value<'gc>, route: u8) -> Option<()> {
        self.0.write(m, value, route)
    }
}

#[derive(Trace)]
pub struct Fixed<'gc>(Cell<'gc>);

impl<'gc> Slot<'gc> for Fixed<'gc> {
    fn new(_: &'gc Mutator, value: Value<'gc>) -> Self {
        Self(GcCell::new(value))
    }

    fn fixes_its_object() -> bool {
        true
    }

    fn read(&self, m: &'gc Mutator) -> Option<Value<'gc>> {
        self.0.read(m)
    }

    fn write(&self, m: &'gc Mutator, value: Value<'gc>, route: u8) -> Option<()> {
        self.0.write(m, value, route)
    }
}

/// It has one element.
impl<'gc> Slot<'gc> for GcVec<'gc, Value<'gc>> {
    fn new(m: &'gc Mutator, value: Value<'gc>) -> Self {
        GcVec::from_iter(m, [value])
    }

    fn read(&self, _: &'gc Mutator) -> Option<Value<'gc>> {
        Some(self.try_borrow().ok()?[0])
    }

    fn write(&self, m: &'gc Mutator, value: Value<'gc>, route: u8) -> Option<()> {
        self.try_borrow_mut(m).ok()?[0] = value;
        // This may store a new buffer in the vector, wherever that is.
        self.reserve(m, usize::from(route % 8));
        Some(())
    }

    fn write_and_forget(&self, m: &'gc Mutator, value: Value<'gc>) -> Option<()> {
        let mut guard = self.try_borrow_mut(m).ok()?;
        guard[0] = value;
        mem::forget(guard);
        Some(())
    }
}

packable! {
    #[derive(Clone, Copy, Trace)]
    pub enum Tagged<'gc> {
        Nothing(f64),
        Something(Gc<'gc, Value<'gc>>),
    }
}

impl<'gc> Slot<'gc> for Packed<Tagged<'gc>> {
    fn new(m: &'gc Mutator, value: Value<'gc>) -> Self {
        value.map_or(Tagged::Nothing(f64::NAN), |_| Tagged::Something(Gc::new(m, value))).pack()
    }

    fn read(&self, _: &'gc Mutator) -> Option<Value<'gc>> {
        match self.unpack() {
            Tagged::Nothing(_) => Some(None),
            Tagged::Something(value) => Some(*value),
        }
    }
}

trait_object!(<'gc> dyn Slot<'gc>);

impl<'gc> Slot<'gc> for Gc<'gc, dyn Slot<'gc>> {
    fn new(m: &'gc Mutator, value: Value<'gc>) -> Self {
        match value {
            Some(_) => coerce!(Gc::new(m, Aligned::new(m, value)) => dyn Slot),
            None => coerce!(Gc::new(m, GcCell::new(value)) => dyn Slot),
        }
    }

    fn read(&self, m: &'gc Mutator) -> Option<Value<'gc>> {
        (**self).read(m)
    }

    fn write(&self, m: &'gc Mutator, value: Value<'gc>, route: u8) -> Option<()> {
        (**self).write(m, value, route)
    }
}
