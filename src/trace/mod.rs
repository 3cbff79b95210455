//! How the collector finds the pointers in a value.

mod boxed;
mod check;
mod descent;
mod impls;
mod local;
mod measure;
mod pointer_free;
mod scan_code;
mod share;
#[cfg(test)]
mod tests;
mod visitor;

pub use boxed::DynTrace;
pub use check::{Check, TracedFieldsForbidDrop};
pub(crate) use local::{claim, locality};
pub(crate) use measure::owned_bytes;
pub use pointer_free::Untraced;
pub use scan_code::ScanCode;
pub(crate) use share::share;
pub use share::{Lockable, Share};
pub use visitor::Visitor;
pub(crate) use visitor::{LARGE_PART, Shape, Tracer, visit_mutable};

/// A type that can live in the heap or in a root. Derive it.
///
/// ```
/// use tenure::{Gc, GcRefCell, Trace};
///
/// #[derive(Trace)]
/// struct Tree<'gc, T> {
///     value: T,
///     children: GcRefCell<Vec<Gc<'gc, Tree<'gc, T>>>>,
///     #[trace(skip)] // holds no `Gc`, so it need not be `Trace`
///     on_change: Box<dyn Fn() + Send>,
/// }
///
/// #[derive(Trace)]
/// #[trace(leaf)] // holds no `Gc` at all, so it may implement `Drop`
/// struct Child(std::process::Child);
///
/// impl Drop for Child {
///     fn drop(&mut self) {
///         _ = self.0.kill();
///     }
/// }
/// ```
///
/// Memory that a traced `Vec`, `String`, `Box` or map owns counts toward the next collection. What is
/// skipped, or behind an `Arc`, is not counted. Dead objects that own such memory are still freed, because
/// collections also fall due as time passes and, on Linux, as the process grows.
///
/// Tracing takes bounded native stack, however deeply these containers nest. But Rust drops them recursively,
/// so link a long chain with `Gc` rather than `Box`.
///
/// # Standard collections
///
/// The elements of a `Vec`, `VecDeque` or `LinkedList` may hold a `Gc`, and so may the values of a map. The
/// keys of a map, and the elements of a set or a `BinaryHeap`, may not: the collector could not update them.
/// Use [`GcMap`](crate::GcMap) or [`GcSet`](crate::GcSet) for such keys. For a priority queue, use a
/// `BTreeMap` from `(priority, serial number)` to the value, and take the least with `pop_first`.
///
/// # Type parameters
///
/// | The parameter is | The derive asks for | It may hold a `Gc` |
/// | --- | --- | --- |
/// | in a traced field, or declared `Trace` | `Trace`, or [`Pointee`](crate::Pointee) if it is `?Sized` | yes |
/// | the same, and declared `'static` or in a skipped field too | `Trace + Send + 'static` | no |
/// | only in skipped fields, `PhantomData` or associated types | `'static` | no |
///
/// Declare a parameter `'static` to use it as a key of a `HashMap`, or in a standard cell. Other
/// bounds, such as `K: Eq`, work as they are. But code that is generic over such a `K` cannot show
/// that `K::Of<'a>` is `Eq` too, so put the bound on the `impl` blocks that need it where you can.
///
/// # Safety
///
/// 1. [`Of<'a>`](Trace::Of) is `Self` with every heap lifetime replaced by `'a`, and `Self` borrows
///    nothing else.
/// 2. [`trace`](Trace::trace) visits each value that may hold a pointer exactly once, does not panic
///    and runs no other code of the program. What it does not visit is `Send + 'static`.
/// 3. What it visits is owned by `self` alone, and changes behind a shared reference only through
///    this crate's cells. It visits the parts themselves, not copies, and leaves what they own in
///    place: deep in a chain, the contents of a `Box` or a collection are visited after it returns.
/// 4. Dropping the value does not use the pointers in it: their targets may be gone.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot live in the heap or in a root: it does not implement `Trace`",
    label = "not `Trace`",
    note = "for a type of your own, add `#[derive(Trace)]`",
    note = "for a field that holds no `Gc` and is `Send + 'static`, add `#[trace(skip)]`",
    note = "for one that is not `Send`, such as an `Rc<str>`, add `#[trace(local)]`",
    note = "in place of `Rc<T>` use `Gc<T>`, and in place of `Rc<RefCell<T>>` use `Gc<GcRefCell<T>>`"
)]
pub unsafe trait Trace: Sized {
    /// This type, with every heap lifetime replaced by `'a`.
    type Of<'a>: Trace + 'a;

    /// False if [`trace`](Trace::trace) does nothing, so that the collector can leave it uncalled.
    ///
    /// A type that owns memory outside itself says `true` without asking its contents. That keeps
    /// the constant of a recursive type from depending on itself.
    const NEEDS_TRACE: bool = true;

    /// Whether a `#[trace(local)]` value is inside this one. Too few `true`s are a compile error.
    #[doc(hidden)]
    const __IS_LOCAL: bool = false;

    /// Whether one is inside it, or in a container that is.
    #[doc(hidden)]
    const __HOLDS_LOCAL: bool = false;

    #[doc(hidden)]
    const __CHECK: Check = Check;

    /// Shows `visitor` each part of this value.
    fn trace<V: Visitor>(&mut self, visitor: &mut V);

    // The module `scan_code` says why these three exist.
    #[doc(hidden)]
    unsafe fn __scavenge<C: ScanCode>(
        object: C::Object,
        window: C::Window,
        scanner: &mut C::Scanner,
    ) -> C::Size {
        // SAFETY: the caller's promise.
        unsafe { C::scan(object, window, scanner) }
    }

    #[doc(hidden)]
    unsafe fn __mark<C: ScanCode>(object: C::Object, window: C::Window, scanner: &mut C::Scanner) -> C::Size {
        // SAFETY: the caller's promise.
        unsafe { C::scan(object, window, scanner) }
    }

    #[doc(hidden)]
    unsafe fn __relocate<C: ScanCode>(object: C::Object, scanner: &mut C::Scanner) -> C::Size {
        // SAFETY: the caller's promise.
        unsafe { C::scan_whole(object, scanner) }
    }
}

/// A [`Trace`] type whose heap lifetimes are all exactly `'gc`.
///
/// It is implemented automatically. Write it as a bound in generic code that roots, erases or downcasts a
/// value.
pub trait In<'gc>: Trace + sealed::In<'gc> {}

impl<'gc, T: Trace<Of<'gc> = T>> In<'gc> for T {}

mod sealed {
    pub trait In<'gc> {}

    impl<'gc, T: super::Trace<Of<'gc> = T>> In<'gc> for T {}
}
