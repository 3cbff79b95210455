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
mod nested;
mod root;
mod sample;

use std::cell::Cell;
use std::fmt;
use std::panic::Location;
use std::ptr::NonNull;
use std::rc::Rc;
use std::sync::Arc;

pub(crate) use charge::credit;
pub use global::Global;
pub use isolate::{Isolate, IsolateState};
pub use meta::{Meta, Symbol};
#[cfg(feature = "rayon")]
pub(crate) use nested::can_enter;
pub use root::{Root, RootErr};

use crate::heap::{Attachment, Heap, Local, Shared};
use crate::observe::HeapStats;
use crate::os::{Address, Span};
use crate::owner;
use crate::roots::{Chain, RootStack};
use crate::space::{LARGEST_SMALL_OBJECT, StoreFilter};
use crate::world::Member;

crate::sync::thread_local! {
    /// This thread's place in the heap that it is inside, if any. Being in at most one is what ties a `Gc` to
    /// its heap.
    static INSIDE: Cell<Option<NonNull<Attachment>>> = const { Cell::new(None) };
}

/// This thread's access to a heap, lent by [`Heap::enter`].
///
/// There is one rule. `&Mutator` cannot collect, so bare [`Gc`](crate::Gc) pointers, which borrow it,
/// stay valid. `&mut Mutator` may collect, so what you need afterwards goes in a [`Root`].
///
/// # Destructors
///
/// The thread that runs a collection then runs the destructors of the objects that died, whichever thread
/// made them. So [`Heap::enter`], [`safepoint`](Self::safepoint) and every other method that takes
/// `&mut self` may run destructors, **under whatever locks the caller holds**. If a destructor takes a lock or
/// borrows a `RefCell`, do not hold that across these calls: the thread would deadlock or panic.
pub struct Mutator {
    /// The part of the TLAB that allocation may use without asking.
    cursor: Cell<Address>,
    limit: Cell<Address>,
    /// The whole of it, as it was when the fast path got it.
    tlab: Cell<Span>,
    store_filter: StoreFilter,
    /// All ones, or zero while the heap is out of memory.
    capacity_mask: usize,
    heap: NonNull<Shared>,
    attachment: NonNull<Attachment>,
    member: NonNull<Member<Local>>,
    roots: NonNull<RootStack>,
    /// What the calls in progress keep. The collector sees it while the mutator is outside.
    pub(crate) frames: Chain,
}

impl Heap {
    /// Runs `body` with this thread as one of the heap's mutators.
    ///
    /// Entering is cheap enough to do for each request or poll, and a thread that is outside never delays a
    /// collection. Entering is also a safepoint, so it may collect and [run destructors](Mutator#destructors)
    /// before `body` starts, under whatever locks the caller holds.
    ///
    /// ```
    /// # use tenure::{Gc, Heap};
    /// let heap = Heap::default();
    /// let name = heap.enter(|m| m.root(Gc::from_str(m, "Ada"))); // A root can leave; a `Gc` cannot.
    /// assert_eq!(heap.enter(|m| name.get(m).len()), 3);
    /// ```
    ///
    /// # Nesting
    ///
    /// A thread may enter the heap that it is inside already, as it does when rayon runs one job while another
    /// waits. The outer closure may hold bare pointers, so **nothing collects until the inner one has returned**:
    ///
    /// | Called on either mutator | What it does meanwhile |
    /// | --- | --- |
    /// | [`safepoint`](Mutator::safepoint), [`collect_for`](Mutator::collect_for) | nothing |
    /// | [`collect_minor`](Mutator::collect_minor), [`collect_full`](Mutator::collect_full) | returns at once; the collection runs at the first safepoint after the inner closure |
    /// | [`reserve`](Mutator::reserve) | fails if the room is not there already |
    /// | [`blocking`](Mutator::blocking) | runs its closure inside the heap |
    /// | [`histogram`](Mutator::histogram), [`allocation_profile`](Mutator::allocation_profile), [`dump`](Mutator::dump) | panics |
    ///
    /// # Panics
    ///
    /// If this thread is inside another heap, other than through [`Mutator::blocking`], or if a destructor
    /// panics.
    #[inline]
    #[track_caller]
    pub fn enter<R>(&self, body: impl FnOnce(&mut Mutator) -> R) -> R {
        enter(&self.shared, Location::caller(), body)
    }
}

