//! A generational, moving garbage collector with a safe API, for programs with cyclic data.
//!
//! # The one rule
//!
//! [`Heap::enter`] lends a thread a [`Mutator`]. The borrow checker enforces the rest:
//!
//! - `&Mutator` **cannot collect**. Use bare [`Gc`] pointers, which are `Copy` and one word.
//! - `&mut Mutator` **may collect**, which moves objects. Keep what you need in a [`Root`].
//!
//! Allocation never collects, so a loop that allocates must call [`Mutator::safepoint`].
//!
//! ```
//! use tenure::{Gc, GcVec, Heap, Trace};
//!
//! #[derive(Trace)]
//! struct Page<'gc> {
//!     title: Gc<'gc, str>,
//!     links: GcVec<'gc, Gc<'gc, Page<'gc>>>,
//! }
//!
//! Heap::default().enter(|m| {
//!     let home = m.root(Gc::new(m, Page { title: Gc::from_str(m, "Home"), links: GcVec::new() }));
//!     for title in ["News", "About"] {
//!         let links = GcVec::from_iter(m, [home.get(m)]);
//!         let page = Gc::new(m, Page { title: Gc::from_str(m, title), links });
//!         home.get(m).links.push(m, page);
//!         m.safepoint(); // Using `page` after this line would not compile.
//!     }
//!     assert_eq!(home.get(m).links.last().unwrap().title, "About");
//! });
//! ```
//!
//! # What to use
//!
//! | To | Use |
//! | --- | --- |
//! | make a heap | [`Heap`], [`HeapConfig`]; [`Isolate`] for one that moves between threads with its state |
//! | put a type in it | [`derive@Trace`], [`Gc`] |
//! | keep an object at one address | [`Gc::new_fixed`], [`Gc::from_fn_fixed`] |
//! | pass values to a function that may collect | [`macro@collects`], [`call!`], [`invoke!`] |
//! | keep values across a safepoint | [`Root`], [`safepoint!`], [`RootErr`] |
//! | change an object | [`GcCell`], [`GcRefCell`], [`GcOnceCell`] |
//! | hold many values | [`GcVec`], [`GcMap`], [`GcSet`], [`ByIdentity`], [`ObjectId`] |
//! | share between threads | [`derive@Share`], [`Global`], [`GcAtomic`], [`GcMutex`], [`GcRwLock`], [`derive@Lockable`], [`Mutator::blocking`] |
//! | refer without keeping alive | [`Weak`], [`WeakMap`], [`InternSet`], [`FinalizationQueue`] |
//! | lay out an interpreter's values | [`packable!`], [`HeaderSlice`], [`HeaderStr`], [`trait_object!`], [`DynTrace`], [`Base`], [`Erased`] |
//! | keep constants for the heap's life | [`Meta`], [`Symbol`] |
//! | survive a full heap | the `try_` form of whatever allocates, [`OutOfMemory`], [`Mutator::reserve`] |
//! | see what the heap is doing | [`HeapStats`], [`Histogram`], [`AllocationProfile`], [`Heap::dump`] |
//!
//! # Features
//!
//! None is on by default. `arrayvec`, `hashbrown`, `indexmap` and `smallvec` implement [`trait@Trace`]
//! for those crates' containers, and `serde` implements `Serialize` for pointers, cells and collections.
//! `rayon` adds `par_map`, `par_reduce` and `par_sort_by` to a [`Root`] of a slice.
//!
//! The manual is in the package's `docs` directory; start with `guide.md`.

// The derives name this crate by its path.
extern crate self as tenure;

#[cfg(not(target_pointer_width = "64"))]
compile_error!("tenure needs a 64-bit target: it keeps tags in the top bits of pointers");

mod background;
mod call;
mod cell;
mod collect;
pub mod collections;
mod config;
mod error;
mod heap;
mod intake;
#[cfg(all(loom, test))]
#[path = "../loom-tests/mod.rs"]
mod loom_tests;
mod mutator;
mod object;
mod observe;
mod os;
mod owner;
#[cfg(feature = "rayon")]
mod parallel;
mod policy;
mod ptr;
mod remset;
mod roots;
#[cfg(feature = "serde")]
mod serialize;
mod space;
mod sync;
mod trace;
mod unwind;
mod weak;
mod world;

#[doc(hidden)]
pub use call::expansion as __call;
pub use cell::{
    AtomicPointer, GcAtomic, GcCell, GcMutex, GcMutexGuard, GcOnceCell, GcReadGuard, GcRefCell, GcRefMut,
    GcRwLock, GcWriteGuard, Readable,
};
pub use collections::{GcMap, GcSet, GcVec};
pub use config::{Capacities, ConfigError, HeapConfig, HeapConfigBuilder};
pub use error::{HeapError, OutOfMemory, OutOfMemoryKind, StackOverflow};
pub use heap::Heap;
pub use mutator::{Global, Isolate, IsolateState, Meta, Mutator, Root, RootErr, Symbol};
pub use object::HeaderSlice;
pub use observe::{AllocationProfile, AllocationSite, HeapStats, Histogram, Pauses, TypeCount, Usage};
pub use ptr::{
    Base, ByIdentity, Erased, Extends, Gc, HeaderStr, ObjectId, Pack, Packed, Pointee, TraitObject,
};
#[doc(hidden)]
pub use ptr::{Dynamic as __Dynamic, Sizing as __Sizing, Word as __Word};
#[doc(hidden)]
pub use std::{boxed::Box as __Box, option::Option::Some as __Some, stringify as __stringify};
pub use tenure_derive::{Lockable, Share, Trace, collects};
#[doc(hidden)]
pub use trace::{
    Check as __Check, ScanCode as __ScanCode, TracedFieldsForbidDrop as __TracedFieldsForbidDrop,
    Untraced as __Untraced,
};
pub use trace::{DynTrace, In, Lockable, Share, Trace, Visitor};
pub use weak::{FinalizationQueue, InternSet, Registration, Weak, WeakMap};

/// Runs the examples in the manual.
#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../README.md")]
    mod readme {}
    #[doc = include_str!("../docs/guide.md")]
    mod guide {}
    #[doc = include_str!("../docs/pauses.md")]
    mod pauses {}
    #[doc = include_str!("../docs/flags.md")]
    mod flags {}
    #[doc = include_str!("../docs/interpreter.md")]
    mod interpreter {}
    #[doc = include_str!("../docs/migrating.md")]
    mod migrating {}
    #[doc = include_str!("../docs/collections.md")]
    mod collections {}
    #[doc = include_str!("../docs/weak.md")]
    mod weak {}
    #[doc = include_str!("../docs/tuning.md")]
    mod tuning {}
    #[doc = include_str!("../docs/errors.md")]
    mod errors {}
    #[doc = include_str!("../docs/profiling.md")]
    mod profiling {}
}
