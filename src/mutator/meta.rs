//! Handles to constants and symbols in the metaspace.

use std::fmt;
use std::hash::{Hash, Hasher};
use std::ptr::NonNull;

use super::Mutator;
use crate::error::{OutOfMemory, or_panic};
use crate::space::Text;
use crate::trace::{Trace, Visitor, share};

/// A constant that lives as long as its heap. It is never moved or scanned, so it needs no root.
///
/// The handle has no lifetime: keep it across safepoints, in objects, or on other threads.
///
/// ```
/// tenure::Heap::default().enter(|m| {
///     let bytecode = m.constant(vec![1_u8, 2, 3]);
///     m.collect_full();
///     assert_eq!(bytecode.get(m), &[1, 2, 3]);
/// });
/// ```
pub struct Meta<T> {
    heap: u64,
    value: NonNull<T>,
}

/// An interned string, which like a [`Meta`] lives as long as its heap and needs no root.
///
/// Comparing and hashing take constant time. Symbols of one heap are equal if their texts are;
/// symbols of different heaps never are.
///
/// ```
/// tenure::Heap::default().enter(|m| {
///     let name = m.intern("length");
///     m.collect_full();
///     assert_eq!(name, m.intern("length"));
///     assert_eq!(name.get(m), "length");
/// });
/// ```
#[derive(Clone, Copy, crate::Trace, crate::Share)]
pub struct Symbol(Meta<Text>);

impl Mutator {
    /// Moves `value` into the metaspace, where it stays until the heap is dropped.
    ///
    /// Its own size counts towards `-XX:MaxMetaspaceSize`; memory that it owns elsewhere does not.
    ///
    /// ```
    /// # use tenure::Heap;
    /// # Heap::default().enter(|m| {
    /// let limits = m.constant([10, 20]);
    /// m.safepoint(); // It needs no root.
    /// assert_eq!(limits.get(m)[1], 20);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the metaspace is full.
    #[track_caller]
    pub fn constant<T: Send + Sync + 'static>(&self, value: T) -> Meta<T> {
        or_panic(self.try_constant(value))
    }

    /// Like [`constant`](Self::constant).
    ///
    /// # Errors
    ///
    /// If the metaspace is full.
    pub fn try_constant<T: Send + Sync + 'static>(&self, value: T) -> Result<Meta<T>, OutOfMemory> {
        Ok(Meta { heap: self.heap().id, value: self.heap().metaspace.constant(value)? })
    }

    /// The symbol for `text`, which is copied to the metaspace the first time.
    ///
    /// Symbols are never freed, so set `-XX:MaxMetaspaceSize` if untrusted input makes them.
    ///
    /// ```
    /// # use tenure::Heap;
    /// # Heap::default().enter(|m| {
    /// assert_eq!(m.intern("x"), m.intern("x"));
    /// assert_ne!(m.intern("x"), m.intern("y"));
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the text is new and the metaspace is full.
    #[track_caller]
    pub fn intern(&self, text: &str) -> Symbol {
        or_panic(self.try_intern(text))
    }

    /// Like [`intern`](Self::intern).
    ///
    /// # Errors
    ///
    /// If the text is new and the metaspace is full.
    pub fn try_intern(&self, text: &str) -> Result<Symbol, OutOfMemory> {
        Ok(Symbol(Meta { heap: self.heap().id, value: self.heap().metaspace.intern(text)? }))
    }
}

impl<T> Meta<T> {
    /// The value.
    ///
    /// # Panics
    ///
    /// If `m` belongs to another heap.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn get(self, m: &Mutator) -> &T {
        assert!(self.heap == m.heap().id, "this constant or symbol belongs to another heap than the mutator");
        // SAFETY: ids are never reused, so `m` keeps the value's heap alive. Nothing writes to the value.
        unsafe { self.value.as_ref() }
    }

    /// Whether both are handles to the same constant. Constants of size zero may be the same.
    #[inline]
    #[must_use]
    pub fn ptr_eq(this: Self, other: Self) -> bool {
        this.value == other.value && this.heap == other.heap
    }
}

impl Symbol {
    /// The text.
    ///
    /// # Panics
    ///
    /// If `m` belongs to another heap.
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn get(self, m: &Mutator) -> &str {
        self.0.get(m)
    }
}

impl<T> Clone for Meta<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Meta<T> {}

// SAFETY: like a `&T`, it only lends the value.
unsafe impl<T: Sync> Send for Meta<T> {}
// SAFETY: as above.
unsafe impl<T: Sync> Sync for Meta<T> {}
// SAFETY: it is `Sync`, and leads to no `Gc`.
share!(impl[T: Sync] Meta<T>);

// SAFETY: it is `Send + 'static`, as `skip` proves.
unsafe impl<T: Sync + 'static> Trace for Meta<T> {
    type Of<'a> = Self;

    const NEEDS_TRACE: bool = false;

    #[inline]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        visitor.skip(self);
    }
}

impl PartialEq for Symbol {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Meta::ptr_eq(self.0, other.0)
    }
}

impl Eq for Symbol {}

impl Hash for Symbol {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.value.hash(state);
    }
}

impl<T> fmt::Debug for Meta<T> {
    /// Shows only the address: reading the value needs a mutator.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Meta").field(&self.value).finish()
    }
}

impl fmt::Debug for Symbol {
    /// Shows only the address: reading the text needs a mutator.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Symbol").field(&self.0.value).finish()
    }
}
