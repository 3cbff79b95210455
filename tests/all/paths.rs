//! Every path that the documentation of 0.1.0 shows must go on compiling.

#![expect(unused_imports, reason = "importing them is the test")]

use tenure::collections::{self, Entry, MapIter, MapMut, MapRef, SetIter, SetRef, SliceMut, VecIter};
use tenure::collections::{GcMap as Map, GcSet as Set, GcVec as Vector};
use tenure::{
    AtomicPointer, ByIdentity, Capacities, ConfigError, Erased, FinalizationQueue, Gc, GcAtomic, GcCell,
    GcMap, GcMutex, GcMutexGuard, GcRefCell, GcRefMut, GcSet, GcVec, Global, HeaderSlice, HeaderStr, Heap,
    HeapConfig, HeapConfigBuilder, HeapError, HeapStats, Histogram, In, InternSet, Isolate, IsolateState,
    Meta, Mutator, OutOfMemory, OutOfMemoryKind, Pack, Packed, Pauses, Pointee, Registration, Root, RootErr,
    Share, StackOverflow, Symbol, Trace, TraitObject, TypeCount, Usage, Visitor, Weak, WeakMap, carry,
    coerce, packable, safepoint, trait_object,
};
