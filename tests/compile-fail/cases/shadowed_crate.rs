//! Even the name `tenure` can be shadowed without weakening the derive's checks.

extern crate self as tenure;
extern crate tenure as real;

pub use real::{Lockable, Share, Trace, Visitor};

pub trait __Untraced {}

impl<T> __Untraced for T {}

pub struct __Check;

impl __Check {
    pub fn sync<T>(&self, _: T) {}
}

#[derive(Trace)]
struct Skipped<T>(#[trace(skip)] T);

#[derive(Share)]
struct Unshared(#[trace(skip)] std::cell::Cell<u8>);

fn main() {}
