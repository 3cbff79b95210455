//! The `rayon` feature: work on a slice in the heap, spread over rayon's threads.
//!
//! Workers enter the heap, claim pieces of the slice, and reach a safepoint whenever a collection is due. What
//! crosses threads does so in `Global`s, so nothing here is `unsafe`.

#![forbid(unsafe_code)]

mod sort;
mod spread;

use std::ops::Range;

use self::spread::{Parcel, pieces_of, spread};
use crate::mutator::{Global, Mutator, Root};
use crate::ptr::Gc;
use crate::trace::{Lockable, Share, Trace};

/// Map, reduce and sort on the current rayon pool. They need the `rayon` feature.
///
/// The closures get the worker's mutator, and may allocate. Collections run between their calls, which is why the
/// slice and the result are roots. The compiler cannot infer the type that a closure returns, so name it, with
/// `'static` or nothing for its heap lifetime.
///
/// ```
/// use tenure::{Gc, Heap};
///
/// Heap::default().enter(|m| {
///     let numbers = m.root(Gc::from_fn(m, 1000, |index| index));
///     let words = numbers.par_map::<Gc<str>>(m, |m, number| Gc::from_str(m, &number.to_string()));
///     let sorted = words.par_sort_by(m, |_, a, b| b.cmp(a));
///     assert_eq!(&*sorted.get(m)[0], "999");
///     let length = sorted.par_map_reduce::<usize>(m, |_, word| word.len(), |_, a, b| a + b);
///     assert_eq!(length.unwrap().get(m), 2890);
/// });
/// ```
///
/// In an [`Isolate`](crate::Isolate), whose heap no second thread may enter, the caller does all the work.
///
/// # Panics
///
/// If a closure does, once the other workers have finished their pieces; or if the heap is out of memory.
impl<T: Trace + Share + 'static> Root<Gc<'static, [T]>> {
    /// A new slice of what `map` makes of each element.
    #[track_caller]
    pub fn par_map<U: Trace + Lockable + 'static>(
        &self,
        m: &mut Mutator,
        map: impl for<'gc> Fn(&'gc Mutator, &'gc T::Of<'gc>) -> U::Of<'gc> + Sync,
    ) -> Root<Gc<'static, [U]>> {
        let (items, pieces) = (self.for_workers(m), pieces_of(self.get(m).len()));
        let parcels = spread(m, &pieces, |m, piece| {
            let results = Root::<Vec<U>>::new(m, Vec::with_capacity(piece.len()));
            let results = fold::<T, Vec<U>>(m, &items, piece.clone(), results, |m, mut results, item| {
                results.push(map(m, item));
                results
            });
            Parcel::new(m, results.into_inner(m))
        });
        concatenate(m, parcels)
    }

    /// Like [`par_map`](Self::par_map), but `map` also gets a copy of the value in `context`. Use it
    /// for the pointers that `map` needs, which it cannot capture because it runs on other threads.
    ///
    /// ```
    /// use tenure::{Gc, Heap};
    ///
    /// Heap::default().enter(|m| {
    ///     let names = m.root(Gc::from_iter(m, ["even", "odd"].map(|name| Gc::from_str(m, name))));
    ///     let numbers = m.root(Gc::from_fn(m, 10, |index| index));
    ///     let kinds = numbers.par_map_with::<Gc<str>, _>(m, &names, |_, names, number| names[number % 2]);
    ///     assert_eq!(&*kinds.get(m)[7], "odd");
    /// });
    /// ```
    #[track_caller]
    pub fn par_map_with<U: Trace + Lockable + 'static, C: Trace + Share + 'static>(
        &self,
        m: &mut Mutator,
        context: &Root<C>,
        map: impl for<'gc> Fn(&'gc Mutator, C::Of<'gc>, &'gc T::Of<'gc>) -> U::Of<'gc> + Sync,
    ) -> Root<Gc<'static, [U]>>
    where
        for<'gc> C::Of<'gc>: Copy,
    {
        let context = Global::<C>::new(m, context.get(m));
        self.par_map::<U>(m, |m, item| map(m, context.get(m), item))
    }

    /// Combines the elements, in order but in any grouping, so `combine` should be associative. `None` if there
    /// are none.
    #[track_caller]
    pub fn par_reduce(
        &self,
        m: &mut Mutator,
        combine: impl for<'gc> Fn(&'gc Mutator, T::Of<'gc>, T::Of<'gc>) -> T::Of<'gc> + Sync,
    ) -> Option<Root<T>>
    where
        for<'gc> T::Of<'gc>: Clone,
    {
        self.par_map_reduce::<T>(m, |_, item| item.clone(), combine)
    }

    /// [`par_map`](Self::par_map) and then [`par_reduce`](Self::par_reduce), without the slice in between.
    #[track_caller]
    pub fn par_map_reduce<U: Trace + Lockable + 'static>(
        &self,
        m: &mut Mutator,
        map: impl for<'gc> Fn(&'gc Mutator, &'gc T::Of<'gc>) -> U::Of<'gc> + Sync,
        combine: impl for<'gc> Fn(&'gc Mutator, U::Of<'gc>, U::Of<'gc>) -> U::Of<'gc> + Sync,
    ) -> Option<Root<U>> {
        let (items, pieces) = (self.for_workers(m), pieces_of(self.get(m).len()));
        let parcels = spread(m, &pieces, |m, piece| {
            let mut rest = piece.clone();
            let first = map(m, &Gc::as_ref(items.get(m))[rest.next().expect("no piece is empty")]);
            let total = Root::<U>::new(m, first);
            let total =
                fold::<T, U>(m, &items, rest, total, |m, total, item| combine(m, total, map(m, item)));
            Parcel::<U>::new(m, total.into_inner(m))
        });
        parcels.into_iter().fold(None, |total: Option<Root<U>>, parcel| {
            m.safepoint();
            let next = parcel.open(m);
            let total = match total {
                Some(total) => combine(m, total.into_inner(m), next),
                None => next,
            };
            Some(Root::new(m, total))
        })
    }

    #[track_caller]
    fn for_workers(&self, m: &Mutator) -> Items<T> {
        Global::new(m, self.get(m))
    }
}

