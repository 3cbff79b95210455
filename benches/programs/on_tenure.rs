//! `tenure`, with its state in one root and a safepoint whenever a collection is due.

use tenure::{Gc as Ptr, GcCell, Mutator};

use crate::spec::bytes;

type Context<'gc> = &'gc Mutator;
type Link<'gc, T> = GcCell<Option<Ptr<'gc, T>>>;
type Bytes<'gc> = Ptr<'gc, [u8]>;

fn copy<'gc>(m: Context<'gc>, bytes: &[u8]) -> Bytes<'gc> {
    Ptr::from_slice(m, bytes)
}

macro_rules! managed {
    ($($item:item)*) => { $(#[derive(tenure::Trace)] $item)* };
}

macro_rules! store {
    ($cx:expr, $object:expr, $type:ident.$field:ident, $value:expr) => {
        $object.$field.set($cx, $value)
    };
}

macro_rules! start {
    ($program:ident) => {{
        let heap = tenure::Heap::default();
        let mut state = heap.enter(|m| m.root($program::State::new(m, &mut Rng(0))));
        let mut rng = Rng(1);
        Box::new(move || {
            let (mut steps, mut h) = (0..$program::STEPS, 0);
            heap.enter(|m| {
                while !steps.is_empty() {
                    let state = state.borrow_mut(m);
                    for s in &mut steps {
                        h = fold(h, state.step(m, &mut rng, s));
                        if m.collection_due() {
                            break;
                        }
                    }
                    m.safepoint();
                }
            });
            h
        })
    }};
}

#[path = "shared/mod.rs"]
mod shared;

pub use shared::PROGRAMS;
