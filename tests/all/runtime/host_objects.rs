//! The recipes in the interpreter guide, where they could go wrong.

use std::sync::Arc;
use std::sync::atomic::AtomicU8;

use tenure::Gc;

use crate::fixtures::{after_each_move, in_each_heap};

#[test]
fn a_buffer_keeps_its_address_while_its_object_moves_and_can_outlive_it() {
    in_each_heap(|m| {
        let buffer = m.root(Gc::new(m, Arc::<[AtomicU8]>::from_iter((0..64).map(AtomicU8::new))));
        let lent = Arc::clone(&buffer.get(m));
        after_each_move(m, |m| assert_eq!(buffer.get(m).as_ptr(), lent.as_ptr()));
        drop(buffer);
        m.collect_full();
        assert_eq!(Arc::strong_count(&lent), 1);
    });
}
