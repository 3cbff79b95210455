//! Hashing and comparing objects by identity. An address cannot serve, since objects move.

use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::ops::Deref;

use super::{Gc, Pointee};
use crate::mutator::Mutator;
use crate::object::Ids;
use crate::trace::Visitor;
use crate::trace::share;
use crate::{Share, Trace};

/// Names one object among all that its heap has had or will have. See [`Gc::id`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Trace, Share)]
#[trace(leaf)]
pub struct ObjectId(u64);

impl ObjectId {
    #[inline]
    pub(crate) fn try_new(number: u64) -> Option<Self> {
        Ids::is_unique(number).then_some(Self(number))
    }

    #[inline]
    #[track_caller]
    pub(crate) fn new(number: u64) -> Self {
        Self::try_new(number).expect("the heap has run out of ids")
    }

    /// The number, which is from 1 to under 2⁴².
    #[inline]
    #[must_use]
    pub fn get(self) -> u64 {
        self.0
    }
}

impl fmt::Display for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.0, f)
    }
}

impl fmt::LowerHex for ObjectId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::LowerHex::fmt(&self.0, f)
    }
}

impl<T: ?Sized + Pointee> Gc<'_, T> {
    /// An id to print and to order by, in place of an address. It survives moves, and takes no space.
    ///
    /// A heap numbers its objects as each first gets an id, an identity hash or a [`Weak`](crate::Weak).
    /// So a program with one thread gets the same ids on every run.
    ///
    /// ```
    /// use tenure::{Gc, Heap};
    ///
    /// Heap::default().enter(|m| {
    ///     let table = m.root(Gc::new(m, [0; 4]));
    ///     let id = Gc::id(table.get(m));
    ///     m.collect_full();
    ///     assert_eq!(format!("table: {:#06x}", Gc::id(table.get(m))), "table: 0x0001");
    ///     assert!(id < Gc::id(Gc::new(m, ())));
    /// });
    /// ```
    ///
    /// # Panics
    ///
    /// If the heap has numbered four trillion objects before this one, or as for
    /// [`identity_hash`](Self::identity_hash).
    #[inline]
    #[must_use]
    #[track_caller]
    pub fn id(this: Self) -> ObjectId {
        ObjectId::new(Self::number(this))
    }

    /// Like [`id`](Self::id), but `None` if the heap has run out of ids.
    #[inline]
    #[must_use]
    pub fn try_id(this: Self) -> Option<ObjectId> {
        ObjectId::try_new(Self::number(this))
    }

    #[inline]
    pub(crate) fn number(this: Self) -> u64 {
        Self::object(this).identity(Mutator::next_id)
    }

    /// A hash of the object's identity. It never changes, and all of its bits are well distributed.
    ///
    /// It is made from the [id](Self::id), so a program with one thread gets the same hashes on every run. It
    /// goes on working after the heap has run out of ids.
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let name = m.root(Gc::from_str(m, "Ada"));
    /// let hash = Gc::identity_hash(name.get(m));
    /// m.collect_full();
    /// assert_eq!(Gc::identity_hash(name.get(m)), hash);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If the process uses more than 65,536 types in this way, counting each pair of a type and a trait in
    /// [`coerce!`](crate::coerce) as one more.
    #[inline]
    #[must_use]
    pub fn identity_hash(this: Self) -> u64 {
        let number = Self::number(this);
        // The finaliser of SplitMix64, a bijection.
        let bits = (number ^ (number >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        bits ^ (bits >> 31)
    }
}

/// A [`Gc`] that is hashed and compared by identity, for use as a key. It is ordered by [id](Gc::id).
///
/// ```
/// use tenure::collections::ByIdentity;
/// use tenure::{Gc, GcMap, Heap};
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

impl<T: ?Sized + Pointee> PartialOrd for ByIdentity<'_, T> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<T: ?Sized + Pointee> Ord for ByIdentity<'_, T> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        Gc::id(self.0).cmp(&Gc::id(other.0))
    }
}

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
share!(impl[T: ?Sized + Share] ByIdentity<'_, T>);
