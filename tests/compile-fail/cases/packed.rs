//! A packed word is bound by the rules of what it holds, and holds only what fits.

use tenure::{Gc, GcCell, Mutator, Pack, Packed, Trace, packable};

packable! {
    #[derive(Trace)]
    enum Value<'gc> {
        Nil,
        Cell(Gc<'gc, GcCell<u8>>),
    }
}

packable! {
    enum TooWide {
        Int(i64),
    }
}

fn across_a_safepoint(m: &mut Mutator) {
    let word = Value::Cell(Gc::new(m, GcCell::new(1))).pack();
    m.safepoint();
    let _ = word.unpack();
}

fn in_a_global<'gc>(m: &'gc Mutator, word: Packed<Value<'gc>>) {
    let _ = m.global(word);
}

fn main() {}
