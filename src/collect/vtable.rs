//! Each type's scan code, compiled once for each hot phase. Headers point here.

use std::marker::PhantomData;
use std::mem::transmute;

use super::old::{Marker, Relocator};
use super::young::Scavenger;
use crate::object::{Alignment, Body, Describer, Descriptor, Header, Object, Scanner};
use crate::os::Span;
use crate::space::Dynamic;
use crate::trace::{ScanCode, Trace, claim};

/// Large arrays are scanned, and shared between workers, in windows of this many bytes.
pub(super) const STRIDE: usize = 4 << 10;

/// Each function scans the units that start in the window, and returns the object's size.
#[repr(C, align(64))]
pub(crate) struct Vtable {
    descriptor: Descriptor,
    pub(super) scavenge: unsafe fn(Object, Span, &mut Scavenger<'_>) -> usize,
    pub(super) mark: unsafe fn(Object, Span, &mut Marker) -> usize,
    pub(super) relocate: unsafe fn(Object, &mut Relocator) -> usize,
    pub(super) watch: unsafe fn(Object, Span, &mut Dynamic<'_>) -> usize,
    pub(super) describe: unsafe fn(Object, Span, &mut Describer<'_>) -> usize,
    /// For an object that holds local values, what a copy needs to take it to their thread.
    pub(super) local: Option<Alignment>,
    /// Here so that it is compiled, which checks `local`.
    _claim: *const (),
}

struct Of<B>(PhantomData<B>);

impl<B: Body> Of<B> {
    // SAFETY: only a lifetime changes, and no scan code depends on that.
    const VTABLE: &'static Vtable = &unsafe {
        Vtable {
            descriptor: Descriptor::of::<B>(),
            scavenge: transmute::<Scan<Scavenger<'static>>, unsafe fn(_, _, &mut Scavenger<'_>) -> _>(
                B::Namesake::__scavenge::<Pass<B, _>>,
            ),
            mark: B::Namesake::__mark::<Pass<B, Marker>>,
            relocate: B::Namesake::__relocate::<Pass<B, Relocator>>,
            watch: watch::<B>,
            describe: describe::<B>,
            local: if B::Contents::__HOLDS_LOCAL { Some(B::ALIGNMENT) } else { None },
            _claim: claim::<B::Contents, B::Contents>(),
        }
    };
}

type Scan<S> = unsafe fn(Object, Span, &mut S) -> usize;

/// The pass `S` over objects of kind `B`.
struct Pass<B, S>(PhantomData<(B, S)>);

impl<B: Body, S: Scanner> ScanCode for Pass<B, S> {
    type Object = Object;
    type Window = Span;
    type Scanner = S;
    type Size = usize;

    #[inline(always)]
    unsafe fn scan(object: Object, window: Span, scanner: &mut S) -> usize {
        // SAFETY: the caller's promise.
        unsafe { scan::<B>(object, window, scanner) }
    }

    #[inline(always)]
    unsafe fn scan_whole(object: Object, scanner: &mut S) -> usize {
        // SAFETY: the caller's promise.
        unsafe { scan::<B>(object, object.whole(), scanner) }
    }
}

/// # Safety
///
/// As for [`Body::scan`].
unsafe fn watch<B: Body>(object: Object, window: Span, scanner: &mut Dynamic<'_>) -> usize {
    // SAFETY: the caller's promise.
    unsafe { scan::<B>(object, window, scanner) }
}

/// # Safety
///
/// As for [`Body::scan`].
unsafe fn describe<B: Body>(object: Object, window: Span, scanner: &mut Describer<'_>) -> usize {
    // SAFETY: the caller's promise.
    unsafe { scan::<B>(object, window, scanner) }
}

/// # Safety
///
/// As for [`Body::scan`].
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

/// Halves a window on a large object down to one stride, deferring the other halves. Returns what is
/// left, unless there is nothing to scan.
#[inline]
pub(super) fn narrow(object: Object, mut window: Span, mut defer: impl FnMut(Span)) -> Option<Span> {
    let descriptor = object.descriptor();
    while descriptor.needs_trace && descriptor.shape.element != 0 && window.len() > STRIDE {
        let middle = window.start + window.len() / 2;
        defer(Span { start: middle, end: window.end });
        window.end = middle;
    }
    descriptor.needs_trace.then_some(window)
}
