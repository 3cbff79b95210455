//! The impl that conflicts with a destructor cannot be diverted to another trait.

extern crate self as tenure;
extern crate tenure as real;

pub use real::{__ScanCode, Trace, Visitor};

pub trait __TracedFieldsForbidDrop {
    type Destructor;
}

#[derive(Trace)]
struct Diverted<'gc>(real::Gc<'gc, u8>);

impl Drop for Diverted<'_> {
    fn drop(&mut self) {}
}

fn main() {}
