//! A sample sort: splitters from a sample divide the elements into buckets, which are then sorted apart.
//!
//! Elements are dealt out by index, which holds no pointer, so a collection can run between any two. Only a short
//! bucket is sorted on bare pointers, by the standard library and without a safepoint.

use std::cmp::Ordering;
use std::hint::select_unpredictable;

use super::spread::{Parcel, spread};
use super::{Items, concatenate, ranges};
use crate::mutator::{Mutator, Root};
use crate::ptr::Gc;
use crate::trace::{Share, Trace};

/// Sorting this many takes a few thousand comparisons, which is not long to go without a safepoint.
const USUAL_BUCKET: usize = 512;
/// With this many samples for each bucket, few are over twice the usual size, and those over three times are
/// dealt out again.
const OVERSAMPLING: usize = 8;
const LONGEST_BUCKET: usize = 3 * USUAL_BUCKET;
/// Dealing out writes to the end of every bucket in turn, and this many ends stay in the cache.
const MOST_BUCKETS: usize = 1024;
/// Only an order that is not total leaves a bucket long after it has been dealt out this often.
const MOST_DEALS: u32 = 8;
/// Each batch that is dealt out has a list for every bucket, so there are few batches.
const BATCHES_PER_THREAD: usize = 8;
/// Each step of a binary search waits for the one before, so this many searches take turns.
const LANES: usize = 8;

impl<T: Trace + Share + 'static> Root<Gc<'static, [T]>> {
    /// A sorted copy of the slice, made on the current rayon pool as for [`par_map`](Self::par_map). Equal
    /// elements keep their order. A collection may have to wait for a few thousand comparisons.
    ///
    /// # Panics
    ///
    /// As for `par_map`. It may also panic if `compare` is not a total order.
    #[track_caller]
    pub fn par_sort_by(
        &self,
        m: &mut Mutator,
        compare: impl for<'gc> Fn(&'gc Mutator, &T::Of<'gc>, &T::Of<'gc>) -> Ordering + Sync,
    ) -> Self
    where
        for<'gc> T::Of<'gc>: Clone,
    {
        let (sorter, length) = (Sorter { items: self.for_workers(m), compare }, self.get(m).len());
        let splitters = sorter.splitters(m, length, |place| place);
        let batch = length.div_ceil(rayon_core::current_num_threads() * BATCHES_PER_THREAD).max(USUAL_BUCKET);
        let dealt = spread(m, &ranges(length, batch), |m, batch| sorter.deal(m, &splitters, batch.clone()));
        let parcels = spread(m, &Vec::from_iter(0..=splitters.len()), |m, &bucket| {
            let indices = dealt.iter().map(|buckets| &buckets[bucket][..]).collect::<Vec<_>>().concat();
            let mut sorted = Vec::new();
            sorter.sort(m, &indices, 1, &mut sorted);
            sorted
        });
        concatenate(m, parcels.into_iter().flatten().collect())
    }
}

struct Sorter<T: 'static, F> {
    items: Items<T>,
    compare: F,
}

impl<T: Trace + Share + 'static, F> Sorter<T, F>
where
    F: for<'gc> Fn(&'gc Mutator, &T::Of<'gc>, &T::Of<'gc>) -> Ordering,
    for<'gc> T::Of<'gc>: Clone,
{
    /// Appends the items at the ascending `indices` to `sorted`. They have been dealt out `deals` times.
    fn sort(&self, m: &mut Mutator, indices: &[usize], deals: u32, sorted: &mut Vec<Parcel<Vec<T>>>) {
        if indices.len() > LONGEST_BUCKET && deals < MOST_DEALS {
            let splitters = self.splitters(m, indices.len(), |place| indices[place]);
            for bucket in self.deal(m, &splitters, indices.iter().copied()) {
                self.sort(m, &bucket, deals + 1, sorted);
            }
        } else {
            m.safepoint();
            let items = Gc::as_ref(self.items.get(m));
            let mut values: Vec<_> = indices.iter().map(|&index| items[index].clone()).collect();
            values.sort_by(|a, b| (self.compare)(m, a, b));
            sorted.push(Parcel::new(m, values));
        }
    }

    /// The indices of the items that end all but the last bucket, for `count` items whose indices `index_at` gives.
    fn splitters(&self, m: &mut Mutator, count: usize, index_at: impl Fn(usize) -> usize) -> Vec<usize> {
        let samples = (count / USUAL_BUCKET).min(MOST_BUCKETS) * OVERSAMPLING;
        // One from each stretch, at a place that varies, so that a slice that repeats itself is sampled fairly too.
        let pick = |number: usize| {
            let (stretch, scatter) = (count / samples, (number as u32).wrapping_mul(0x9E37_79B9) >> 8);
            index_at(number * stretch + scatter as usize % stretch)
        };
        let mut sample: Vec<_> = (0..samples).map(pick).collect();
        sample.sort_by(|&a, &b| {
            m.safepoint();
            let items = Gc::as_ref(self.items.get(m));
            (self.compare)(m, &items[a], &items[b])
        });
        sample.into_iter().step_by(OVERSAMPLING).skip(1).collect()
    }

    /// Divides `indices` among the buckets, and keeps their order in each.
    fn deal(
        &self,
        m: &mut Mutator,
        splitters: &[usize],
        mut indices: impl ExactSizeIterator<Item = usize>,
    ) -> Vec<Vec<usize>> {
        let room = 2 * indices.len() / (splitters.len() + 1);
        let mut buckets: Vec<_> = (0..=splitters.len()).map(|_| Vec::with_capacity(room)).collect();
        while indices.len() > 0 {
            m.safepoint();
            let items = Gc::as_ref(self.items.get(m));
            let bounds: Vec<_> = splitters.iter().map(|&index| (items[index].clone(), index)).collect();
            // Ties go by index, which spreads equal items over the buckets and keeps them in order.
            let is_before = |(bound, at): &(_, usize), index: usize| {
                let order = (self.compare)(m, bound, &items[index]);
                order.is_lt() | (order.is_eq() & (*at < index))
            };
            while let Some(first) = indices.next() {
                let count = LANES.min(1 + indices.len());
                let lanes =
                    std::array::from_fn(
                        |lane| if lane == 0 { first } else { indices.next().unwrap_or(first) },
                    );
                let places = partition_points(&bounds, lanes, is_before);
                (0..count).for_each(|lane| buckets[places[lane]].push(lanes[lane]));
                if m.collection_due() {
                    break;
                }
            }
        }
        buckets
    }
}

/// For each of `keys`, how many of the sorted `bounds` come before it.
#[inline]
fn partition_points<B>(
    bounds: &[B],
    keys: [usize; LANES],
    is_before: impl Fn(&B, usize) -> bool,
) -> [usize; LANES] {
    let (mut places, mut choices) = ([0; LANES], bounds.len() + 1);
    while choices > 1 {
        let half = choices / 2;
        for (place, key) in places.iter_mut().zip(keys) {
            *place += select_unpredictable(is_before(&bounds[*place + half - 1], key), half, 0);
        }
        choices -= half;
    }
    places
}
