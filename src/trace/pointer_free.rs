//! Data that holds no `Gc`, and that any thread may move or drop: `Send + 'static`.
//!
//! The traits differ only in the advice that the compiler gives when one is not met.

macro_rules! pointer_free {
    ($(#[$advice:meta] $name:ident $(: $extra:ident)?;)*) => {$(
        /// `Send + 'static`, with advice for one place where that is needed.
        #[$advice]
        pub trait $name: Send $(+ $extra)? + 'static {}

        #[diagnostic::do_not_recommend]
        impl<T: ?Sized + Send $(+ $extra)? + 'static> $name for T {}
    )*};
}

pointer_free! {
    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot go untraced: it may hold a `Gc`, or is not `Send`",
        label = "must be `Send + 'static`",
        note = "a `Gc` must be traced, so it cannot be under `#[trace(skip)]` or `#[trace(leaf)]`, in a hasher, \
                or in a type parameter that is declared `'static`",
        note = "for a value that is not `Send`, write `#[trace(local)]` on the field, or `#[trace(leaf, local)]` on the type"
    )]
    Untraced;

    #[diagnostic::on_unimplemented(
        message = "a cell of the standard library cannot hold `{Self}` in the heap",
        label = "the collector would not see a `Gc` written to this cell",
        note = "use `GcCell`, `GcRefCell` or `GcOnceCell` in place of `Cell`, `RefCell` or `OnceCell`",
        note = "a standard cell can hold data that is `Send + 'static`; declare a type parameter as `T: 'static`"
    )]
    CellValue;

    #[diagnostic::on_unimplemented(
        message = "a lock of the standard library cannot hold `{Self}` in the heap",
        label = "the collector would not see a `Gc` written under this lock",
        note = "use `GcMutex` or `GcRwLock`, or `GcAtomic` for one pointer",
        note = "a standard lock can hold data that is `Send + 'static`; declare a type parameter as `T: 'static`"
    )]
    LockValue;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be a key of this collection in the heap",
        label = "the collector could not update a `Gc` in a key",
        note = "use `GcMap` or `GcSet`, whose keys may be `Gc` values",
        note = "for a priority queue, use a `BTreeMap` from `(priority, serial number)` to the value in place of a `BinaryHeap`",
        note = "other collections need keys that are `Send + 'static`; declare a type parameter as `K: 'static`"
    )]
    Key;

    #[diagnostic::on_unimplemented(
        message = "`{Self}` cannot be behind an `Arc` or a `'static` reference in the heap",
        label = "the collector could not update a `Gc` that has several owners",
        note = "use `Gc<T>`, which is shared already",
        note = "these can hold data that is `Send + Sync + 'static`"
    )]
    SharedValue: Sync;
}
