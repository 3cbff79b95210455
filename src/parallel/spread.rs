//! Handing pieces of work to rayon's threads, and their results back.

use std::ops::Range;
use std::panic::Location;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::cell::GcMutex;
use crate::mutator::{self, Global, Mutator};
use crate::trace::{Lockable, Trace};

/// With this many pieces for each thread, the last to finish leaves the others idle for a few percent of the time.
const PIECES_PER_THREAD: usize = 16;
/// A piece that is being filled is a root that every young collection scans, so it is kept short.
const LONGEST_PIECE: usize = 4096;

pub(super) fn pieces_of(length: usize) -> Vec<Range<usize>> {
    let wanted = rayon_core::current_num_threads() * PIECES_PER_THREAD;
    super::ranges(length, length.div_ceil(wanted).clamp(1, LONGEST_PIECE))
}

/// What `work` makes of each of `pieces`, in order. This thread takes part.
#[track_caller]
pub(super) fn spread<P: Sync, R: Send>(
    m: &mut Mutator,
    pieces: &[P],
    work: impl Fn(&mut Mutator, &P) -> R + Sync,
) -> Vec<R> {
    let threads = rayon_core::current_num_threads().min(pieces.len());
    let Some(heap) = m.heap_for_others().filter(|_| threads > 1) else {
        return pieces.iter().map(|piece| work(m, piece)).collect();
    };
    let (place, claimed, results) = (Location::caller(), AtomicUsize::new(0), Mutex::new(Vec::new()));
    let take_pieces = || {
        // A thread that waits for rayon inside another heap may steal this job. The others do its share.
        if mutator::can_enter(&heap) {
            let _stops_the_others = ClaimRest(&claimed, pieces.len());
            let indices = std::iter::repeat_with(|| claimed.fetch_add(1, Relaxed));
            let own: Vec<_> = mutator::enter(&heap, place, |m| {
                indices.map_while(|index| Some((index, work(m, pieces.get(index)?)))).collect()
            });
            results.lock().extend(own);
        }
    };
    m.blocking(|| {
        rayon_core::in_place_scope(|scope| {
            (1..threads).for_each(|_| scope.spawn(|_| take_pieces()));
            take_pieces();
        });
    });
    let mut results = results.into_inner();
    results.sort_unstable_by_key(|&(index, _)| index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Leaves no piece to claim, which makes a difference only after a panic.
struct ClaimRest<'a>(&'a AtomicUsize, usize);

impl Drop for ClaimRest<'_> {
    fn drop(&mut self) {
        self.0.fetch_max(self.1, Relaxed);
    }
}

/// A value on its way to another thread.
pub(super) struct Parcel<T>(Global<GcMutex<Option<T>>>);

impl<T: Trace + Lockable + 'static> Parcel<T> {
    pub fn new<'gc>(m: &'gc Mutator, value: T::Of<'gc>) -> Self {
        Self(Global::new(m, GcMutex::new(Some(value))))
    }

    pub fn open(self, m: &Mutator) -> T::Of<'_> {
        self.0.borrow(m).lock(m).take().expect("it is opened once")
    }
}
