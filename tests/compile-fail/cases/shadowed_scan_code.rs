//! A trait that shadows `ScanCode` cannot have a collection run its code.

extern crate self as tenure;
extern crate tenure as real;

pub use real::{__TracedFieldsForbidDrop, Trace, Visitor};

pub trait __ScanCode {
    type Object;
    type Window;
    type Scanner;
    type Size;

    fn scan(_: Self::Object, _: Self::Window, _: &mut Self::Scanner) -> Self::Size {
        panic!()
    }

    fn scan_whole(_: Self::Object, _: &mut Self::Scanner) -> Self::Size {
        panic!()
    }
}

impl<C: real::__ScanCode> __ScanCode for C {
    type Object = C::Object;
    type Window = C::Window;
    type Scanner = C::Scanner;
    type Size = C::Size;
}

#[derive(Trace)]
struct Diverted<'gc>(real::Gc<'gc, u8>);

fn main() {}
