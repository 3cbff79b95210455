//! Hashing and comparing objects by identity. An address cannot serve, since objects move.

use std::cell::Cell;
use std::hash::{BuildHasher, Hash, Hasher, RandomState};
use std::ops::Deref;

use super::{Gc, Pointee};
use crate::trace::{Share, Trace, Visitor};

thread_local! {
    /// Starts at random, so that threads are unlikely to give out the same numbers.
    static NEXT_IDENTITY: Cell<u64> = Cell::new(RandomState::new().hash_one(0));
}

impl<T: ?Sized + Pointee> Gc<'_, T> {
    /// A hash of which object this is. It never changes, and all of its bits are well distributed.
    ///
    /// It is kept in the object's header, so it takes no space. Two objects may have the same hash,
    /// about once in 2⁴² pairs.
    #[inline]
    #[must_use]
    pub fn identity_hash(this: Self) -> u64 {
        let number =
            Self::object(this).identity(|| NEXT_IDENTITY.replace(NEXT_IDENTITY.get().wrapping_add(1)));
        // The finaliser of SplitMix64, a bijection.
        let bits = (number ^ (number >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        bits ^ (bits >> 31)
    }
}

/// A [`Gc`] that is hashed and compared by identity, for use as a key.
///
/// ```
/// use tenure::{ByIdentity, Gc, GcMap, Heap};
///
/// Heap::default().enter(|m| {
///     let (name, twin) = (Gc::from_str(m, "x"), Gc::from_str(m, "x"));
///     let slots = GcMap::from_iter(m, [(ByIdentity(name), 0)]);
///     assert_eq!(slots.get(&ByIdentity(name)), Some(0));
///     assert_eq!(slots.get(&ByIdentity(twin)), None);
/// });
/// ```
#[repr(transparent)]
pub struct ByIdentity<'gc, T: ?Sized + 'gc>(pub Gc<'gc, T>);

impl<T: ?Sized + Pointee> PartialEq for ByIdentity<'_, T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Gc::ptr_eq(self.0, other.0)
    }
}

impl<T: ?Sized + Pointee> Eq for ByIdentity<'_, T> {}

impl<T: ?Sized + Pointee> Hash for ByIdentity<'_, T> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(Gc::identity_hash(self.0));
    }
}

impl<T: ?Sized> Clone for ByIdentity<'_, T> {
    #[inline]
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for ByIdentity<'_, T> {}

impl<T: ?Sized + Pointee> Deref for ByIdentity<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        &self.0
    }
}

impl<'gc, T: ?Sized> From<Gc<'gc, T>> for ByIdentity<'gc, T> {
    fn from(pointer: Gc<'gc, T>) -> Self {
        Self(pointer)
    }
}

impl<T: ?Sized + Pointee + std::fmt::Debug> std::fmt::Debug for ByIdentity<'_, T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("ByIdentity").field(&self.0).finish()
    }
}

// SAFETY: it is a `Gc`.
unsafe impl<T: ?Sized + Pointee> Trace for ByIdentity<'_, T> {
    type Of<'a> = ByIdentity<'a, T::Rebound<'a>>;

    #[inline(always)]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        self.0.trace(visitor);
    }
}

// SAFETY: as for `Gc`; threads agree on a hash atomically.
unsafe impl<T: ?Sized + Share> Share for ByIdentity<'_, T> {}
