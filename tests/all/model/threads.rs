//! The model on several threads of one heap, which come, block, panic and go.
//!
//! Each has a graph of its own. Between steps they also pass parcels that can vouch for themselves.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::thread;

use proptest::collection::vec;
use proptest::prelude::*;
use tenure::{Gc, GcAtomic, GcMutex, Global, Heap, Mutator, Share, Trace};

use super::graph::{Destructors, Token};
use super::machine::Machine;
use super::program::{self, Step};

const THREADS: usize = 8;
const PIGEONHOLES: usize = 24;

#[derive(Trace, Share)]
struct Parcel<'gc> {
    token: Token,
    /// The token's id in words.
    label: Gc<'gc, str>,
    /// How many parcels are inside.
    depth: usize,
    inner: Option<Gc<'gc, Parcel<'gc>>>,
}

type Pigeonhole<'gc> = GcAtomic<Option<Gc<'gc, Parcel<'gc>>>>;

#[derive(Trace, Share)]
struct Office<'gc> {
    /// Several to a card.
    in_heap: Gc<'gc, [Pigeonhole<'gc>]>,
    off_heap: Vec<Pigeonhole<'gc>>,
    shelf: GcMutex<Vec<Gc<'gc, Parcel<'gc>>>>,
}

fn check(parcel: Gc<'_, Parcel<'_>>) {
    assert_eq!(*parcel.label, parcel.token.id.to_string());
    assert!(parcel.token.is_alive(), "a reachable parcel was dropped");
    assert_eq!(parcel.depth, parcel.inner.map_or(0, |inner| inner.depth + 1));
    parcel.inner.into_iter().for_each(check);
}

#[derive(Clone, Debug)]
enum Errand {
    Wrap {
        from: usize,
        to: usize,
    },
    Move {
        from: usize,
        to: usize,
    },
    Shelve {
        from: usize,
    },
    /// Hands a root to whichever thread comes next, which drops it outside the heap.
    HandOver {
        from: usize,
    },
    Block,
    /// Unwinds out of `enter`, through a root and a held lock.
    Panic,
}

fn errand() -> impl Strategy<Value = Errand> {
    let hole = || 0..2 * PIGEONHOLES;
    prop_oneof![
        12 => (hole(), hole()).prop_map(|(from, to)| Errand::Wrap { from, to }),
        8 => (hole(), hole()).prop_map(|(from, to)| Errand::Move { from, to }),
        3 => hole().prop_map(|from| Errand::Shelve { from }),
        3 => hole().prop_map(|from| Errand::HandOver { from }),
        3 => Just(Errand::Block),
        1 => Just(Errand::Panic),
    ]
}

/// The payload of a panic that is part of the program.
struct Planned;

struct Town {
    heap: Heap,
    office: Global<Gc<'static, Office<'static>>>,
    handed_over: Mutex<Option<Global<Gc<'static, Parcel<'static>>>>>,
}

impl Town {
    fn new(heap: Heap) -> Self {
        let office = heap.enter(|m| {
            let in_heap = Gc::from_fn(m, PIGEONHOLES, |_| GcAtomic::default());
            let off_heap = (0..PIGEONHOLES).map(|_| GcAtomic::default()).collect();
            m.global(Gc::new(m, Office { in_heap, off_heap, shelf: GcMutex::default() }))
        });
        Self { heap, office, handed_over: Mutex::default() }
    }

    /// The life of one thread.
    fn live(&self, life: &[(Step, Errand)]) -> [Destructors; 2] {
        let (mut machine, mut parcels) = (Machine::in_company(), Destructors::default());
        let mut rest = life.iter();
        let mut visit = |m: &mut Mutator| {
            machine.compare(m, false);
            for (step, errand) in rest.by_ref() {
                machine.step(m, step);
                self.run_errand(m, errand, &mut parcels);
            }
        };
        while let Err(panic) = catch_unwind(AssertUnwindSafe(|| self.heap.enter(&mut visit))) {
            if !panic.is::<Planned>() {
                resume_unwind(panic);
            }
        }
        [machine.graph.destructors, parcels]
    }

    fn run_errand(&self, m: &mut Mutator, errand: &Errand, parcels: &mut Destructors) -> Option<()> {
        let office = Gc::as_ref(self.office.get(m));
        let hole =
            |index: usize| office.in_heap.get(index).unwrap_or_else(|| &office.off_heap[index % PIGEONHOLES]);
        let peek = |index| hole(index).load().inspect(|&parcel| check(parcel));
        match *errand {
            Errand::Wrap { from, to } => {
                let (id, inner) = (from * 1000 + to, peek(from).filter(|inner| inner.depth < 8));
                let (label, depth) =
                    (Gc::from_str(m, &id.to_string()), inner.map_or(0, |inner| inner.depth + 1));
                let parcel = Some(Gc::new(m, Parcel { token: parcels.token(id), label, depth, inner }));
                while hole(to).compare_exchange(m, peek(to), parcel).is_err() {}
            }
            Errand::Move { from, to } => hole(to).store(m, hole(from).swap(m, None)),
            Errand::Shelve { from } => {
                let mut shelf = office.shelf.lock(m);
                shelf.insert(0, peek(from)?);
                shelf.truncate(8);
                shelf.iter().copied().for_each(check);
            }
            Errand::HandOver { from } => {
                let ours = m.global(peek(from)?);
                let theirs = m.blocking(|| self.handed_over.lock().unwrap().replace(ours))?;
                check(theirs.get(m));
                m.blocking(|| drop(theirs));
            }
            Errand::Block => m.blocking(thread::yield_now),
            Errand::Panic => {
                let _held = (m.root(peek(0)), office.shelf.lock(m));
                resume_unwind(Box::new(Planned));
            }
        }
        Some(())
    }
}

#[test]
fn threads_that_come_and_go_agree_with_their_models() {
    let collectors = prop_oneof![program::stop_the_world(), program::mark_sweep(), program::g1()];
    // The short timeout has some stops called off.
    let patience = prop_oneof![Just(""), Just("-XX:SafepointTimeoutDelay=1")];
    let life = vec((program::any_step(), errand()), 0..50);
    let cases = (program::flags(collectors), patience, vec(vec(life, 2), THREADS));
    for seed in super::seeds(6) {
        super::run_case(seed, &cases, |(flags, patience, lanes)| {
            let flags = format!("{flags} {patience} -XX:+VerifyBeforeGC -XX:+VerifyAfterGC");
            let (town, destructors) = (Town::new(super::heap(seed, &flags)), Mutex::new(Vec::new()));
            // In each lane, a new thread starts when the last has gone.
            let run_lane = |lane: &[Vec<_>]| {
                for life in lane {
                    let made = thread::scope(|scope| scope.spawn(|| town.live(life)).join().unwrap());
                    destructors.lock().unwrap().extend(made);
                }
            };
            thread::scope(|scope| lanes.iter().for_each(|lane| _ = scope.spawn(|| run_lane(lane))));
            drop(town);
            destructors.into_inner().unwrap().iter().for_each(Destructors::assert_each_ran_once);
        });
    }
}
