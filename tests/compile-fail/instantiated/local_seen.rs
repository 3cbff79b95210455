//! The cures for the errors of `local_unseen.rs` compile.
use std::rc::Rc;
use tenure::{Gc, HeapConfig, Isolate, Trace};

#[derive(Trace)]
struct Name(#[trace(local)] Rc<str>);

#[derive(Trace)]
#[trace(local)]
struct Rows(Vec<Vec<Name>>);

fn main() {
    let rows = Rows(vec![vec![Name("".into())]]);
    Isolate::new(HeapConfig::from_env().unwrap(), |m| m.root(Gc::new(m, rows))).unwrap();
}