/// `place` is where in the program this is done, for warnings.
#[inline]
#[track_caller]
pub(crate) fn enter<R>(
    heap: &Arc<Shared>,
    place: &'static Location<'static>,
    body: impl FnOnce(&mut Mutator) -> R,
) -> R {
    let outer = INSIDE.get();
    let attachment = match outer {
        Some(_) => nested::begin(heap),
        None => {
            owner::deliver();
            Attachment::of(heap)
        }
    };
    let mut mutator = Mutator {
        cursor: Cell::new(Address::NOWHERE),
        limit: Cell::new(Address::NOWHERE),
        tlab: Cell::new(Span::EMPTY),
        store_filter: StoreFilter::new(false),
        capacity_mask: 0,
        heap: NonNull::from(&**heap),
        attachment: NonNull::new(Rc::as_ptr(&attachment).cast_mut()).expect("it is allocated"),
        member: NonNull::from(&*attachment.member),
        roots: NonNull::from(&*attachment.roots),
        frames: Chain::default(),
    };
    if outer.is_none() {
        attachment.member.set_entered_at(place);
        mutator.go_inside();
    }
    mutator.equip();
    let inside = OnDrop(&mut mutator, |m| if nested::is_nested() { nested::end(m) } else { m.depart() });
    inside.0.safepoint();
    body(inside.0)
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
    /// Wrap I/O, sleeps, locks and joins in it. `wait` may enter this heap or another. During a
    /// [nested](Heap::enter) `enter` the thread cannot leave, and this only calls `wait`.
    ///
    /// ```
    /// let heap = tenure::Heap::default();
    /// heap.enter(|m| {
    ///     std::thread::scope(|scope| {
    ///         let worker = scope.spawn(|| heap.enter(|m| m.collect_full()));
    ///         m.blocking(|| worker.join()).unwrap(); // The collection would wait for ever otherwise.
    ///     });
    ///     assert!(m.stats().full_collections >= 1);
    /// });
    /// ```
    ///
    /// # Panics
    ///
    /// If the destructor of a `#[trace(local)]` value panics. Those that other threads found dead run after
    /// `wait`.
    #[inline]
    pub fn blocking<R>(&mut self, wait: impl FnOnce() -> R) -> R {
        if nested::is_nested() { wait() } else { self.outside(|_| wait()) }
    }

    /// The heap's sizes, totals and pause times. It never stops the world.
    ///
    /// ```
    /// # use tenure::Heap;
    /// # Heap::default().enter(|m| {
    /// let before = m.stats().collections();
    /// m.collect_minor();
    /// assert!(m.stats().collections() > before);
    /// # });
    /// ```
    #[must_use]
    pub fn stats(&self) -> HeapStats {
        self.heap().stats()
    }

    /// # Panics
    ///
    /// During a nested `enter`, when another mutator's pointers may be in use.
    #[inline]
    #[track_caller]
    fn outside<R>(&mut self, body: impl FnOnce(&Shared) -> R) -> R {
        assert!(!nested::is_nested(), "this needs a collection, and none can run during a nested `enter`");
        // SAFETY: the calls that own the frames wait for this one, and this is dropped after arriving.
        let _frames = unsafe { self.roots().park(self.frames) };
        // `body` may enter from another place.
        let place = self.member().entered_at();
        self.depart();
        let outside = OnDrop(self, |m| {
            m.member().set_entered_at(place);
            m.go_inside();
            m.equip();
        });
        let result = body(outside.0.heap());
        owner::deliver();
        result
    }

    #[inline]
    fn go_inside(&mut self) {
        if INSIDE.replace(Some(self.attachment)).is_some() {
            // A stackful coroutine can arrange this. A panic would unwind into code that uses the mutator.
            eprintln!("tenure: a thread came back to a heap while it was inside another");
            std::process::abort();
        }
        self.heap().world.enter(self.member());
        // SAFETY: this is the stack's thread, and it keeps collections out until `depart`.
        unsafe { self.roots().enter() }
    }

    /// Takes the thread's TLAB, and copies what the fast paths need to know. The thread is inside.
    #[inline]
    fn equip(&mut self) {
        self.store_filter = StoreFilter::new(self.heap().limits.is_marking());
        self.capacity_mask = if self.heap().refusal.is_refusing() { 0 } else { usize::MAX };
        self.with_local(|local| self.expose_tlab(local, Span::EMPTY));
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

    /// Takes the thread's TLAB, and leaves it `spare`, so that the mutator of a nested `enter` never has the same.
    /// Shows the fast path too little of it for an object that is large, or should be pretenured or sampled.
    #[inline]
    fn expose_tlab(&self, local: &mut Local, spare: Span) {
        let tlab = std::mem::replace(&mut local.tlab, spare);
        self.cursor.set(tlab.start);
        self.tlab.set(tlab);
        let largest = LARGEST_SMALL_OBJECT.min(self.heap().allocator.pretenure_size - 1);
        self.limit.set(tlab.start + tlab.len().min(largest).min(local.sampler.allowance()));
    }

    /// What other threads need to [`enter`] this heap, unless it is an isolate's. That may have roots to its
    /// unshared objects on any of the threads that have owned it.
    #[cfg(feature = "rayon")]
    pub(crate) fn heap_for_others(&self) -> Option<Arc<Shared>> {
        // SAFETY: as for `member`.
        unsafe { self.attachment.as_ref() }.heap.upgrade().filter(|heap| heap.is_isolated.get().is_none())
    }

    /// A new number for an object of the heap that this thread is inside.
    #[inline]
    pub(crate) fn next_id() -> u64 {
        // SAFETY: as in `heap` and `member`.
        unsafe { &*INSIDE.get().expect("whoever has a `Gc` is inside its heap").as_ref().heap.as_ptr() }
            .ids
            .next()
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
