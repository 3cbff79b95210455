//! Stopping every thread that is inside a heap.
//!
//! Each thread has a state word, and changes it without a lock while nobody is stopping the world:
//!
//! ```text
//!            enter (itself)                 stop (requester)
//!   outside ───────────────▶ RUNNING ───────────────────────▶ RUNNING | STOP
//!      │    ◀───────────────    ▲                                   │ leave (itself)
//!      │     leave (itself)     │ resume (requester)                ▼
//!      │                  STOP | WAITING ◀─────────────────────── STOP
//!      │                                      enter (itself)        ▲
//!      └────────────────────────────────────────────────────────────┘ stop (requester)
//! ```
//!
//! Resuming clears `STOP`, and itself admits those who wait, so that back-to-back stops starve nobody.
//! A thread reaches a safepoint by leaving and entering again. The requester is outside.

use std::cell::UnsafeCell;
use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use crate::sync::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::sync::checked::AtomicU8;
use crate::sync::{Arc, Condvar, Mutex, spin_until};

const RUNNING: u8 = 1;
const STOP: u8 = 2;
const WAITING: u8 = 4;

/// In the poll word, beside `STOP`.
const DUE: u8 = 1;

/// How long to spin before sleeping, which costs about as much as a short pause.
const SPIN: Duration = Duration::from_micros(100);

type Name = std::sync::Arc<str>;

/// The threads of one heap, each with a `T` that is its own while it runs and the requester's in a stop.
pub(crate) struct World<T> {
    /// Nonzero when threads should come to a safepoint. Only a hint: the state words do the ordering.
    poll: CachePadded<AtomicU8>,
    roster: Mutex<Roster<T>>,
    arrived: Condvar,
    resumed: Condvar,
}

struct Roster<T> {
    members: Vec<Arc<Member<T>>>,
    is_stopping: bool,
}

pub(crate) struct Member<T> {
    state: CachePadded<AtomicU8>,
    name: Name,
    data: UnsafeCell<T>,
}

// SAFETY: the state word hands `data` back and forth between its thread and the requester.
unsafe impl<T: Send> Sync for Member<T> {}

impl<T> Member<T> {
    pub fn name(&self) -> &Name {
        &self.name
    }

    /// Its thread may use this between `enter` and `leave`.
    #[inline(always)]
    pub fn data(&self) -> *mut T {
        self.data.get()
    }

    fn is_running(&self) -> bool {
        // Acquire: pairs with `leave` for the requester, and with `resume` for the member.
        self.state.load(Acquire) & RUNNING != 0
    }
}

impl<T> World<T> {
    pub fn new() -> Self {
        let roster = Mutex::new(Roster { members: Vec::new(), is_stopping: false });
        Self {
            poll: CachePadded::new(AtomicU8::new(0)),
            roster,
            arrived: Condvar::new(),
            resumed: Condvar::new(),
        }
    }

    /// Adds a thread, which starts outside. If `reuse` accepts the data of one that has gone, it takes
    /// that over; otherwise `create` makes some, given the number of threads.
    pub fn join(
        &self,
        name: Name,
        mut reuse: impl FnMut(&mut T) -> bool,
        create: impl FnOnce(usize) -> T,
    ) -> Arc<Member<T>> {
        let mut roster = self.roster.lock();
        for member in &mut roster.members {
            if let Some(gone) = departed(member)
                && reuse(gone.data.get_mut())
            {
                gone.name = name;
                return Arc::clone(member);
            }
        }
        let state = CachePadded::new(AtomicU8::new(if roster.is_stopping { STOP } else { 0 }));
        let member =
            Arc::new(Member { state, name, data: UnsafeCell::new(create(roster.members.len() + 1)) });
        roster.members.push(Arc::clone(&member));
        member
    }

    /// Forgets the threads that have gone, if `is_spent` says so of their data.
    pub fn prune(&self, is_spent: impl Fn(&T) -> bool) {
        let members = &mut self.roster.lock().members;
        members.retain_mut(|member| !departed(member).is_some_and(|gone| is_spent(gone.data.get_mut())));
    }

    #[inline(always)]
    pub fn should_poll(&self) -> bool {
        self.poll.load(Relaxed) != 0
    }

    pub fn is_due(&self) -> bool {
        self.poll.load(Relaxed) & DUE != 0
    }

