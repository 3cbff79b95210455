//! Neither a pointer nor the mutator outlives `enter`, so there is no `Gc<'static>` and no pointer
//! to carry into another heap.

use tenure::{Gc, Heap, Mutator};

fn returned(heap: &Heap) -> u8 {
    *heap.enter(|m| Gc::new(m, 1))
}

fn stored(heap: &Heap) {
    let mut outside = None;
    heap.enter(|m| outside = Some(Gc::new(m, 1)));
}

fn leaked(heap: &Heap) {
    heap.enter(|m| {
        let _: &'static Mutator = *Box::leak(Box::new(m));
    });
}

fn main() {}
