//! The model on several threads of one heap, which come, block, panic and go.
//!
//! Each has a graph of its own. Between steps they also pass parcels that can vouch for themselves.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::thread;

use proptest::collection::vec;
use proptest::prelude::*;
use tenure::{Gc, GcAtomic, GcMap, GcMutex, GcRwLock, Global, Heap, Mutator, Share, Trace};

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
    /// Enters it in the register, whose lock is in a root, and looks up another.
    Register {
        from: usize,
    },
    /// Wraps one in a nested `enter`, which asks for a collection while the outer one holds a bare pointer.
    Nest {
        from: usize,
        to: usize,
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
        4 => hole().prop_map(|from| Errand::Register { from }),
        2 => (hole(), hole()).prop_map(|(from, to)| Errand::Nest { from, to }),
        3 => Just(Errand::Block),
        1 => Just(Errand::Panic),
    ]
}

/// The payload of a panic that is part of the program.
struct Planned;

struct Town {
    heap: Heap,
    office: Global<Gc<'static, Office<'static>>>,
    register: Global<GcRwLock<GcMap<'static, Gc<'static, str>, Gc<'static, Parcel<'static>>>>>,
    handed_over: Mutex<Option<Global<Gc<'static, Parcel<'static>>>>>,
}

impl Town {
    fn new(heap: Heap) -> Self {
        let office = heap.enter(|m| {
            let in_heap = Gc::from_fn(m, PIGEONHOLES, |_| GcAtomic::default());
            let off_heap = (0..PIGEONHOLES).map(|_| GcAtomic::default()).collect();
            m.global(Gc::new(m, Office { in_heap, off_heap, shelf: GcMutex::default() }))
        });
        let register = heap.enter(|m| m.global(GcRwLock::new(GcMap::<Gc<str>, Gc<Parcel>>::new())));
        Self { heap, office, register, handed_over: Mutex::default() }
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
            Errand::Register { from } => {
                let (register, parcel) = (self.register.borrow(m), peek(from)?);
                let entries = register.write(m);
                entries.insert(m, parcel.label, parcel);
                if entries.len() > 12 {
                    entries.pop_first();
                    entries.shrink_to_fit(m);
                }
                drop(entries);
                for (label, &parcel) in register.read(m).iter() {
                    assert_eq!(*label, parcel.label);
                    check(parcel);
                }
            }
            Errand::Nest { from, to } => {
                let bare = peek(from);
                self.heap.enter(|inner| {
                    self.run_errand(inner, &Errand::Wrap { from, to }, parcels);
                    inner.collect_minor();
                });
                bare.into_iter().for_each(check);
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
    // The verifier reads the roots of resting threads, so some runs do without it.
    let checks = prop_oneof![2 => Just("-XX:+VerifyBeforeGC -XX:+VerifyAfterGC"), 1 => Just("")];
    let cases = (program::flags(collectors), patience, checks, vec(vec(life, 2), THREADS));
    for seed in super::seeds(6) {
        super::run_case(seed, &cases, |(flags, patience, checks, lanes)| {
            let flags = format!("{flags} {patience} {checks}");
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
