//! Objects move, so there is no `Pin` into one.

use std::pin::Pin;
use tenure::{Gc, Mutator};

fn pin(m: &Mutator) -> Pin<&'static u8> {
    Pin::static_ref(Gc::as_ref(Gc::new(m, 1)))
}

fn main() {}
