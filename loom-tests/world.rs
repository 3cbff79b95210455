//! Stopping the world. Each thread's data is plain, so a stop that overlaps a run shows as a race.

use std::sync::Arc;
use std::time::Duration;

use super::{Plain, explore, race, spawn};
use crate::sync;
use crate::world::{Member, Patience, World};

const FOR_EVER: Duration = Duration::from_secs(1 << 20);

struct Stage {
    world: World<Plain>,
    /// Mutators read it, and a stop writes it.
    heap: Plain,
}

impl Stage {
    fn new() -> Arc<Self> {
        Arc::new(Self { world: World::new(1), heap: Plain::default() })
    }

    fn join(&self) -> sync::Arc<Member<Plain>> {
        self.world.join("mutator".into(), |work| work.get() == 0, |_| true, |_| Plain::default())
    }

    fn work(&self, member: &Member<Plain>) {
        self.heap.get();
        // SAFETY: loom checks that the thread has its data to itself.
        unsafe { &*member.data() }.increment();
    }

    /// Leaving and coming back is also what a safepoint and `blocking` do.
    fn visit(&self, times: usize) {
        let member = self.join();
        for _ in 0..times {
            self.world.enter(&member);
            self.work(&member);
            self.world.leave(&member);
        }
    }

    /// Returns the work that the threads have done, unless the stop is called off.
    fn collect(&self, for_the_stop: Duration) -> Option<usize> {
        self.collect_with(Patience { for_the_stop, ..Patience::default() })
    }

    /// Every thread is put to rest afterwards.
    fn collect_with(&self, patience: Patience) -> Option<usize> {
        let mut stopped = self.world.stop(patience).ok()?;
        self.heap.increment();
        stopped.include_everyone();
        let work = stopped.members().map(|(_, work)| work.get()).sum();
        stopped.resume(|_| true);
        Some(work)
    }

    fn assert_totals(&self, work: usize, collections: usize) {
        self.world.set_due(false);
        assert!(!self.world.should_poll());
        assert_eq!(self.heap.get(), collections);
        assert_eq!(self.collect(Duration::ZERO), Some(work));
    }
}

#[test]
fn a_thread_joins_enters_and_blocks_during_stops() {
    explore(|| {
        let stage = Stage::new();
        race(&stage, |stage| stage.visit(2), |stage| (0..2).for_each(|_| _ = stage.collect(FOR_EVER)));
        stage.assert_totals(2, 2);
    });
}

#[test]
fn a_running_thread_sees_the_request_and_is_resumed() {
    explore(|| {
        let poll = |stage: &Stage| {
            let member = stage.join();
            stage.world.enter(&member);
            while stage.heap.get() == 0 {
                if stage.world.should_poll() {
                    stage.world.leave(&member);
                    stage.world.enter(&member);
                }
                loom::thread::yield_now();
            }
            stage.work(&member);
            stage.world.leave(&member);
        };
        let stage = Stage::new();
        race(&stage, poll, |stage| assert_eq!(stage.collect(FOR_EVER), Some(0)));
        stage.assert_totals(1, 1);
    });
}

#[test]
fn two_requesters_take_turns() {
    explore(|| {
        let stage = Stage::new();
        let theirs = Arc::clone(&stage);
        let mutator = spawn(move || theirs.visit(1));
        race(&stage, |stage| stage.collect(FOR_EVER), |stage| stage.collect(FOR_EVER));
        mutator.join().unwrap();
        stage.assert_totals(1, 2);
    });
}

#[test]
fn one_of_two_threads_takes_a_due_collection() {
    explore(|| {
        let stage = Stage::new();
        stage.world.set_due(true);
        let [first, second] = race(&stage, |stage| stage.world.take_due(), |stage| stage.world.take_due());
        assert_ne!(first, second);
    });
}

#[test]
fn a_called_off_stop_releases_those_who_waited() {
    explore(|| {
        let stage = Stage::new();
        let stuck = stage.join();
        stage.world.enter(&stuck);
        race(&stage, |stage| stage.visit(2), |stage| assert_eq!(stage.collect(Duration::ZERO), None));
        stage.work(&stuck);
        stage.world.leave(&stuck);
        stage.assert_totals(3, 0);
    });
}

#[test]
fn a_stop_that_may_be_called_off_is_whole_or_absent() {
    explore(|| {
        let stage = Stage::new();
        let visit = |stage: &Stage| {
            stage.visit(2);
            0
        };
        let [_, collections] = race(&stage, visit, |stage| stage.collect(Duration::ZERO).iter().count());
        stage.assert_totals(2, collections);
    });
}

#[test]
fn a_thread_exits_and_another_takes_its_place_during_a_stop() {
    explore(|| {
        let stage = Stage::new();
        let collect = |stage: &Stage| _ = stage.collect(FOR_EVER);
        race(&stage, |stage| (0..2).for_each(|_| stage.visit(1)), collect);
        stage.assert_totals(2, 1);
    });
}

#[test]
fn a_stop_passes_over_a_resting_thread_but_never_one_that_has_come_back() {
    explore(|| {
        let stage = Stage::new();
        let member = stage.join();
        stage.world.enter(&member);
        stage.world.leave(&member);
        stage.collect(FOR_EVER);
        assert_eq!(stage.world.active_threads(), 0);

        let theirs = Arc::clone(&stage);
        let requester = spawn(move || theirs.collect(FOR_EVER));
        stage.world.enter(&member);
        stage.work(&member);
        stage.world.leave(&member);
        requester.join().unwrap();
        stage.assert_totals(1, 2);
    });
}

#[test]
fn more_threads_than_cores_wake_each_other() {
    explore(|| {
        let stage = Stage::new();
        let stopped = stage.world.stop(Patience::default()).ok();
        let waiters = [Arc::clone(&stage), Arc::clone(&stage)].map(|stage| spawn(move || stage.visit(1)));
        stage.heap.increment();
        drop(stopped);
        waiters.into_iter().for_each(|waiter| waiter.join().unwrap());
        stage.assert_totals(2, 1);
    });
}

#[test]
fn a_late_thread_makes_the_collection_due_when_it_arrives() {
    explore(|| {
        let stage = Stage::new();
        let member = stage.join();
        stage.world.enter(&member);
        let theirs = Arc::clone(&stage);
        let requester = spawn(move || theirs.collect(Duration::ZERO));
        stage.world.leave(&member);
        let was_called_off = requester.join().unwrap().is_none();
        assert_eq!((stage.world.is_due(), stage.world.has_late_threads()), (was_called_off, false));
    });
}

#[test]
fn a_requester_that_waits_for_a_late_thread_is_woken_by_it() {
    explore(|| {
        let stage = Stage::new();
        let member = stage.join();
        stage.world.enter(&member);
        assert_eq!(stage.collect(Duration::ZERO), None);
        let theirs = Arc::clone(&stage);
        let patience = Patience { for_the_late: FOR_EVER, for_the_stop: FOR_EVER };
        let requester = spawn(move || theirs.collect_with(patience));
        stage.world.leave(&member);
        stage.world.enter(&member);
        stage.work(&member);
        stage.world.leave(&member);
        requester.join().unwrap().unwrap();
        stage.assert_totals(1, 1);
    });
}
