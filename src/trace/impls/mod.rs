//! `Trace` and `Share` for the types of the standard library and of optional dependencies.

/// Implements both traits for types that are `Send + Sync + 'static`, as the compiler confirms.
/// A closure-like argument gives the bytes that a value owns.
macro_rules! leaf {
    (impl[$($generics:tt)*] $type:ty $(, |$value:ident| $bytes:expr)?) => {
        // SAFETY: `skip` proves that there is nothing to visit and no lifetime to replace.
        unsafe impl<$($generics)*> $crate::Trace for $type {
            type Of<'a> = Self;

            const NEEDS_TRACE: bool = leaf!(@is_given $($value)?);

            #[inline]
            fn trace<V: $crate::Visitor>(&mut self, visitor: &mut V) {
                visitor.skip(self);
                $(let $value = &*self; visitor.owns($bytes);)?
            }
        }

        // SAFETY: it holds no `Gc`, and the check proves it `Sync`.
        unsafe impl<$($generics)*> $crate::Share for $type {
            fn __check_fields(&mut self, check: $crate::trace::Check) {
                check.sync(self);
            }
        }

        // SAFETY: the same check proves it `Send`.
        unsafe impl<$($generics)*> $crate::Lockable for $type {}
    };
    (@is_given) => { false };
    (@is_given $value:ident) => { true };
    (|$value:ident| $bytes:expr; $($type:ty),+ $(,)?) => { $(leaf!(impl[] $type, |$value| $bytes);)+ };
    ($($type:ty),+ $(,)?) => { $(leaf!(impl[] $type);)+ };
}

/// Implements both traits for a map whose keys and hasher hold no pointers.
macro_rules! map {
    ($map:ident $(<$hasher:ident>)?, $slots:ident, overhead = $overhead:expr) => {
        // SAFETY: the map owns its values, and each is visited once. Iterating calls no `Hash`, `Eq`
        // or `Ord`. The keys and the hasher are `Send + 'static`.
        unsafe impl<K, T, $($hasher)?> $crate::Trace for $map<K, T, $($hasher)?>
        where
            K: $crate::Trace + $crate::trace::pointer_free::Key,
            T: $crate::Trace,
            $($hasher: $crate::trace::pointer_free::Untraced,)?
        {
            type Of<'a> = $map<K, T::Of<'a>, $($hasher)?>;
            $crate::trace::locality!(owned T);

            #[inline]
            fn trace<V: $crate::Visitor>(&mut self, visitor: &mut V) {
                let slots = self.$slots();
                let bytes = slots * (size_of::<K>() + $overhead);
                // SAFETY: `self` is borrowed exclusively.
                unsafe { $crate::trace::measure::visit_keys(visitor, bytes, self.keys()) };
                visitor.visit_owned(slots * size_of::<T>(), self.values_mut());
            }
        }

        // SAFETY: a shared map lends only shared references to its parts.
        $crate::trace::share!(owning [T] impl[K: Send + Sync, $($hasher: Send + Sync)?] $map<K, T, $($hasher)?>);
    };
}

/// Implements both traits for a collection of keys alone.
macro_rules! set {
    ($set:ident $(<$hasher:ident>)?, $slots:ident, overhead = $overhead:expr) => {
        // SAFETY: the keys and the hasher are `Send + 'static`. Iterating calls no `Hash`, `Eq` or `Ord`.
        unsafe impl<K, $($hasher)?> $crate::Trace for $set<K, $($hasher)?>
        where
            K: $crate::Trace + $crate::trace::pointer_free::Key,
            $($hasher: $crate::trace::pointer_free::Untraced,)?
        {
            type Of<'a> = Self;

            #[inline]
            fn trace<V: $crate::Visitor>(&mut self, visitor: &mut V) {
                let bytes = self.$slots() * (size_of::<K>() + $overhead);
                // SAFETY: `self` is borrowed exclusively.
                unsafe { $crate::trace::measure::visit_keys(visitor, bytes, self.iter()) };
            }
        }

        // SAFETY: the set is `Sync`.
        $crate::trace::share!(impl[K: Send + Sync, $($hasher: Send + Sync)?] $set<K, $($hasher)?>);
    };
}

#[cfg(feature = "arrayvec")]
mod arrayvec;
mod cells;
mod collections;
#[cfg(feature = "hashbrown")]
mod hashbrown;
#[cfg(feature = "indexmap")]
mod indexmap;
mod inline;
mod leaves;
#[cfg(feature = "smallvec")]
mod smallvec;
