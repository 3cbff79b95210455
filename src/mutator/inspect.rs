//! Histograms, allocation profiles and dumps of the live objects.

use std::io;
use std::path::Path;

use super::Mutator;
use crate::collect::Live;
use crate::heap::Heap;
use crate::observe::{AllocationProfile, Histogram, NewFile, write_dump};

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
    ///
    /// # Panics
    ///
    /// During a [nested](Heap::enter) `enter`, or if a destructor panics.
    #[track_caller]
    pub fn histogram(&mut self) -> Histogram {
        self.inspect(Histogram::of)
    }

    /// Runs a full collection, and says how much each line of the program has allocated, and how much of that
    /// survives. Returns `None`, at once, if the heap was made without
    /// [`profile_allocations`](crate::HeapConfigBuilder::profile_allocations).
    ///
    /// ```
    /// use tenure::{Gc, Heap, HeapConfig};
    ///
    /// Heap::new(HeapConfig::builder().profile_allocations(true).build()?)?.enter(|m| {
    ///     let (_kept, line) = (m.root(Gc::from_fn(m, 1 << 20, |_| 0_u64)), line!());
    ///     let profile = m.allocation_profile().unwrap();
    ///     assert_eq!(profile.sites()[0].location.line(), line);
    ///     println!("{profile}");
    /// });
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Panics
    ///
    /// During a [nested](Heap::enter) `enter`, or if a destructor panics.
    #[track_caller]
    pub fn allocation_profile(&mut self) -> Option<AllocationProfile> {
        let profiler = self.heap().observer.profiler.clone()?;
        Some(self.inspect(|live| profiler.profile(live)))
    }

    /// Runs a full collection, and writes the objects that survive it to a new file for Chrome DevTools,
    /// which wants the name to end in `.heapsnapshot`. The world stays stopped meanwhile.
    ///
    /// The file has types, sizes, pointers and the names of their fields, but none of the objects' data.
    ///
    /// ```
    /// # use tenure::Heap;
    /// let directory = tempfile::tempdir()?;
    /// let path = directory.path().join("app.heapsnapshot");
    /// Heap::default().enter(|m| m.dump(&path))?;
    /// assert!(path.exists());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the file exists, or cannot be written. No partial dump is left behind.
    ///
    /// # Panics
    ///
    /// During a [nested](Heap::enter) `enter`, or if a destructor panics.
    #[track_caller]
    pub fn dump(&mut self, path: impl AsRef<Path>) -> io::Result<()> {
        let mut file = NewFile::create(path.as_ref())?;
        self.inspect(|live| write_dump(&mut file, live)).map(drop)
    }

    #[track_caller]
    fn inspect<T>(&mut self, mut look: impl FnMut(&Live<'_>) -> T) -> T {
        let mut seen = None;
        self.outside(|heap| heap.inspect(None, &mut |live| seen = Some(look(live))));
        seen.expect("an explicit collection is retried until it is done")
    }
}

impl Heap {
    /// [`Mutator::histogram`], for a thread that is outside the heap.
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// let heap = Heap::default();
    /// let _name = heap.enter(|m| m.root(Gc::from_str(m, "Ada")));
    /// assert_eq!(heap.histogram().get::<str>().unwrap().count, 1);
    /// ```
    ///
    /// # Panics
    ///
    /// If this thread is inside a heap, or a destructor panics.
    #[must_use]
    #[track_caller]
    pub fn histogram(&self) -> Histogram {
        self.enter(Mutator::histogram)
    }

    /// [`Mutator::allocation_profile`], for a thread that is outside the heap.
    ///
    /// # Panics
    ///
    /// If this thread is inside a heap, or a destructor panics. Without profiling, only as
    /// [`enter`](Self::enter) does.
    #[must_use]
    #[track_caller]
    pub fn allocation_profile(&self) -> Option<AllocationProfile> {
        self.enter(Mutator::allocation_profile)
    }

    /// [`Mutator::dump`], for a thread that is outside the heap.
    ///
    /// # Errors
    ///
    /// If the file exists, or cannot be written.
    ///
    /// # Panics
    ///
    /// If this thread is inside a heap, or a destructor panics.
    #[track_caller]
    pub fn dump(&self, path: impl AsRef<Path>) -> io::Result<()> {
        self.enter(|m| m.dump(path))
    }
}
