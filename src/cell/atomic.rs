use std::fmt;
use std::marker::PhantomData;

use super::position;
use crate::mutator::Mutator;
use crate::os::{Bits, Tagged};
use crate::ptr::{Gc, Pointee, trace_bits};
use crate::sync::CheckedBits;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::trace::{Share, Trace, Visitor, share};

/// What a [`GcAtomic`] can hold: a [`Gc`], or an `Option` of one.
pub trait AtomicPointer: Copy + Trace + sealed::Word {}

mod sealed {
    use crate::os::Bits;

    pub trait Word {
        const ADDRESS_MASK: u64;

        fn into_word(self) -> Bits;

        /// # Safety
        ///
        /// `word` came from `into_word`, and has been kept up to date.
        unsafe fn from_word(word: Bits) -> Self;
    }
}

impl<T: ?Sized + Pointee> AtomicPointer for Gc<'_, T> {}
impl<T: ?Sized + Pointee> AtomicPointer for Option<Gc<'_, T>> {}

impl<T: ?Sized + Pointee> sealed::Word for Gc<'_, T> {
    const ADDRESS_MASK: u64 = T::ADDRESS_MASK;

    #[inline(always)]
    fn into_word(self) -> Bits {
        Gc::bits(self)
    }

    #[inline(always)]
    unsafe fn from_word(word: Bits) -> Self {
        // SAFETY: the caller's promise.
        unsafe { Gc::from_bits(word) }
    }
}

impl<T: ?Sized + Pointee> sealed::Word for Option<Gc<'_, T>> {
    const ADDRESS_MASK: u64 = T::ADDRESS_MASK;

    #[inline(always)]
    fn into_word(self) -> Bits {
        self.map_or(Bits::ZERO, sealed::Word::into_word)
    }

    #[inline(always)]
    unsafe fn from_word(word: Bits) -> Self {
        // SAFETY: the caller's promise.
        (word != Bits::ZERO).then(|| unsafe { Gc::from_bits(word) })
    }
}

/// A pointer field that threads share without a lock. `P` is a [`Gc`] or an `Option` of one.
///
/// Stores release and loads acquire. There is no choice of ordering, because a weaker one would
/// publish an uninitialised object.
///
/// ```
/// use tenure::threads::GcAtomic;
/// use tenure::{Gc, Heap};
///
/// Heap::default().enter(|m| {
///     let latest = GcAtomic::new(None);
///     let first = Some(Gc::new(m, 1));
///     assert!(latest.compare_exchange(m, None, first).is_ok());
///     assert_eq!(latest.compare_exchange(m, None, Some(Gc::new(m, 2))), Err(first));
/// });
/// ```
pub struct GcAtomic<P> {
    word: CheckedBits,
    /// Invariant, and neither `Send` nor `Sync`: it yields a `Gc` without a mutator.
    pointer: PhantomData<*mut P>,
}

impl<P: AtomicPointer> GcAtomic<P> {
    /// A field that holds `pointer`.
    #[inline]
    pub fn new(pointer: P) -> Self {
        Self { word: CheckedBits::new(pointer.into_word()), pointer: PhantomData }
    }

    /// The pointer.
    ///
    /// ```
    /// # use tenure::threads::GcAtomic;
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let latest = GcAtomic::new(Gc::new(m, 1));
    /// assert_eq!(*latest.load(), 1);
    /// # });
    /// ```
    #[inline]
    pub fn load(&self) -> P {
        Self::decode(self.word.load(Acquire))
    }

    /// Stores `pointer`.
    ///
    /// ```
    /// # use tenure::threads::GcAtomic;
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let latest = GcAtomic::new(Gc::new(m, 1));
    /// latest.store(m, Gc::new(m, 2));
    /// assert_eq!(*latest.load(), 2);
    /// # });
    /// ```
    #[inline]
    pub fn store(&self, m: &Mutator, mut pointer: P) {
        self.word.store(pointer.into_word(), Release);
        m.barrier(position(self), &mut pointer);
    }

    /// Stores `pointer`, and returns what was there.
    #[inline]
    pub fn swap(&self, m: &Mutator, mut pointer: P) -> P {
        m.barrier(position(self), &mut pointer);
        Self::decode(self.word.swap(pointer.into_word(), AcqRel))
    }

    /// Stores `new` if the field points to the same object as `current`, and returns what was there.
    ///
    /// ```
    /// # use tenure::threads::GcAtomic;
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let count = GcAtomic::new(Gc::new(m, 1));
    /// let mut seen = count.load();
    /// while let Err(newer) = count.compare_exchange(m, seen, Gc::new(m, *seen + 1)) {
    ///     seen = newer;
    /// }
    /// assert_eq!(*count.load(), 2);
    /// # });
    /// ```
    ///
    /// # Errors
    ///
    /// What was there, if that is not `current`.
    #[inline]
    pub fn compare_exchange(&self, m: &Mutator, current: P, mut new: P) -> Result<P, P> {
        m.barrier(position(self), &mut new);
        // Two trait objects may name different vtables and still point to one object.
        let swap = |held: Bits| {
            ((held.number() ^ current.into_word().number()) & P::ADDRESS_MASK == 0).then(|| new.into_word())
        };
        let result = if P::ADDRESS_MASK == u64::MAX {
            self.word.compare_exchange(current.into_word(), new.into_word(), AcqRel, Acquire)
        } else {
            self.word.fetch_update(AcqRel, Acquire, swap)
        };
        result.map(Self::decode).map_err(Self::decode)
    }

    /// `word` was read from the field.
    #[inline(always)]
    fn decode(word: Bits) -> P {
        // SAFETY: the field holds only what `into_word` gave, or what tracing made of that.
        unsafe { P::from_word(word) }
    }
}

impl<P: AtomicPointer> From<P> for GcAtomic<P> {
    fn from(pointer: P) -> Self {
        Self::new(pointer)
    }
}

impl<P: AtomicPointer + Default> Default for GcAtomic<P> {
    fn default() -> Self {
        Self::new(P::default())
    }
}

impl<P: AtomicPointer + fmt::Debug> fmt::Debug for GcAtomic<P> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("GcAtomic").field(&self.load()).finish()
    }
}

// SAFETY: every store passes the barrier. Only `new` makes one, so `P` is an `AtomicPointer`.
unsafe impl<P: Trace> Trace for GcAtomic<P> {
    type Of<'a> = GcAtomic<P::Of<'a>>;

    #[inline]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        visitor.cell(position(self));
        let mut word = self.word.load(Relaxed);
        // SAFETY: that is what `into_word` makes of a `P`.
        unsafe { trace_bits::<P>(&mut word, visitor) }
        self.word.store(word, Relaxed);
    }
}

// SAFETY: the word is atomic, and a pointer loaded from it leads to shareable data.
share!(impl[P: Share] GcAtomic<P>);
