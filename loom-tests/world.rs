//! Stopping the world. Each thread's data is plain, so a stop that overlaps a run shows as a race.

use std::sync::Arc;
use std::time::Duration;

use super::{Plain, explore, race, spawn};
use crate::sync;
use crate::world::{Member, World};

const FOR_EVER: Duration = Duration::from_secs(1 << 20);

struct Stage {
    world: World<Plain>,
    /// Mutators read it, and a stop writes it.
    heap: Plain,
}

impl Stage {
    fn new() -> Arc<Self> {
        Arc::new(Self { world: World::new(), heap: Plain::default() })
    }

    fn join(&self) -> sync::Arc<Member<Plain>> {
        self.world.join("mutator".into(), |_| true, |_| Plain::default())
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
    fn collect(&self, patience: Duration) -> Option<usize> {
        let mut stopped = self.world.stop(patience).ok()?;
        self.heap.increment();
        Some(stopped.members().map(|(_, work)| work.get()).sum())
    }

    fn assert_totals(&self, work: usize, collections: usize) {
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
        let collect = |stage: &Stage| {
            stage.collect(FOR_EVER);
            stage.world.prune(|work| work.get() == 0);
        };
        race(&stage, |stage| (0..2).for_each(|_| stage.visit(1)), collect);
        stage.assert_totals(2, 1);
    });
}
