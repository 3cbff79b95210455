//! Each type's scan code, compiled once for each hot phase. Headers point here.

use std::marker::PhantomData;

use super::compact::Relocator;
use super::mark::Marker;
use super::scavenge::Scavenger;
use crate::object::{Body, Descriptor, Dynamic, Header, Object, Scanner};
use crate::os::Span;

/// Each function scans the units that start in the window, and returns the object's size.
#[repr(C, align(64))]
pub(crate) struct Vtable {
    descriptor: Descriptor,
    pub(super) scavenge: unsafe fn(Object, Span, &mut Scavenger<'_>) -> usize,
    pub(super) mark: unsafe fn(Object, Span, &mut Marker<'_>) -> usize,
    pub(super) relocate: unsafe fn(Object, &mut Relocator<'_>) -> usize,
    pub(super) watch: unsafe fn(Object, &mut Dynamic<'_>) -> usize,
}

struct Of<B>(PhantomData<B>);

impl<B: Body> Of<B> {
    // SAFETY: whoever calls these keeps the rules of `Body::scan`, and found them in the object's header.
    const VTABLE: &'static Vtable = &unsafe {
        Vtable {
            descriptor: Descriptor::of::<B>(),
            scavenge: |object, window, scanner| scan::<B>(object, window, scanner),
            mark: |object, window, scanner| scan::<B>(object, window, scanner),
            relocate: |object, scanner| scan::<B>(object, object.whole(), scanner),
            watch: |object, scanner| scan::<B>(object, object.whole(), scanner),
        }
    };
}

#[inline(always)]
unsafe fn scan<B: Body>(object: Object, window: Span, scanner: &mut impl Scanner) -> usize {
    if B::NEEDS_TRACE {
        // SAFETY: the caller's promise.
        unsafe { B::scan(object, window, scanner) }
    }
    object.size_as(B::SHAPE)
}

impl Vtable {
    /// The header of a new object.
    #[inline(always)]
    pub fn header<B: Body>() -> Header {
        // SAFETY: the table is static, aligned to 64, and starts with the descriptor.
        unsafe { Header::new(std::ptr::from_ref(Of::<B>::VTABLE).cast()) }
    }

    #[inline(always)]
    pub(super) fn of(object: Object) -> &'static Self {
        // SAFETY: every header comes from `Self::header`.
        unsafe { &*object.header().descriptor_pointer().cast() }
    }
}
