//! A type must be well-formed for every heap lifetime.

use tenure::{Gc, Trace};

#[derive(Trace)]
struct Bounded<'gc: 'static>(Gc<'gc, u8>);

#[derive(Trace)]
struct StaticReference<'gc>(&'static Gc<'gc, u8>);

fn main() {}
