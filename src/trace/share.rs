//! Which types may cross threads: freely, or one thread at a time.

use super::Check;

/// A type that several threads may read at once: `Sync`, followed through `Gc` pointers. Derive it.
///
/// ```
/// use tenure::threads::{GcAtomic, Share};
/// use tenure::{Gc, Heap, Trace};
///
/// #[derive(Trace, Share)]
/// struct Status<'gc> {
///     message: GcAtomic<Gc<'gc, str>>,
/// }
///
/// let heap = Heap::default();
/// let status = heap.enter(|m| m.global(Status { message: GcAtomic::new(Gc::from_str(m, "idle")) }));
/// std::thread::scope(|scope| {
///     scope.spawn(|| heap.enter(|m| status.borrow(m).message.store(m, Gc::from_str(m, "busy"))));
/// });
/// heap.enter(|m| assert_eq!(&*status.borrow(m).message.load(), "busy"));
/// ```
///
/// # Safety
///
/// Everything reachable from the value can be used by several threads through shared references,
/// given that each of them is inside the value's heap.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be shared between threads: it does not implement `Share`",
    label = "not `Share`",
    note = "for a type of your own, add `#[derive(Share)]`",
    note = "put a cell or a collection in a `GcMutex` or a `GcRwLock`, or use `GcAtomic` for one pointer"
)]
pub unsafe trait Share: Lockable {
    /// Never called: the derive puts its proofs about the fields here.
    #[doc(hidden)]
    fn __check_fields(&mut self, _check: Check)
    where
        Self: Sized,
    {
    }
}

/// A type that a lock makes [`Share`]: it may own cells and collections, but points only to `Share` data.
///
/// A lock guards what the value owns. It cannot guard what the value points to, since a `Gc` can be copied out
/// and used after the lock is released. Every `Share` type is `Lockable`; for another, derive it.
///
/// ```
/// use tenure::threads::{GcMutex, Lockable};
/// use tenure::{Gc, GcMap, GcVec, Heap, Trace};
///
/// #[derive(Trace, Lockable, Default)]
/// struct Sheet<'gc> {
///     cells: GcMap<'gc, Gc<'gc, str>, f64>,
///     history: GcVec<'gc, Gc<'gc, str>>,
/// }
///
/// let heap = Heap::default();
/// let sheet = heap.enter(|m| m.global(GcMutex::new(Sheet::default())));
/// std::thread::scope(|scope| {
///     scope.spawn(|| heap.enter(|m| sheet.borrow(m).lock(m).cells.insert(m, Gc::from_str(m, "A1"), 2.5)));
/// });
/// heap.enter(|m| assert_eq!(sheet.borrow(m).lock(m).cells.get("A1"), Some(2.5)));
/// ```
///
/// # Safety
///
/// Any thread inside the value's heap can use, move and drop the value while no other does. Whatever can be
/// got from it without borrowing it or moving it out is `Share`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be shared between threads, even behind a lock: it does not implement `Lockable`",
    label = "not `Lockable`",
    note = "for a type of your own, add `#[derive(Share)]`, or `#[derive(Lockable)]` if it has cells or collections",
    note = "beside a hand-written `unsafe impl Share`, write an `unsafe impl Lockable` with the same bounds"
)]
pub unsafe trait Lockable {
    /// Never called: the derives put their proofs here.
    #[doc(hidden)]
    fn __check_parts(&mut self, _check: Check)
    where
        Self: Sized,
    {
    }
}

/// Implements both traits. The caller says why that is sound.
///
/// The first form is for a container, which is whatever its `parts` are.
macro_rules! share {
    (owning [$($part:ident),+] impl[$($generics:tt)*] $type:ty) => {
        // SAFETY: the caller's reason.
        unsafe impl<$($part: $crate::Share,)+ $($generics)*> $crate::Share for $type {}
        // SAFETY: it owns its parts alone.
        unsafe impl<$($part: $crate::Lockable,)+ $($generics)*> $crate::Lockable for $type {}
    };
    (impl[$($generics:tt)*] $type:ty) => {
        // SAFETY: the caller's reason.
        unsafe impl<$($generics)*> $crate::Share for $type {}
        // SAFETY: what several threads may use at once they may use in turn, and it is tied to none.
        unsafe impl<$($generics)*> $crate::Lockable for $type {}
    };
}

pub(crate) use share;
