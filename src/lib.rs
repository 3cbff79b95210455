//! A generational, moving garbage collector with a safe API.

// The derives name this crate by its path.
extern crate self as tenure;

#[cfg(not(target_pointer_width = "64"))]
compile_error!("tenure needs a 64-bit target: it reserves its heap's address space up front");

mod cell;
mod collect;
pub mod collections;
mod config;
mod error;
mod heap;
#[cfg(all(loom, test))]
#[path = "../loom-tests/mod.rs"]
mod loom_tests;
mod mutator;
mod object;
mod observe;
mod os;
mod policy;
mod ptr;
mod roots;
#[cfg(feature = "serde")]
mod serialize;
mod space;
mod sync;
mod trace;
mod unwind;
mod weak;
mod world;

pub use cell::{AtomicPointer, GcAtomic, GcCell, GcMutex, GcMutexGuard, GcRefCell, GcRefMut};
pub use collections::{GcMap, GcSet, GcVec};
pub use config::{Capacities, ConfigError, HeapConfig, HeapConfigBuilder};
pub use error::{HeapError, OutOfMemory, OutOfMemoryKind, StackOverflow};
pub use heap::Heap;
pub use mutator::{Global, Isolate, IsolateState, Meta, Mutator, Root, RootErr, Symbol};
pub use object::HeaderSlice;
pub use observe::{HeapStats, Histogram, Pauses, TypeCount, Usage};
#[doc(hidden)]
pub use ptr::Word as __Word;
pub use ptr::{ByIdentity, Erased, Gc, HeaderStr, Pack, Packed, Pointee, TraitObject};
#[doc(hidden)]
pub use std::option::Option::Some as __Some;
pub use tenure_derive::{Share, Trace};
#[doc(hidden)]
pub use trace::{Check as __Check, Untraced as __Untraced};
pub use trace::{In, Share, Trace, Visitor};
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
