//! Measuring the memory that a value owns outside the heap.

use std::mem::needs_drop;

use super::{Shape, Trace, Tracer, Visitor};
use crate::os::Address;

/// What `value` owns off-heap: all of it if `DEEP`, or else only its own buffers, in constant time.
#[inline(always)]
pub(crate) fn owned_bytes<T: Trace, const DEEP: bool>(value: &mut T) -> usize {
    struct Measure<const DEEP: bool>(usize);

    impl<const DEEP: bool> Tracer for Measure<DEEP> {
        const DEEP: bool = DEEP;

        #[inline(always)]
        fn edge(&mut self, _target: &mut Address, _shape: Option<Shape>) {}

        #[inline(always)]
        fn owns(&mut self, bytes: usize) {
            self.0 += bytes;
        }
    }

    let mut measure = Measure::<DEEP>(0);
    if needs_drop::<T>() {
        measure.visit(value);
    }
    measure.0
}
