//! A local value holds no pointer, and never reaches another thread.
use std::rc::Rc;
use tenure::{Gc, Mutator, Share, Trace};

#[derive(Trace)]
struct HidesPointer<'gc>(#[trace(local)] Rc<Gc<'gc, u8>>);

#[derive(Trace, Share)]
struct Shared(#[trace(local)] std::sync::MutexGuard<'static, u8>);

#[derive(Trace)]
struct Name(#[trace(local)] Rc<str>);

#[derive(Trace)]
struct Skips(#[trace(skip)] Name);

fn global(m: &Mutator, name: Name) {
    let _ = m.global(Gc::new(m, name));
}

fn main() {}
