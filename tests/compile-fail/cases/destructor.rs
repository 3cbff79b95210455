//! A destructor runs after its object's neighbours are gone, so it must not reach a pointer.

use tenure::{Gc, Trace};

#[derive(Trace)]
struct Direct<'gc>(Gc<'gc, u8>);

impl Drop for Direct<'_> {
    fn drop(&mut self) {}
}

#[derive(Trace)]
struct Generic<T>(T);

impl<T> Drop for Generic<T> {
    fn drop(&mut self) {}
}

fn main() {}
