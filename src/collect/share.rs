//! Spreading a trace over several workers.
//!
//! Each works from a private stack, with no atomics. While any is idle, the busy ones put the older
//! half of theirs on a queue for it to steal.

use std::time::{Duration, Instant};

use crossbeam_utils::CachePadded;

use super::gang::Gang;
use crate::sync::Ordering::{AcqRel, Acquire, Relaxed};
use crate::sync::checked::AtomicUsize;
use crate::sync::{Backoff, Injector, Mutex};

/// One thread's part in a trace.
pub(super) trait Worker: Send + Sized {
    type Packet: Send;

    /// Does a few microseconds of work. Returns false if there was none.
    fn step(&mut self) -> bool;
    /// Gives up about half of what is waiting.
    fn split(&mut self) -> Option<Self::Packet>;
    fn accept(&mut self, packet: Self::Packet);
    /// Says whether other workers are running beside this one.
    fn set_contended(&mut self, contended: bool);
    /// Takes over what a helper found.
    fn merge(&mut self, helper: Self);

    fn drain(&mut self) {
        while self.step() {}
    }
}

/// Who may work on a phase.
pub(crate) struct Team<'a> {
    pub gang: &'a mut Gang,
    /// Counts the leader.
    pub workers: usize,
    /// Call the helpers at once, without seeing first whether the work repays waking them.
    pub eager: bool,
}

impl Team<'_> {
    /// Drains `leader`, with helpers made by `recruit` once `is_worth_sharing` says so. Returns how
    /// many workers took part.
    pub(super) fn trace<W: Worker>(
        &mut self,
        leader: &mut W,
        is_worth_sharing: impl Fn(&W) -> bool,
        recruit: impl Fn() -> W + Sync,
    ) -> usize {
        while self.workers == 1 || !(self.eager || is_worth_sharing(leader)) {
            if !leader.step() {
                return 1;
            }
        }
        let (pool, finished) = (Pool::new(), Mutex::new(Vec::new()));
        let help = || {
            let mut helper = recruit();
            helper.set_contended(true);
            while let Some(packet) = pool.steal() {
                helper.accept(packet);
                pool.work(&mut helper);
            }
            finished.lock().push(helper);
        };
        leader.set_contended(true);
        let (started, mut busy) = (Instant::now(), Duration::ZERO);
        self.gang.run(self.workers - 1, &help, || {
            loop {
                let resumed = Instant::now();
                pool.work(leader);
                busy += resumed.elapsed();
                let Some(packet) = pool.steal() else { break };
                leader.accept(packet);
            }
        });
        self.gang.was_late = started.elapsed() > 2 * busy + Duration::from_millis(1);
        leader.set_contended(false);
        let helpers = finished.into_inner();
        let workers = 1 + helpers.len();
        helpers.into_iter().for_each(|helper| leader.merge(helper));
        workers
    }
}

struct Pool<P> {
    packets: Injector<P>,
    /// Busy workers plus queued packets. Only those make more work, so zero is final.
    unfinished: CachePadded<AtomicUsize>,
    /// Only a hint.
    idle: CachePadded<AtomicUsize>,
}

impl<P> Pool<P> {
    /// The leader is busy.
    fn new() -> Self {
        let unfinished = CachePadded::new(AtomicUsize::new(1));
        Self { packets: Injector::new(), unfinished, idle: CachePadded::new(AtomicUsize::new(0)) }
    }

    /// Runs a worker that is counted as busy until it has nothing left.
    fn work(&self, worker: &mut impl Worker<Packet = P>) {
        while worker.step() {
            if self.idle.load(Relaxed) > 0
                && self.packets.is_empty()
                && let Some(packet) = worker.split()
            {
                self.unfinished.fetch_add(1, Relaxed);
                self.packets.push(packet);
            }
        }
        self.unfinished.fetch_sub(1, AcqRel);
    }

    /// Waits for a packet, whose count then stands for the thief, or for the end of the trace.
    fn steal(&self) -> Option<P> {
        self.idle.fetch_add(1, Relaxed);
        let backoff = Backoff::new();
        while self.unfinished.load(Acquire) > 0 {
            if let Some(packet) = self.packets.steal().success() {
                self.idle.fetch_sub(1, Relaxed);
                return Some(packet);
            }
            backoff.snooze();
        }
        None
    }
}

/// Takes the older half of a work stack, which tends to lead to the most work.
pub(super) fn older_half<T>(stack: &mut Vec<T>) -> Vec<T> {
    stack.drain(..stack.len() / 2).collect()
}
