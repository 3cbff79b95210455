//! The model: what the heap should hold, in plain Rust.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use tenure::{Share, Trace};

pub type Id = usize;

/// Counts the runs of its destructor.
#[derive(Trace, Share)]
#[trace(leaf)]
pub struct Token {
    pub id: Id,
    drops: Arc<AtomicU32>,
}

impl Token {
    pub fn is_alive(&self) -> bool {
        self.drops.load(Relaxed) == 0
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        self.drops.fetch_add(1, Relaxed);
    }
}

#[derive(Default)]
pub struct Destructors(Vec<(Id, Arc<AtomicU32>)>);

impl Destructors {
    pub fn token(&mut self, id: Id) -> Token {
        let drops = Arc::default();
        self.0.push((id, Arc::clone(&drops)));
        Token { id, drops }
    }

    fn runs(&self) -> impl Iterator<Item = (Id, u32)> {
        self.0.iter().map(|(id, drops)| (*id, drops.load(Relaxed)))
    }

    pub fn assert_each_ran_once(&self) {
        self.runs().for_each(|(id, runs)| assert_eq!(runs, 1, "destructor runs of object {id} at the end"));
    }
}

#[derive(Default)]
pub struct Node {
    pub slots: Vec<Option<Id>>,
    /// Keys, and the values that they keep alive.
    pub links: Vec<(Id, Id)>,
    pub identity: Option<u64>,
    pub lasting_address: Option<usize>,
}

#[derive(Default)]
pub struct Graph {
    pub roots: Vec<Option<Id>>,
    /// Every object there ever was: a weak pointer may bring back one that was out of reach.
    pub objects: Vec<Node>,
    pub destructors: Destructors,
}

impl Graph {
    pub fn add(&mut self) -> Id {
        self.objects.push(Node::default());
        self.objects.len() - 1
    }

    pub fn reachable(&self) -> Vec<bool> {
        let mut reached = vec![false; self.objects.len()];
        let mut pending: Vec<Id> = self.roots.iter().flatten().copied().collect();
        let mut links: Vec<(Id, Id)> = Vec::new();
        while !pending.is_empty() {
            while let Some(id) = pending.pop() {
                if !std::mem::replace(&mut reached[id], true) {
                    pending.extend(self.objects[id].slots.iter().flatten());
                    links.extend(&self.objects[id].links);
                }
            }
            pending.extend(links.extract_if(.., |&mut (key, _)| reached[key]).map(|(_, value)| value));
        }
        reached
    }

    /// `is_exact` says that all garbage must be gone.
    pub fn check_destructors(&self, reachable: &[bool], is_exact: bool) {
        for (id, runs) in self.destructors.runs() {
            let allowed = if reachable[id] { 0..=0 } else { u32::from(is_exact)..=1 };
            assert!(allowed.contains(&runs), "object {id} was dropped {runs} times, not {allowed:?}");
        }
    }
}
