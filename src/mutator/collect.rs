//! The calls that may collect. Each takes `&mut Mutator`, which ends every borrow of the heap.

use std::time::Duration;

use super::Mutator;
use super::nested::is_nested;
use crate::error::OutOfMemory;
use crate::heap::Shared;
use crate::observe::Cause;
use crate::os::Instant;
use crate::policy::Request;

impl Mutator {
    /// Whether [`safepoint`](Self::safepoint) has anything to do.
    ///
    /// Work on bare pointers until this is true, then root what you need and call `safepoint`.
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// while !m.collection_due() {
    ///     Gc::new(m, [0_u8; 256]);
    /// }
    /// m.safepoint();
    /// assert!(m.stats().collections() > 0);
    /// # });
    /// ```
    #[inline(always)]
    #[must_use]
    pub fn collection_due(&self) -> bool {
        self.heap().world.should_poll() && self.can_answer_poll()
    }

    /// It calls nothing, so that it costs a loop no registers.
    #[cold]
    #[inline(always)]
    fn can_answer_poll(&self) -> bool {
        self.heap().world.concerns(self.member()) && !is_nested()
    }

    /// Collects if a collection is due, or waits for another thread's. Otherwise it only tests a flag.
    ///
    /// Allocation never collects, so a loop that allocates must come here now and then. After a collection it
    /// [runs destructors](Self#destructors), under whatever locks the caller holds.
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let kept = m.root(Gc::from_str(m, "kept"));
    /// for number in 0..100_000 {
    ///     Gc::new(m, number); // garbage
    ///     m.safepoint();
    /// }
    /// assert_eq!(kept.get(m), "kept");
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If a destructor panics. The other destructors still run.
    #[inline(always)]
    pub fn safepoint(&mut self) {
        if self.heap().world.should_poll() {
            self.pause();
        }
    }

    #[cold]
    #[inline(never)]
    fn pause(&mut self) {
        if self.can_answer_poll() {
            self.outside(Shared::collect_if_due);
        }
    }

    fn collect(&mut self, request: Request) {
        if is_nested() { self.heap().defer(request) } else { self.outside(|heap| heap.collect(request)) }
    }

    /// Collects the young generation now, and runs the destructors of what died in it.
    ///
    /// If the old generation might not hold the survivors, it collects both instead. It waits as
    /// [`collect_full`](Self::collect_full) does.
    ///
    /// ```
    /// # use tenure::weak::Weak;
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let weak = m.root(Weak::new(m, Gc::new(m, 1)));
    /// m.collect_minor();
    /// assert!(weak.get(m).upgrade().is_none());
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If a destructor panics. The other destructors still run.
    pub fn collect_minor(&mut self) {
        self.collect(Request::Minor);
    }

    /// Collects the whole heap now, and runs the destructors of what died.
    ///
    /// It waits, for however long, until every other thread inside the heap has reached a safepoint. Young
    /// objects stay young, as far as they fit the survivor space. During a [nested](crate::Heap::enter)
    /// `enter` it only makes the collection due.
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// # Heap::default().enter(|m| {
    /// let shared = std::sync::Arc::new(());
    /// Gc::new(m, shared.clone());
    /// m.collect_full();
    /// assert_eq!(std::sync::Arc::strong_count(&shared), 1);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If a destructor panics. The other destructors still run.
    pub fn collect_full(&mut self) {
        self.collect(Request::Full(Cause::Explicit));
    }

    /// Spends up to `idle` on marking and sweeping the old generation, in short pauses, so that later pauses
    /// have less to do. Returns whether work is left.
    ///
    /// It returns early when it has finished a cycle of marking and sweeping, and at once if the heap has
    /// hardly grown since the last cycle. Each pause starts with a young collection, which may overrun a very
    /// short `idle`.
    ///
    /// ```
    /// # use tenure::Heap;
    /// # Heap::default().enter(|m| {
    /// use std::time::Duration;
    ///
    /// m.collect_full();
    /// let has_more = m.collect_for(Duration::from_millis(2)); // what is left of a frame
    /// assert!(!has_more);
    /// # });
    /// ```
    ///
    /// # Panics
    ///
    /// If a destructor panics. The other destructors still run.
    pub fn collect_for(&mut self, idle: Duration) -> bool {
        let deadline = Instant::now() + idle.min(Duration::from_secs(u32::MAX.into()));
        !is_nested() && self.outside(|heap| heap.collect_until(deadline))
    }

    /// Makes sure that `bytes` more can be allocated before the next safepoint, collecting if it must.
    ///
    /// Call it before a request whose size an untrusted script chooses. Other threads may still take
    /// the room.
    ///
    /// ```
    /// # use tenure::Heap;
    /// Heap::new("-Xmx8m".parse()?)?.enter(|m| {
    ///     assert!(m.reserve(1 << 20).is_ok());
    ///     assert!(m.reserve(1 << 30).is_err());
    /// });
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If even after a full collection they do not fit the maximum heap size, or the system refuses them.
    ///
    /// # Panics
    ///
    /// If a destructor panics. The other destructors still run.
    pub fn reserve(&mut self, bytes: usize) -> Result<(), OutOfMemory> {
        self.heap().check_request(bytes as u128)?;
        self.safepoint();
        for request in [Request::Minor, Request::Full(Cause::AllocationFailure)] {
            if self.heap().promise(bytes).is_ok() {
                return Ok(());
            }
            self.collect(request);
        }
        self.heap().promise(bytes)
    }
}

/// A safepoint that keeps the named `mut` locals valid. It roots them only if a collection is due.
///
/// ```
/// use tenure::{Gc, Heap, safepoint};
///
/// Heap::default().enter(|m| {
///     let mut total = Gc::new(m, 0_u64);
///     for step in 1..=1000 {
///         total = Gc::new(m, *total + step);
///         safepoint!(m, total);
///     }
///     assert_eq!(*total, 500_500);
/// });
/// ```
///
/// # Panics
///
/// If a destructor panics, or this thread's roots would take more than `-Xss`.
#[macro_export]
macro_rules! safepoint {
    ($m:expr $(, $local:ident)* $(,)?) => {
        if $crate::Mutator::collection_due($m) {
            $crate::carry!($m, [$($local),*], $crate::Mutator::safepoint($m));
        }
    };
}

/// Evaluates an expression that may collect, and keeps the `mut` locals in brackets valid, in one root.
///
/// ```
/// use tenure::{Gc, Heap, Mutator, carry};
///
/// fn compute(m: &mut Mutator) -> usize {
///     m.collect_full();
///     2
/// }
///
/// Heap::default().enter(|m| {
///     let (mut left, mut right) = (Gc::from_str(m, "a"), Gc::from_str(m, "b"));
///     let times = carry!(m, [left, right], compute(m));
///     assert_eq!(format!("{left}{right}").repeat(times), "abab");
/// });
/// ```
///
/// # Panics
///
/// If this thread's roots would take more than `-Xss`.
#[macro_export]
macro_rules! carry {
    ($m:expr, [], $collecting:expr $(,)?) => {
        $collecting
    };
    ($m:expr, [$($local:ident),* $(,)?], $collecting:expr $(,)?) => {{
        let carried = $crate::Mutator::root($m, $crate::__nest!($($local)*));
        let result = $collecting;
        $crate::__nest!($($local)*) = $crate::Root::into_inner(carried, $m);
        result
    }};
}

/// Any number of names as nested pairs.
#[doc(hidden)]
#[macro_export]
macro_rules! __nest {
    () => { () };
    ($first:ident $($rest:ident)*) => { ($first, $crate::__nest!($($rest)*)) };
}
