//! Deciding ephemerons, once everything strongly reachable has been traced.
//!
//! One whose key has not been reached waits in a table, under the key. From then on the trace reports each
//! object that it reaches, so a chain of them takes linear time in any order. All of it goes in steps, so
//! that a cycle can stop at any of them.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::parallel::Worker;
use crate::object::{Body, Ephemeron};
use crate::os::Address;
use crate::space::REGION;

/// How many one step looks at: a few microseconds' worth.
pub(super) const BATCH: usize = 128;

/// What a trace knows of the ephemerons that it has scanned.
#[derive(Default)]
pub(super) struct Ephemerons {
    /// Not looked at yet, or not since their keys were reached.
    pub found: Vec<Ephemeron>,
    /// With no value they cannot lead to more objects, so they can be decided last.
    valueless: Vec<Ephemeron>,
    waiting: Option<Box<Waiting>>,
}

impl Ephemerons {
    /// Its key has not been reached, as far as is known.
    #[inline]
    pub fn add(&mut self, ephemeron: Ephemeron) {
        if ephemeron.get().value.is_none() { &mut self.valueless } else { &mut self.found }.push(ephemeron);
    }

    /// Takes over what a helper found.
    pub fn append(&mut self, helper: &mut Self) {
        self.found.append(&mut helper.found);
        self.valueless.append(&mut helper.valueless);
    }

    #[inline(always)]
    pub fn reach(&mut self, object: Address) {
        if let Some(waiting) = &mut self.waiting {
            waiting.reach(object, &mut self.found);
        }
    }

    /// When the trace is complete, the next of those whose keys had not been reached when last seen.
    pub fn next_undecided(&mut self) -> Option<Ephemeron> {
        self.valueless.pop().or_else(|| {
            let chains = &mut self.waiting.as_mut()?.chains;
            std::iter::from_fn(|| chains.pop()).find_map(|(ephemeron, _)| ephemeron)
        })
    }
}

pub(super) trait EphemeronTracer: Worker {
    fn ephemerons(&mut self) -> &mut Ephemerons;
    fn is_alive(&self, key: Address) -> bool;
    /// The key is alive: trace the value, and bring both up to date.
    fn keep(&mut self, ephemeron: Ephemeron);

    /// Looks at some of those found, once there is nothing else to trace. Returns false if there were none.
    fn sort_ephemerons(&mut self) -> bool {
        for looked_at in 0..BATCH {
            let Some(ephemeron) = self.ephemerons().found.pop() else { return looked_at > 0 };
            let fields = ephemeron.get();
            match fields.key {
                None => {}
                Some(key) if self.is_alive(key) => self.keep(ephemeron),
                Some(_) if fields.value.is_none() => self.ephemerons().valueless.push(ephemeron),
                Some(key) => self.ephemerons().waiting.get_or_insert_default().insert(key, ephemeron),
            }
        }
        true
    }
}

/// Traces what live keys hold, and clears the ephemerons of dead ones. Returns the size of those.
///
/// # Safety
///
/// The world is stopped, and `tracer` is the only worker.
pub(super) unsafe fn resolve(tracer: &mut impl EphemeronTracer) -> usize {
    while tracer.sort_ephemerons() {
        tracer.drain();
    }
    let mut cleared = 0;
    while let Some(ephemeron) = tracer.ephemerons().next_undecided() {
        if ephemeron.get().key.is_some_and(|key| tracer.is_alive(key)) {
            tracer.keep(ephemeron);
        } else {
            cleared += Ephemeron::SHAPE.fixed;
            // SAFETY: the caller's promise.
            unsafe { ephemeron.clear() }
        }
    }
    cleared
}

/// A hash table grows in one go, so there are this many, which keeps each growth short.
const TABLES: usize = 64;

/// Ephemerons by key, chained through one vector.
struct Waiting {
    heads: [HashMap<Address, usize, BuildHasherDefault<AddressHasher>>; TABLES],
    chains: Vec<(Option<Ephemeron>, Option<usize>)>,
}

impl Default for Waiting {
    fn default() -> Self {
        Self { heads: std::array::from_fn(|_| HashMap::default()), chains: Vec::new() }
    }
}

impl Waiting {
    fn insert(&mut self, key: Address, ephemeron: Ephemeron) {
        let next = self.heads[key.get() / REGION % TABLES].insert(key, self.chains.len());
        self.chains.push((Some(ephemeron), next));
    }

    #[cold]
    #[inline(never)]
    fn reach(&mut self, key: Address, woken: &mut Vec<Ephemeron>) {
        let mut next = self.heads[key.get() / REGION % TABLES].remove(&key);
        while let Some(index) = next {
            woken.extend(self.chains[index].0.take());
            next = self.chains[index].1;
        }
    }
}

/// The collector chooses addresses, so they need no defence against flooding.
#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_usize(byte.into()));
    }

    fn write_usize(&mut self, word: usize) {
        self.0 = (self.0 ^ word as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15).rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}
