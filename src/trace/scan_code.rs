//! Giving a type's scan code the type's name, for `perf` and other profilers.
//!
//! By default the symbol of a generic function leaves out its type arguments, but that of a method in an `impl`
//! block names the type. So a vtable points to hidden methods of `Trace`, which the derive overrides with the
//! same one call that they make by default. The scan code is inlined there.

use super::Check;

/// One pass over one kind of object.
///
/// The hidden methods know nothing of these types, so all that they can do is call this, once.
#[doc(hidden)]
pub trait ScanCode {
    type Object;
    type Window;
    type Scanner;
    type Size;

    /// # Safety
    ///
    /// As for `Body::scan`.
    unsafe fn scan(object: Self::Object, window: Self::Window, scanner: &mut Self::Scanner) -> Self::Size;

    /// # Safety
    ///
    /// As for `Body::scan`.
    unsafe fn scan_whole(object: Self::Object, scanner: &mut Self::Scanner) -> Self::Size;
}

/// The derive's way to these, which a trait that shadows the name `ScanCode` cannot divert.
impl Check {
    /// # Safety
    ///
    /// As for [`ScanCode::scan`].
    #[inline(always)]
    pub unsafe fn scan<C: ScanCode>(
        self,
        object: C::Object,
        window: C::Window,
        scanner: &mut C::Scanner,
    ) -> C::Size {
        // SAFETY: the caller's promise.
        unsafe { C::scan(object, window, scanner) }
    }

    /// # Safety
    ///
    /// As for [`ScanCode::scan_whole`].
    #[inline(always)]
    pub unsafe fn scan_whole<C: ScanCode>(self, object: C::Object, scanner: &mut C::Scanner) -> C::Size {
        // SAFETY: the caller's promise.
        unsafe { C::scan_whole(object, scanner) }
    }
}
