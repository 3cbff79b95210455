//! A string with a header.

use super::slice::allocate;
use super::{Gc, Pointee};
use crate::error::{OutOfMemory, or_panic};
use crate::heap::Placement;
use crate::mutator::Mutator;
use crate::object::HeaderSlice;
use crate::os::Address;
use crate::trace::{Shape, Share, Trace, share};

/// A header and a string in one allocation, such as a string with its hash.
///
/// ```
/// use tenure::{Gc, Heap};
///
/// Heap::default().enter(|m| {
///     let word = Gc::with_header_str(m, "naïve".chars().count(), "naïve");
///     assert_eq!((word.header, &word.text), (5, "naïve"));
/// });
/// ```
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[repr(C)]
pub struct HeaderStr<H> {
    /// The part before the text.
    pub header: H,
    /// The string.
    pub text: str,
}

// SAFETY: it is laid out as a `HeaderSlice` of bytes, and the constructor copies valid UTF-8 to them.
unsafe impl<H: Trace> Pointee for HeaderStr<H> {
    type Rebound<'a> = HeaderStr<H::Of<'a>>;
    const SHAPE: Option<Shape> = HeaderSlice::<H, u8>::SHAPE;

    #[inline(always)]
    unsafe fn value(word: Address, vtable: *const ()) -> *const Self {
        // SAFETY: the caller's promise.
        unsafe { HeaderSlice::<H, u8>::value(word, vtable) as *const Self }
    }
}

// SAFETY: the text is `Sync`.
share!(impl[H: Share] HeaderStr<H>);

impl<'gc, H: Trace> Gc<'gc, HeaderStr<H>> {
    /// Puts `header` and a copy of `text` in one object.
    ///
    /// # Panics
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn with_header_str(m: &'gc Mutator, header: H, text: &str) -> Self {
        or_panic(Self::try_with_header_str(m, header, text))
    }

    /// Like [`with_header_str`](Self::with_header_str).
    ///
    /// # Errors
    ///
    /// If the heap is out of memory.
    #[inline]
    #[track_caller]
    pub fn try_with_header_str(m: &'gc Mutator, header: H, text: &str) -> Result<Self, OutOfMemory> {
        // SAFETY: it is an array of bytes, and these are all of them.
        unsafe {
            allocate(m, Placement::Usual, header, text.len(), |bytes: *mut u8| {
                bytes.copy_from_nonoverlapping(text.as_ptr(), text.len())
            })
        }
    }
}
