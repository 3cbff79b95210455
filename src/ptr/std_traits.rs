//! A `Gc` compares, hashes, iterates and prints as its target does.

use std::borrow::Borrow;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::panic::{RefUnwindSafe, UnwindSafe};

use super::{Gc, Pointee};

impl<T: ?Sized + Pointee + fmt::Debug> fmt::Debug for Gc<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

impl<T: ?Sized + Pointee + fmt::Display> fmt::Display for Gc<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        T::fmt(self, f)
    }
}

/// The address changes when the object moves.
impl<T: ?Sized + Pointee> fmt::Pointer for Gc<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Pointer::fmt(&std::ptr::from_ref::<T>(self).cast::<()>(), f)
    }
}

impl<T: ?Sized + Pointee + PartialEq> PartialEq for Gc<'_, T> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        T::eq(self, other)
    }
}

impl PartialEq<str> for Gc<'_, str> {
    #[inline]
    fn eq(&self, other: &str) -> bool {
        **self == *other
    }
}

impl PartialEq<&str> for Gc<'_, str> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        **self == **other
    }
}

impl<T: ?Sized + Pointee + Eq> Eq for Gc<'_, T> {}

impl<T: ?Sized + Pointee + PartialOrd> PartialOrd for Gc<'_, T> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        T::partial_cmp(self, other)
    }
}

impl<T: ?Sized + Pointee + Ord> Ord for Gc<'_, T> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        T::cmp(self, other)
    }
}

impl<T: ?Sized + Pointee + Hash> Hash for Gc<'_, T> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        T::hash(self, state);
    }
}

impl<T: ?Sized + Pointee> Borrow<T> for Gc<'_, T> {
    #[inline]
    fn borrow(&self) -> &T {
        self
    }
}

/// Iterates as a reference to the target does.
impl<'gc, T: ?Sized + Pointee> IntoIterator for Gc<'gc, T>
where
    &'gc T: IntoIterator,
{
    type Item = <&'gc T as IntoIterator>::Item;
    type IntoIter = <&'gc T as IntoIterator>::IntoIter;

    #[inline]
    fn into_iter(self) -> Self::IntoIter {
        Gc::as_ref(self).into_iter()
    }
}

impl<T: ?Sized> Unpin for Gc<'_, T> {}
impl<T: ?Sized + RefUnwindSafe> UnwindSafe for Gc<'_, T> {}
