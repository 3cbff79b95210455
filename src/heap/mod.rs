//! A heap: its spaces, its threads, and the collections that stop them.

mod alarms;
mod allocate;
#[cfg(unix)]
mod attach;
mod back_off;
mod limits;
mod pages;
mod pause;
mod pressure;
mod refusal;
mod shared;
mod stop;
mod thread;
mod tlabs;

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

pub(crate) use allocate::{Order, Placement};
pub(crate) use shared::Shared;
pub(crate) use thread::{Attachment, Local};

use crate::config::HeapConfig;
use crate::error::{HeapError, or_panic};
use crate::observe::HeapStats;

/// A garbage-collected heap. Any number of threads may [`enter`](Self::enter) it.
///
/// Clones are handles to the same heap. Dropping the last one runs every remaining destructor and
/// gives the memory back.
///
/// ```
/// use tenure::{Gc, Heap};
///
/// let heap = Heap::default();
/// let greeting = heap.enter(|m| m.root(Gc::from_str(m, "hello")));
/// heap.enter(|m| {
///     m.collect_full();
///     assert_eq!(&*greeting.get(m), "hello");
/// });
/// ```
#[derive(Clone)]
pub struct Heap {
    /// Dropped first, so that no background thread is left holding the heap.
    #[cfg(unix)]
    _registrations: Arc<[crate::observe::Registration]>,
    pub(crate) shared: Arc<Shared>,
}

impl Heap {
    /// Makes an empty heap. It takes memory and address space only as it grows.
    ///
    /// ```
    /// # use tenure::{Gc, Heap, HeapConfig};
    /// let heap = Heap::new(HeapConfig::builder().max_size(64 << 20).build()?)?;
    /// assert_eq!(heap.enter(|m| *Gc::new(m, 7)), 7);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If the system refuses the memory for `-XX:MetaspaceSize`.
    pub fn new(config: HeapConfig) -> Result<Self, HeapError> {
        let shared = Arc::new(Shared::new(config)?);
        Ok(Self {
            #[cfg(unix)]
            _registrations: shared.observer.register(shared.config.settings(), shared.clone()).into(),
            shared,
        })
    }

    /// Makes a heap with the flags in the environment variable `TENURE_OPTIONS`, which may be unset.
    ///
    /// ```
    /// # use tenure::{Heap, HeapConfig};
    /// let heap = Heap::from_env()?;
    /// assert_eq!(*heap.config(), HeapConfig::from_env()?);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If a flag is bad, or as for [`new`](Self::new).
    pub fn from_env() -> Result<Self, HeapError> {
        Self::new(HeapConfig::from_env()?)
    }

    /// The settings that the heap was made with.
    #[must_use]
    pub fn config(&self) -> &HeapConfig {
        &self.shared.config
    }

    /// Sizes, totals and pause times. It never stops the world.
    ///
    /// ```
    /// # use tenure::Heap;
    /// let heap = Heap::default();
    /// heap.enter(|m| m.collect_full());
    /// assert!(heap.stats().full_collections >= 1);
    /// ```
    #[must_use]
    pub fn stats(&self) -> HeapStats {
        self.shared.stats()
    }
}

impl Default for Heap {
    /// Like [`Heap::from_env`].
    ///
    /// # Panics
    ///
    /// If `TENURE_OPTIONS` holds a bad flag, or `from_env` fails for another reason.
    #[track_caller]
    fn default() -> Self {
        or_panic(Self::from_env())
    }
}

impl fmt::Debug for Heap {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Heap").field("id", &self.shared.id).field("config", self.config()).finish()
    }
}

// A panic inside the heap leaves it consistent, and one inside a collection aborts.
impl UnwindSafe for Heap {}
impl RefUnwindSafe for Heap {}
