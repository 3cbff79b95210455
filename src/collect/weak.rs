//! Deciding links, once everything strongly reachable has been traced.
//!
//! A link whose key has not been reached waits in a table, under the key. From then on the trace
//! reports each object that it reaches, so a chain of ephemerons takes linear time in any order.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};

use super::share::Worker;
use crate::object::{Body, Link};
use crate::os::Address;

/// What a trace has to say about links.
#[derive(Default)]
pub(super) struct Links {
    /// Scanned, but not decided.
    pub found: Vec<Link>,
    /// The objects reached lately, if some link is waiting for its key.
    reached: Option<Vec<Address>>,
}

impl Links {
    #[inline(always)]
    pub fn reach(&mut self, object: Address) {
        if let Some(reached) = &mut self.reached {
            push_cold(reached, object);
        }
    }
}

#[cold]
#[inline(never)]
fn push_cold(reached: &mut Vec<Address>, object: Address) {
    reached.push(object);
}

pub(super) trait LinkTracer: Worker {
    fn links(&mut self) -> &mut Links;
    fn is_alive(&self, key: Address) -> bool;
    /// The link's key is alive: trace its value, and bring both up to date.
    fn keep(&mut self, link: Link);
}

/// Traces what live keys hold, and clears the links of dead ones. Returns the size of those links.
///
/// # Safety
///
/// The world is stopped, and `tracer` is the only worker.
pub(super) unsafe fn resolve(tracer: &mut impl LinkTracer) -> usize {
    let mut waiting = Waiting::default();
    let mut valueless = Vec::new();
    while !tracer.links().found.is_empty() {
        while let Some(link) = tracer.links().found.pop() {
            let fields = link.get();
            match fields.key {
                None => {}
                Some(key) if tracer.is_alive(key) => tracer.keep(link),
                // With no value it cannot lead to more objects, so it can be decided last.
                Some(key) if fields.value.is_none() => valueless.push((key, link)),
                Some(key) => {
                    waiting.insert(key, link);
                    tracer.links().reached.get_or_insert_default();
                }
            }
        }
        tracer.drain();
        let Links { found, reached } = tracer.links();
        for object in reached.iter_mut().flat_map(|reached| reached.drain(..)) {
            waiting.take(object, found);
        }
    }
    tracer.links().reached = None;
    let mut cleared = 0;
    let mut clear = |link: Link| {
        cleared += Link::SHAPE.fixed;
        // SAFETY: the caller's promise.
        unsafe { link.clear() }
    };
    for (key, link) in valueless {
        if tracer.is_alive(key) { tracer.keep(link) } else { clear(link) }
    }
    waiting.chains.into_iter().filter_map(|(link, _)| link).for_each(clear);
    cleared
}

/// Links by key, chained through one vector.
#[derive(Default)]
struct Waiting {
    heads: HashMap<Address, usize, BuildHasherDefault<AddressHasher>>,
    chains: Vec<(Option<Link>, Option<usize>)>,
}

impl Waiting {
    fn insert(&mut self, key: Address, link: Link) {
        let next = self.heads.insert(key, self.chains.len());
        self.chains.push((Some(link), next));
    }

    fn take(&mut self, key: Address, into: &mut Vec<Link>) {
        let mut next = self.heads.remove(&key);
        while let Some(index) = next {
            into.extend(self.chains[index].0.take());
            next = self.chains[index].1;
        }
    }
}

/// The collector chooses addresses, so they need no defence against flooding.
#[derive(Default)]
pub(super) struct AddressHasher(u64);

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