    pub fn set_due(&self, due: bool) {
        if due {
            self.poll.fetch_or(DUE, Relaxed);
        } else {
            self.poll.fetch_and(!DUE, Relaxed);
        }
    }

    /// True for one of the threads that find a collection due and no stop under way.
    pub fn take_due(&self) -> bool {
        self.poll.compare_exchange(DUE, 0, Relaxed, Relaxed).is_ok()
    }

    /// Waits out any stop. `member` is this thread's, and is outside.
    #[inline]
    pub fn enter(&self, member: &Member<T>) {
        // Acquire: pairs with `resume`, so that the collector's work is visible.
        if member.state.compare_exchange(0, RUNNING, Acquire, Relaxed).is_err() {
            self.wait_for_admission(member);
        }
    }

    #[cold]
    fn wait_for_admission(&self, member: &Member<T>) {
        let ask = |state| Some(if state & STOP == 0 { RUNNING } else { state | WAITING });
        let _ = member.state.fetch_update(AcqRel, Acquire, ask);
        if !spin_until(SPIN, || member.is_running()) {
            let mut roster = self.roster.lock();
            while !member.is_running() {
                self.resumed.wait(&mut roster);
            }
        }
    }

    #[inline]
    pub fn leave(&self, member: &Member<T>) {
        // Release: pairs with the requester's reads, so that this thread's writes are visible.
        if member.state.fetch_sub(RUNNING, Release) & STOP != 0 {
            // The lock keeps this from falling between the requester's check and its sleep.
            drop(self.roster.lock());
            self.arrived.notify_all();
        }
    }

    /// Stops every thread, or gives up after `patience` and names those that did not stop.
    pub fn stop(&self, patience: Duration) -> Result<Stopped<'_, T>, Vec<Name>> {
        let mut roster = self.roster.lock();
        while roster.is_stopping {
            self.resumed.wait(&mut roster);
        }
        roster.is_stopping = true;
        let mut stopped = Stopped { world: self, members: roster.members.clone(), slowest: None };
        let was_running = |member: &&Arc<Member<T>>| member.state.fetch_or(STOP, Acquire) & RUNNING != 0;
        let mut late: Vec<_> = stopped.members.iter().filter(was_running).collect();
        self.poll.fetch_or(STOP, Relaxed);
        drop(roster);

        let mut slowest = None;
        let mut check = || {
            slowest = late.last().copied().or(slowest);
            late.retain(|member| member.is_running());
            late.is_empty()
        };
        if !spin_until(SPIN, &mut check) {
            let deadline = Instant::now() + patience;
            let mut roster = self.roster.lock();
            while !check() && !self.arrived.wait_until(&mut roster, deadline).timed_out() {}
        }
        if !check() {
            return Err(late.iter().map(|member| member.name.clone()).collect());
        }
        stopped.slowest = slowest.map(|member| member.name.clone());
        Ok(stopped)
    }

    fn resume(&self) {
        let mut roster = self.roster.lock();
        self.poll.fetch_and(!STOP, Relaxed);
        for member in &roster.members {
            let admit = |state| Some(if state & WAITING == 0 { state & !STOP } else { RUNNING });
            // Release: pairs with `enter`.
            let _ = member.state.fetch_update(Release, Relaxed, admit);
        }
        roster.is_stopping = false;
        drop(roster);
        self.resumed.notify_all();
    }
}

/// The member, if its thread has let go of it.
fn departed<T>(member: &mut Arc<Member<T>>) -> Option<&mut Member<T>> {
    if Arc::strong_count(member) == 1 { Arc::get_mut(member) } else { None }
}

/// No thread is inside the heap until this is dropped.
pub(crate) struct Stopped<'a, T> {
    world: &'a World<T>,
    /// Threads that join later have nothing in their data yet.
    members: Vec<Arc<Member<T>>>,
    pub slowest: Option<Name>,
}

impl<T> Stopped<'_, T> {
    pub fn members(&mut self) -> impl Iterator<Item = (&Name, &mut T)> {
        // SAFETY: none of them is running, there is one `Stopped` at a time, and it is borrowed.
        self.members.iter().map(|member| (&member.name, unsafe { &mut *member.data() }))
    }
}

impl<T> Drop for Stopped<'_, T> {
    fn drop(&mut self) {
        self.world.resume();
    }
}
