//! A thread's presence inside a heap.

mod allocate;
mod barrier;
mod charge;
mod collect;
mod global;
mod inspect;
mod isolate;
mod lengthen;
mod meta;
mod root;
mod sample;

use std::cell::Cell;
use std::fmt;
use std::ptr::NonNull;

pub(crate) use charge::credit;
pub use global::Global;
pub use isolate::{Isolate, IsolateState};
pub use meta::{Meta, Symbol};
pub use root::{Root, RootErr};

use crate::heap::{Attachment, Heap, Local, Shared};
use crate::observe::HeapStats;
use crate::os::Address;
use crate::owner;
use crate::roots::{Chain, RootStack};
use crate::space::{LARGEST_SMALL_OBJECT, StoreFilter};
use crate::world::Member;

crate::sync::thread_local! {
    /// The heap that this thread is inside, if any. Being in at most one is what ties a `Gc` to its heap.
    static INSIDE: Cell<Option<NonNull<Shared>>> = const { Cell::new(None) };
}

/// This thread's access to a heap, lent by [`Heap::enter`].
///
/// There is one rule. `&Mutator` cannot collect, so bare [`Gc`](crate::Gc) pointers, which borrow it,
/// stay valid. `&mut Mutator` may collect, so what you need afterwards goes in a [`Root`].
pub struct Mutator {
    /// The part of the TLAB that allocation may use without asking.
    cursor: Cell<Address>,
    limit: Cell<Address>,
    store_filter: StoreFilter,
    /// All ones, or zero while the heap is out of memory.
    capacity_mask: usize,
    heap: NonNull<Shared>,
    member: NonNull<Member<Local>>,
    roots: NonNull<RootStack>,
    /// What the calls in progress keep. The collector sees it while the mutator is outside.
    pub(crate) frames: Chain,
}

impl Heap {
    /// Runs `body` with this thread as one of the heap's mutators.
    ///
    /// Entering is a safepoint, and is cheap enough to do for each request or poll. A thread that is
    /// outside never delays a collection.
    ///
    /// # Panics
    ///
    /// If this thread is inside a heap already, other than through [`Mutator::blocking`].
    #[inline]
    #[track_caller]
    pub fn enter<R>(&self, body: impl FnOnce(&mut Mutator) -> R) -> R {
        assert!(
            INSIDE.get().is_none(),
            "this thread is already inside a heap: pass its mutator on, or use `blocking`"
        );
        owner::deliver();
        let attachment = Attachment::of(&self.shared);
        let mut mutator = Mutator {
            cursor: Cell::new(Address::NOWHERE),
            limit: Cell::new(Address::NOWHERE),
            store_filter: StoreFilter::new(false),
            capacity_mask: 0,
            heap: NonNull::from(&*self.shared),
            member: NonNull::from(&*attachment.member),
            roots: NonNull::from(&*attachment.roots),
            frames: Chain::default(),
        };
        mutator.arrive();
        let inside = OnDrop(&mut mutator, Mutator::depart);
        inside.0.safepoint();
        body(inside.0)
    }
}

struct OnDrop<'a, F: Fn(&mut Mutator)>(&'a mut Mutator, F);

impl<F: Fn(&mut Mutator)> Drop for OnDrop<'_, F> {
    #[inline]
    fn drop(&mut self) {
        (self.1)(self.0);
    }
}

impl Mutator {
    /// Leaves the heap while `wait` runs, so that other threads can collect meanwhile.
    ///
    /// Wrap I/O, sleeps, locks and joins in it. `wait` may enter this heap or another.
    ///
    /// ```
    /// let heap = tenure::Heap::default();
    /// heap.enter(|m| {
    ///     std::thread::scope(|scope| {
    ///         let worker = scope.spawn(|| heap.enter(|m| m.collect_full()));
    ///         m.blocking(|| worker.join()).unwrap();
    ///     });
    /// });
    /// ```
    #[inline]
    pub fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        self.outside(|_| wait())
    }

    /// The heap's sizes, totals and pause times. It never stops the world.
    #[must_use]
    pub fn stats(&self) -> HeapStats {
        self.heap().stats()
    }

    #[inline]
    pub(crate) fn outside<R>(&mut self, body: impl FnOnce(&Shared) -> R) -> R {
        // SAFETY: the calls that own the frames wait for this one, and this is dropped after arriving.
        let _frames = unsafe { self.roots().park(self.frames) };
        self.depart();
        let outside = OnDrop(self, Self::arrive);
        let result = body(outside.0.heap());
        owner::deliver();
        result
    }

    #[inline]
    fn arrive(&mut self) {
        if INSIDE.replace(Some(self.heap)).is_some() {
            // A stackful coroutine can arrange this. A panic would unwind into code that uses the mutator.
            eprintln!("tenure: a thread came back to a heap while it was inside another");
            std::process::abort();
        }
        self.heap().world.enter(self.member());
        // SAFETY: this is the stack's thread, and it keeps collections out until `depart`.
        unsafe { self.roots().enter() }
        self.store_filter = StoreFilter::new(self.heap().limits.is_marking());
        self.capacity_mask = if self.heap().refusal.is_refusing() { 0 } else { usize::MAX };
        self.with_local(|local| self.expose_tlab(local));
    }

    #[inline]
    fn depart(&mut self) {
        self.settle_samples();
        self.with_local(|local| self.reclaim_tlab(local));
        self.settle_charges();
        // SAFETY: this is the stack's thread.
        unsafe { self.roots().leave() }
        self.heap().world.leave(self.member());
        INSIDE.set(None);
    }

    /// Shows the fast path too little of the TLAB for an object that is large, or should be pretenured or sampled.
    #[inline]
    fn expose_tlab(&self, Local { tlab, sampler, .. }: &Local) {
        self.cursor.set(tlab.start);
        let largest = LARGEST_SMALL_OBJECT.min(self.heap().allocator.pretenure_size - 1);
        self.limit.set(tlab.start + tlab.len().min(largest).min(sampler.allowance()));
    }

    /// A new number for an object of the heap that this thread is inside.
    #[inline]
    pub(crate) fn next_id() -> u64 {
        // SAFETY: as in `heap`.
        unsafe { INSIDE.get().expect("whoever has a `Gc` is inside its heap").as_ref() }.ids.next()
    }

    #[inline(always)]
    pub(crate) fn heap(&self) -> &Shared {
        // SAFETY: `enter` borrows the heap for longer than it lends the mutator.
        unsafe { self.heap.as_ref() }
    }

    #[inline(always)]
    fn member(&self) -> &Member<Local> {
        // SAFETY: `enter` holds the attachment for longer than it lends the mutator.
        unsafe { self.member.as_ref() }
    }

    #[inline(always)]
    pub(crate) fn roots(&self) -> &RootStack {
        // SAFETY: as for `member`.
        unsafe { self.roots.as_ref() }
    }

    /// The thread is inside the heap. `access` runs no user code, and does not call this again.
    #[inline(always)]
    fn with_local<R>(&self, access: impl FnOnce(&mut Local) -> R) -> R {
        // SAFETY: a running thread has its data to itself.
        access(unsafe { &mut *self.member().data() })
    }
}

impl fmt::Debug for Mutator {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Mutator")
            .field("heap", &self.heap().id)
            .field("thread", self.member().name())
            .finish()
    }
}
