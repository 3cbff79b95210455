//! The threads that help with a collection. None starts until one is wanted.
//!
//! The leader never waits for a helper to arrive: a job must be complete whoever takes part.

use std::time::Duration;

use crate::sync::Ordering::{Acquire, Relaxed, Release};
use crate::sync::checked::AtomicUsize;
use crate::sync::checked::thread::{self, JoinHandle};
use crate::sync::{AbortOnPanic, Arc, Backoff, Condvar, Mutex, spin_until};

/// Phases follow each other closely, so a helper looks out this long for the next before it sleeps.
const LINGER: Duration = Duration::from_micros(100);

#[derive(Default)]
pub(crate) struct Gang {
    board: Arc<Board>,
    threads: Vec<JoinHandle<()>>,
    /// The leader spent most of the last shared trace waiting, as it does when the cores are taken.
    pub was_late: bool,
}

#[derive(Default)]
struct Board {
    posting: Mutex<Posting>,
    posted: Condvar,
    /// Counts postings. It changes under the lock.
    serial: AtomicUsize,
    working: AtomicUsize,
}

#[derive(Default)]
struct Posting {
    job: Option<&'static (dyn Fn() + Sync)>,
    seats: usize,
    disbanded: bool,
}

impl Gang {
    /// Runs `lead` here, and `job` on as many of `helpers` threads as arrive before it returns.
    pub fn run(&mut self, helpers: usize, job: &(dyn Fn() + Sync), lead: impl FnOnce()) {
        let guard = AbortOnPanic;
        // SAFETY: the posting is withdrawn, and its takers have finished, before this function returns,
        // and it cannot unwind.
        let job = unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(job) };
        self.board.post(Posting { job: Some(job), seats: helpers, disbanded: false });
        self.hire(helpers);
        lead();
        *self.board.posting.lock() = Posting::default();
        let backoff = Backoff::new();
        // Acquire: pairs with the helpers' release, so that their work is visible here.
        while self.board.working.load(Acquire) != 0 {
            backoff.snooze();
        }
        guard.disarm();
    }

    /// If the system refuses a thread, the others do its share.
    fn hire(&mut self, helpers: usize) {
        while self.threads.len() < helpers {
            let board = Arc::clone(&self.board);
            let Ok(thread) = thread::Builder::new().name("tenure-gc".into()).spawn(move || board.serve())
            else {
                return;
            };
            self.threads.push(thread);
        }
    }
}

impl Drop for Gang {
    fn drop(&mut self) {
        self.board.post(Posting { disbanded: true, ..Posting::default() });
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

impl Board {
    fn post(&self, posting: Posting) {
        let mut current = self.posting.lock();
        *current = posting;
        self.serial.fetch_add(1, Relaxed);
        drop(current);
        self.posted.notify_all();
    }

    fn serve(&self) {
        let guard = AbortOnPanic;
        let mut seen = 0;
        loop {
            spin_until(LINGER, || self.serial.load(Relaxed) != seen);
            let mut posting = self.posting.lock();
            while self.serial.load(Relaxed) == seen {
                self.posted.wait(&mut posting);
            }
            seen = self.serial.load(Relaxed);
            if posting.disbanded {
                return guard.disarm();
            }
            if let Some(job) = posting.job.filter(|_| posting.seats > 0) {
                posting.seats -= 1;
                self.working.fetch_add(1, Relaxed);
                drop(posting);
                job();
                self.working.fetch_sub(1, Release);
            }
        }
    }
}
