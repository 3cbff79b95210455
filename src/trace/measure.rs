//! Measuring the memory that a value owns outside the heap.

use std::mem::{ManuallyDrop, needs_drop};

use super::descent::{Descent, Part};
use super::pointer_free::Key;
use super::{Shape, Trace, Tracer, Visitor};
use crate::os::Address;

struct Measure<const DEEP: bool>(usize);

impl<const DEEP: bool> Tracer for Measure<DEEP> {
    const DEEP: bool = DEEP;
    const ONLY_MEASURES: bool = true;

    #[inline(always)]
    fn edge(&mut self, _target: &mut Address, _shape: Option<Shape>) {}

    #[inline(always)]
    fn owns(&mut self, bytes: usize) {
        self.0 += bytes;
    }
}

/// What `value` owns off-heap: all of it if `DEEP`, or else only its own buffers, in constant time.
#[inline(always)]
pub(crate) fn owned_bytes<T: Trace, const DEEP: bool>(value: &mut T) -> usize {
    let mut measure = Measure::<DEEP>(0);
    if needs_drop::<T>() {
        measure.visit(value);
    }
    measure.0
}

/// Reports `bytes` of a collection's storage, and what its `keys` own.
///
/// # Safety
///
/// The caller has exclusive access to the keys, although the collection lends them only as shared.
#[inline]
pub(super) unsafe fn visit_keys<'a, K: Trace + Key, V: Visitor>(
    visitor: &mut V,
    bytes: usize,
    keys: impl Iterator<Item = &'a K>,
) {
    let mut measure = Measure::<true>(bytes);
    if V::DEEP && K::NEEDS_TRACE && needs_drop::<K>() {
        // A collector must not take the cells of a copy for real ones. A measurement goes on with its
        // own descent, so that keys within keys count toward one depth.
        let keys = keys.map(LentKey);
        if V::ONLY_MEASURES { visitor.descend(keys) } else { measure.descend(keys) }
    }
    visitor.owns(measure.0);
}

#[repr(transparent)]
struct LentKey<'a, K>(&'a K);

// SAFETY: it is a reference, and `K` is sized.
unsafe impl<K: Trace + Key> Part for LentKey<'_, K> {
    #[inline]
    fn trace<V: Tracer>(self, descent: &mut Descent<'_, V>) {
        // SAFETY: `trace` wants `&mut`, so it gets a copy, which is never dropped. It changes nothing in
        // a value without pointers, and the caller of `visit_keys` has what the key owns to itself.
        let mut copy = ManuallyDrop::new(unsafe { std::ptr::read(self.0) });
        descent.trace_temporary(&mut *copy);
    }
}