type Items<T> = Global<Gc<'static, [T]>>;

/// Takes `state` through `step` for the items at `indices`. It works on bare pointers until a collection is due.
fn fold<T: Trace + 'static, S: Trace + 'static>(
    m: &mut Mutator,
    items: &Items<T>,
    mut indices: Range<usize>,
    mut state: Root<S>,
    step: impl for<'gc> Fn(&'gc Mutator, S::Of<'gc>, &'gc T::Of<'gc>) -> S::Of<'gc>,
) -> Root<S> {
    while !indices.is_empty() {
        m.safepoint();
        let (slice, mut bare) = (Gc::as_ref(items.get(m)), state.into_inner(m));
        for index in indices.by_ref() {
            bare = step(m, bare, &slice[index]);
            if m.collection_due() {
                break;
            }
        }
        state = Root::new(m, bare);
    }
    state
}

#[track_caller]
fn concatenate<U: Trace + Lockable + 'static>(
    m: &Mutator,
    parcels: Vec<Parcel<Vec<U>>>,
) -> Root<Gc<'static, [U]>> {
    let pieces: Vec<_> = parcels.into_iter().map(|parcel| parcel.open(m)).collect();
    let (length, mut values) = (pieces.iter().map(Vec::len).sum(), pieces.into_iter().flatten());
    Root::new(m, Gc::from_fn(m, length, |_| values.next().expect("they were counted")))
}

/// `0..length` in ranges of `each`, of which the last may be shorter.
fn ranges(length: usize, each: usize) -> Vec<Range<usize>> {
    (0..length).step_by(each).map(|start| start..length.min(start + each)).collect()
}
