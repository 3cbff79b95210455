//! Values that own chains far deeper than a native stack.

use std::cmp::Ordering;
use std::collections::{BTreeMap, BTreeSet, HashMap, LinkedList, VecDeque};
use std::thread;

use tenure::{Gc, GcCell, GcRefCell, Mutator, Trace};

use crate::fixtures::{litter, with_each_heap};

/// Recursion needs a few hundred bytes for each level even when optimised.
const DEPTH: usize = 6_000;
const STACK: usize = 256 << 10;

#[derive(Trace)]
struct Level<'gc> {
    number: GcCell<Gc<'gc, usize>>,
    rest: Rest<'gc>,
}

#[derive(Default, Trace)]
enum Rest<'gc> {
    #[default]
    End,
    Boxed(Box<Level<'gc>>),
    Vector(Vec<Level<'gc>>),
    Deque(VecDeque<Level<'gc>>),
    List(LinkedList<Level<'gc>>),
    Hashed(HashMap<u8, Level<'gc>>),
    Sorted(BTreeMap<u8, Level<'gc>>),
}

impl<'gc> Rest<'gc> {
    fn chain(m: &'gc Mutator) -> Self {
        (0..DEPTH).rev().fold(Self::End, |rest, number| {
            let level = Level { number: GcCell::new(Gc::new(m, number)), rest };
            // Long runs of each kind, so that every one of them must bound the depth.
            match number * 6 / DEPTH {
                0 => Self::Boxed(level.into()),
                1 => Self::Vector([level].into()),
                2 => Self::Deque([level].into()),
                3 => Self::List([level].into()),
                4 => Self::Hashed([(0, level)].into()),
                _ => Self::Sorted([(0, level)].into()),
            }
        })
    }

    fn levels(&self) -> impl Iterator<Item = &Level<'gc>> {
        std::iter::successors(self.level(), |level| level.rest.level())
    }

    fn level(&self) -> Option<&Level<'gc>> {
        match self {
            Self::End => None,
            Self::Boxed(level) => Some(level),
            Self::Vector(levels) => levels.first(),
            Self::Deque(levels) => levels.front(),
            Self::List(levels) => levels.front(),
            Self::Hashed(levels) => levels.get(&0),
            Self::Sorted(levels) => levels.get(&0),
        }
    }

    /// Dropping it whole would recurse.
    fn dismantle(mut self) {
        loop {
            let level = match self {
                Self::End => return,
                Self::Boxed(level) => Some(*level),
                Self::Vector(mut levels) => levels.pop(),
                Self::Deque(mut levels) => levels.pop_front(),
                Self::List(mut levels) => levels.pop_front(),
                Self::Hashed(mut levels) => levels.remove(&0),
                Self::Sorted(mut levels) => levels.remove(&0),
            };
            self = level.unwrap().rest;
        }
    }
}

fn on_a_small_stack(test: impl FnOnce() + Send + 'static) {
    if cfg!(target_family = "wasm") {
        // Its one stack is of a mebibyte.
        return test();
    }
    thread::Builder::new().stack_size(STACK).spawn(test).unwrap().join().unwrap();
}

#[test]
fn a_chain_in_an_object_or_a_root_is_traced_to_its_end() {
    on_a_small_stack(|| {
        with_each_heap(|heap| {
            heap.enter(|m| {
                let chains = m.root((Gc::new(m, GcRefCell::new(Rest::chain(m))), Rest::chain(m)));
                let (minor, full) = (Mutator::collect_minor, Mutator::collect_full);
                for collect in [minor, full, Mutator::safepoint, minor] {
                    collect(m);
                    litter(m);
                    let (object, rooted) = chains.borrow(m);
                    for chain in [&*object.borrow(), rooted] {
                        assert!(chain.levels().map(|level| *level.number.get()).eq(0..DEPTH));
                        // The collector must know which object owns even the deepest cell.
                        chain.levels().last().unwrap().number.set(m, Gc::new(m, DEPTH - 1));
                    }
                }
                let (object, rooted) = chains.into_inner(m);
                [object.take(m), rooted].into_iter().for_each(Rest::dismantle);
            });
        });
    });
}

#[test]
fn a_chain_through_keys_is_traced() {
    /// All are equal, so that comparing them does not recurse.
    #[derive(Default, Trace)]
    struct Nest(BTreeSet<Nest>, BTreeMap<Nest, u8>);

    impl Ord for Nest {
        fn cmp(&self, _: &Self) -> Ordering {
            Ordering::Equal
        }
    }

    impl PartialOrd for Nest {
        fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
            Some(self.cmp(other))
        }
    }

    impl PartialEq for Nest {
        fn eq(&self, _: &Self) -> bool {
            true
        }
    }

    impl Eq for Nest {}

    on_a_small_stack(|| {
        with_each_heap(|heap| {
            heap.enter(|m| {
                let nest = (0..DEPTH).fold(Nest::default(), |inner, level| match level < DEPTH / 2 {
                    true => Nest([inner].into(), BTreeMap::new()),
                    false => Nest(BTreeSet::new(), [(inner, 0)].into()),
                });
                let object = m.root(Gc::new(m, GcRefCell::new(nest)));
                m.collect_minor();
                m.collect_full();
                let (mut nest, mut depth) = (object.get(m).take(m), 0);
                while let Some(inner) = nest.0.pop_first().or_else(|| Some(nest.1.pop_first()?.0)) {
                    (nest, depth) = (inner, depth + 1);
                }
                assert_eq!(depth, DEPTH);
            });
        });
    });
}
