//! A pool of threads. None starts until one is wanted, and each ends when it has been idle for a while.
//!
//! Nobody waits for a helper to arrive: work must be complete whoever takes part. So a thread that is busy with
//! another heap, or that the system refuses, only means that the caller works alone.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use crate::os::Instant;
use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::checked::AtomicUsize;
use crate::sync::checked::thread::{self, JoinHandle};
use crate::sync::{AbortOnPanic, Arc, Backoff, Condvar, Mutex, spin_until};

pub(crate) struct Habits {
    pub name: &'static str,
    pub on_start: fn(),
    /// How long a helper looks out for the next job before it sleeps, and how long it then sleeps before it ends.
    pub spin: Duration,
    pub idle: Duration,
}

pub(crate) struct Helpers {
    habits: Habits,
    board: Mutex<Board>,
    posted: Condvar,
    /// The number of jobs on the board. Only a hint, for those who spin.
    waiting: AtomicUsize,
}

#[derive(Default)]
struct Board {
    jobs: VecDeque<Job>,
    threads: Vec<JoinHandle<()>>,
    /// These take no more jobs, and are yet to be joined.
    ended: Vec<JoinHandle<()>>,
    is_closed: bool,
}

struct Job {
    /// Tells the jobs of one [`Helpers::run`] from all others.
    batch: usize,
    work: Box<dyn FnOnce() + Send>,
}

impl Helpers {
    pub fn new(habits: Habits) -> Self {
        Self { habits, board: Mutex::default(), posted: Condvar::new(), waiting: AtomicUsize::new(0) }
    }

    /// Runs `lead` here, and `help` on as many of `helpers` threads as arrive before `lead` returns. It waits
    /// for those. A panic in either aborts the process.
    pub fn run(&'static self, helpers: usize, help: &(dyn Fn() + Sync), lead: impl FnOnce()) {
        let guard = AbortOnPanic;
        // SAFETY: each job is withdrawn or has finished before this function returns, and it cannot unwind.
        let help = unsafe { mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(help) };
        let finished = Arc::new(AtomicUsize::new(0));
        let batch = std::ptr::from_ref::<AtomicUsize>(&finished).addr();
        let job = || {
            let finished = Arc::clone(&finished);
            let work = move || {
                help();
                finished.fetch_add(1, Release);
            };
            Job { batch, work: Box::new(work) }
        };
        let is_posted = self.post(helpers, job);
        lead();
        let taken = if is_posted { helpers - self.withdraw(batch) } else { 0 };
        let backoff = Backoff::new();
        // Acquire: pairs with the helpers' release, so that their work is visible here.
        while finished.load(Acquire) != taken {
            backoff.snooze();
        }
        guard.disarm();
    }

    /// Has a helper do `work` some time. Returns false if there is none to.
    pub fn hand_over(&'static self, work: impl FnOnce() + Clone + Send + 'static) -> bool {
        self.post(1, || Job { batch: 0, work: Box::new(work.clone()) })
    }

    /// Posts `count` jobs, unless there is no helper at all. The pool grows only to the largest `count`, however
    /// many heaps ask at once.
    fn post(&'static self, count: usize, job: impl Fn() -> Job) -> bool {
        let mut board = self.board.lock();
        while !board.is_closed && board.threads.len() < count {
            board.ended.drain(..).for_each(|thread| drop(thread.join()));
            let builder = thread::Builder::new().name(self.habits.name.into());
            let Ok(thread) = builder.spawn(|| self.serve()) else { break };
            board.threads.push(thread);
        }
        if board.threads.is_empty() {
            return false;
        }
        board.jobs.extend(std::iter::repeat_with(job).take(count));
        self.waiting.store(board.jobs.len(), Relaxed);
        drop(board);
        (0..count).for_each(|_| _ = self.posted.notify_one());
        true
    }

    /// Returns how many jobs of `batch` nobody had taken.
    fn withdraw(&self, batch: usize) -> usize {
        let jobs = &mut self.board.lock().jobs;
        let before = jobs.len();
        jobs.retain(|job| job.batch != batch);
        self.waiting.store(jobs.len(), Relaxed);
        before - jobs.len()
    }

    fn serve(&self) {
        let guard = AbortOnPanic;
        (self.habits.on_start)();
        while let Some(job) = self.next_job() {
            (job.work)();
        }
        guard.disarm();
    }

    /// `None` tells this helper to end.
    fn next_job(&self) -> Option<Job> {
        if !self.habits.spin.is_zero() {
            spin_until(self.habits.spin, || self.waiting.load(Relaxed) > 0);
        }
        let (mut board, deadline) = (self.board.lock(), Instant::now() + self.habits.idle);
        while board.jobs.is_empty()
            && !board.is_closed
            && !self.posted.wait_for(&mut board, deadline - Instant::now()).timed_out()
        {}
        let job = board.jobs.pop_front();
        self.waiting.store(board.jobs.len(), Relaxed);
        let is_own = |thread: &JoinHandle<()>| thread.thread().id() == thread::current().id();
        if job.is_none()
            && let Some(own) = board.threads.iter().position(is_own)
        {
            let own = board.threads.swap_remove(own);
            board.ended.push(own);
        }
        job
    }

    /// Waits until the jobs are done and every helper has ended. None starts until [`Self::reopen`].
    pub fn close(&self) {
        let mut board = self.board.lock();
        board.is_closed = true;
        let threads = [mem::take(&mut board.threads), mem::take(&mut board.ended)];
        drop(board);
        self.posted.notify_all();
        threads.into_iter().flatten().for_each(|thread| drop(thread.join()));
    }

    pub fn reopen(&self) {
        self.board.lock().is_closed = false;
    }
}
