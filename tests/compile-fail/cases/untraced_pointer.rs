//! What is not traced is `Send + 'static`: it holds no pointer, and any thread may drop it.

use std::collections::HashMap;
use std::rc::Rc;
use tenure::{Gc, Trace};

#[derive(Trace)]
struct Skipped<'gc>(#[trace(skip)] Gc<'gc, u8>);

#[derive(Trace)]
struct NotSend(#[trace(skip)] Rc<u8>);

#[derive(Trace)]
struct Closure<'gc>(#[trace(skip)] Box<dyn Fn() + 'gc>);

#[derive(Trace)]
struct SendClosure<'gc>(#[trace(skip)] Box<dyn Fn() + Send + 'gc>);

#[derive(Trace)]
struct Hasher<'gc>(HashMap<u8, u8, Gc<'gc, u8>>);

#[derive(Trace)]
#[trace(leaf)]
struct Leaf(Gc<'static, u8>);

fn main() {}
