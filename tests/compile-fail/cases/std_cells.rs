//! The standard cells have no write barrier.

use std::cell::{Cell, OnceCell, RefCell};
use std::sync::{Mutex, RwLock};
use tenure::{Gc, Trace};

#[derive(Trace)]
struct Cells<'gc> {
    cell: Cell<Gc<'gc, u8>>,
    ref_cell: RefCell<Vec<Gc<'gc, u8>>>,
    once_cell: OnceCell<Gc<'gc, u16>>,
    mutex: Mutex<Gc<'gc, u8>>,
    rw_lock: RwLock<Gc<'gc, u16>>,
}

fn main() {}
