//! The calls that may collect. Each takes `&mut Mutator`, which ends every borrow of the heap.

use std::time::{Duration, Instant};

use super::Mutator;
use super::nested::is_nested;
use crate::error::OutOfMemory;
use crate::heap::Shared;
use crate::observe::Cause;
use crate::policy::Request;

impl Mutator {
    /// Whether [`safepoint`](Self::safepoint) has anything to do.
    ///
    /// Work on bare pointers until this is true, then root what you need and call `safepoint`.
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
    /// Allocation never collects, so a loop that allocates must come here now and then.
    ///
    /// # Panics
    ///
    /// If a destructor does. The others still run.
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
    /// If the old generation might not hold the survivors, it collects both instead. During a
    /// [nested](crate::Heap::enter) `enter`, this and `collect_full` only make the collection due.
    pub fn collect_minor(&mut self) {
        self.collect(Request::Minor);
    }

    /// Collects and compacts the whole heap now, and runs the destructors of what died.
    ///
    /// Young objects stay young, as far as they fit the survivor space.
    pub fn collect_full(&mut self) {
        self.collect(Request::Full(Cause::Explicit));
    }

    /// Spends up to `idle` on marking and sweeping the old generation, in short pauses, so that later
    /// pauses need not. Returns whether there is more to do.
    ///
    /// It returns early when the cycle ends, and at once if the heap has hardly grown since the last.
    /// Each pause starts with a young collection, which may overrun a very short `idle`.
    pub fn collect_for(&mut self, idle: Duration) -> bool {
        let deadline = Instant::now() + idle.min(Duration::from_secs(u32::MAX.into()));
        !is_nested() && self.outside(|heap| heap.collect_until(deadline))
    }

    /// Makes sure that `bytes` more can be allocated before the next safepoint, collecting if it must.
    ///
    /// Call it before a request whose size an untrusted script chooses. Other threads may still take
    /// the room.
    ///
    /// # Errors
    ///
    /// If even after a full collection they do not fit the maximum heap size, or the system refuses them.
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

/// Carries `mut` locals across a safepoint, rooting them only if a collection is due.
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
#[macro_export]
macro_rules! safepoint {
    ($m:expr $(, $local:ident)* $(,)?) => {
        if $crate::Mutator::collection_due($m) {
            $crate::carry!($m, [$($local),*], $crate::Mutator::safepoint($m));
        }
    };
}

/// Carries `mut` locals across an expression that may collect, in one root, and gives its value.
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
