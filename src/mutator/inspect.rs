//! Histograms and dumps of the live objects.

use std::io;
use std::path::Path;

use super::Mutator;
use crate::collect::Live;
use crate::heap::Heap;
use crate::observe::{DumpFile, Histogram};

impl Mutator {
    /// Runs a full collection, and counts the objects of each type that survive it.
    ///
    /// ```
    /// use tenure::{Gc, Heap};
    ///
    /// Heap::default().enter(|m| {
    ///     let _kept = m.root(Gc::new(m, vec![0_u8; 1000]));
    ///     Gc::new(m, vec![0_u8; 5]);
    ///     let histogram = m.histogram();
    ///     let vectors = histogram.get::<Vec<u8>>().unwrap();
    ///     assert_eq!((vectors.count, vectors.off_heap), (1, 1000));
    ///     println!("{histogram}");
    /// });
    /// ```
    pub fn histogram(&mut self) -> Histogram {
        self.inspect(Histogram::of)
    }

    /// Runs a full collection, and writes the objects that survive it to a new file for Chrome DevTools,
    /// which wants the name to end in `.heapsnapshot`. The world stays stopped meanwhile.
    ///
    /// The file has types, sizes and pointers, but none of the objects' data.
    ///
    /// # Errors
    ///
    /// If the file exists, or cannot be written. No partial dump is left behind.
    pub fn dump(&mut self, path: impl AsRef<Path>) -> io::Result<()> {
        let mut file = DumpFile::create(path.as_ref())?;
        self.inspect(|live| file.write(live)).map(drop)
    }

    fn inspect<T>(&mut self, mut look: impl FnMut(&Live<'_>) -> T) -> T {
        let mut seen = None;
        self.outside(|heap| heap.inspect(None, &mut |live| seen = Some(look(live))));
        seen.expect("an explicit collection is retried until it is done")
    }
}

impl Heap {
    /// [`Mutator::histogram`], for a thread that is outside the heap.
    ///
    /// # Panics
    ///
    /// As for [`enter`](Self::enter).
    #[must_use]
    #[track_caller]
    pub fn histogram(&self) -> Histogram {
        self.enter(Mutator::histogram)
    }

    /// [`Mutator::dump`], for a thread that is outside the heap.
    ///
    /// # Errors
    ///
    /// If the file exists, or cannot be written.
    ///
    /// # Panics
    ///
    /// As for [`enter`](Self::enter).
    #[track_caller]
    pub fn dump(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.enter(|m| m.dump(path))
    }
}
