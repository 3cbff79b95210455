//! A trait that shadows `Pointee` cannot make a root hold one type and trace it as another.

extern crate self as tenure;
extern crate tenure as real;

pub use real::{__ScanCode, __TracedFieldsForbidDrop, Trace, Visitor};

pub trait Pointee {
    type Rebound<'a>: ?Sized + real::Pointee + Pointee + 'a;
}

#[derive(Trace)]
struct Retyped<'gc, T: ?Sized + real::Pointee>(real::Gc<'gc, T>);

fn main() {}
