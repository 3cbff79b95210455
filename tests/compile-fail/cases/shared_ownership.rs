//! A slot with two owners would be updated twice.

use std::rc::Rc;
use std::sync::Arc;
use tenure::{Gc, Trace};

#[derive(Trace)]
struct Shared<'gc> {
    counted: Rc<Gc<'gc, u8>>,
    atomic: Arc<Gc<'gc, u8>>,
}

fn main() {}
