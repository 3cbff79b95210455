//! Tells AddressSanitizer which parts of a heap are dead, since it takes a whole mapping to be alive.
//! `.ci/sanitize` sets `cfg(tenure_asan)`; without that these do nothing.

use super::Span;

#[cfg(tenure_asan)]
unsafe extern "C" {
    safe fn __asan_poison_memory_region(start: *const u8, bytes: usize);
    safe fn __asan_unpoison_memory_region(start: *const u8, bytes: usize);
}

/// From now on, any access to `_span` is a fault.
#[inline(always)]
pub fn forbid(_span: Span) {
    #[cfg(tenure_asan)]
    if !_span.is_empty() {
        __asan_poison_memory_region(_span.start.cast(), _span.len());
    }
}

/// Undoes [`forbid`].
#[inline(always)]
pub fn permit(_span: Span) {
    #[cfg(tenure_asan)]
    if !_span.is_empty() {
        __asan_unpoison_memory_region(_span.start.cast(), _span.len());
    }
}
