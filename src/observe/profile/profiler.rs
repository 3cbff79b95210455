//! A heap's samples. Each is the key of an ephemeron, which the collectors keep up to date like any other.

use std::collections::HashMap;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use parking_lot::Mutex;

use super::sampler::Choice;
use super::{AllocationProfile, AllocationSite, Sampler};
use crate::collect::Live;
use crate::object::{Body, Ephemeron, Object};
use crate::os::Address;
use crate::roots::{RootStack, SharedRoot};
use crate::sync::Arc;
use crate::trace::{Trace, Visitor};

/// Every collection scans the list of samples, so the dead are dropped once it has this many, or has doubled.
const LEAST_WORTH_PRUNING: usize = 8;

pub(crate) struct Profiler {
    interval: usize,
    threads: AtomicU64,
    /// Locked only inside the heap or during a pause, so never while a collector scans the samples.
    tally: Mutex<Tally>,
}

#[derive(Default)]
struct Tally {
    /// With no live bytes: those are counted when they are asked for.
    sites: Vec<AllocationSite>,
    by_origin: HashMap<(&'static Location<'static>, &'static str), usize, foldhash::fast::RandomState>,
    samples: Option<SharedRoot<AllocationSamples>>,
    left_by_pruning: usize,
}

// SAFETY: the root is on the stack that threads share, and holds only addresses and numbers.
unsafe impl Send for Tally {}

#[derive(Default)]
pub(in crate::observe) struct AllocationSamples(Vec<Sample>);

struct Sample {
    ephemeron: Address,
    site: usize,
    weight: u64,
}

impl Sample {
    fn is_alive(&self) -> bool {
        // SAFETY: it is an ephemeron, which the root keeps alive and up to date.
        unsafe { Ephemeron::new(Object::at(self.ephemeron)) }.get().key.is_some()
    }
}

// SAFETY: each sample is visited once, and is one pointer to an object of that shape. It is only ever in a root.
unsafe impl Trace for AllocationSamples {
    type Of<'a> = Self;

    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        self.0.iter_mut().for_each(|sample| visitor.edge(&mut sample.ephemeron, Some(Ephemeron::SHAPE)));
    }
}

impl Profiler {
    pub fn new(interval: usize) -> Profiler {
        Profiler { interval, threads: AtomicU64::new(0), tally: Mutex::default() }
    }

    /// For a new thread. Each has its own points, or many short threads would all miss the same allocations.
    pub fn sampler(profiler: Option<&Profiler>) -> Sampler {
        let seed = profiler.map_or(0, |profiler| profiler.threads.fetch_add(1, Relaxed));
        Sampler::new(profiler.map(|profiler| profiler.interval), seed)
    }

    /// Counts a chosen object, and follows it if there was room for an `ephemeron`.
    ///
    /// # Safety
    ///
    /// This thread is inside the heap that has this profiler and `globals`. The choice is an object of that
    /// heap, and the key of the ephemeron.
    pub unsafe fn add(&self, globals: &Arc<RootStack>, choice: &Choice, ephemeron: Option<Address>) {
        // SAFETY: the caller's promise.
        let type_name = (unsafe { Object::at(choice.place) }.descriptor_outside_pause().type_name)();
        let Tally { sites, by_origin, samples, left_by_pruning } = &mut *self.tally.lock();
        let site = *by_origin.entry((choice.caller, type_name)).or_insert_with(|| {
            sites.push(AllocationSite { location: choice.caller, type_name, allocated: 0, live: 0 });
            sites.len() - 1
        });
        sites[site].allocated += choice.weight;

        // SAFETY: no collection runs while this thread is inside, and the lock keeps other threads out.
        let AllocationSamples(samples) = unsafe {
            let root = samples.get_or_insert_with(|| SharedRoot::new(globals, AllocationSamples::default()));
            &mut *root.value_mut(globals)
        };
        if samples.len() >= LEAST_WORTH_PRUNING.max(*left_by_pruning * 2) {
            samples.retain(Sample::is_alive);
            *left_by_pruning = samples.len();
        }
        samples.extend(ephemeron.map(|ephemeron| Sample { ephemeron, site, weight: choice.weight }));
    }

    /// `live` is of the profiler's own heap.
    pub fn profile(&self, live: &Live<'_>) -> AllocationProfile {
        let tally = self.tally.lock();
        let mut sites = tally.sites.clone();
        if let Some(root) = &tally.samples {
            // SAFETY: the world is stopped, and its collection is over.
            let AllocationSamples(samples) = unsafe { &*root.value(live.root_groups()[0].stack) };
            samples.iter().filter(|it| it.is_alive()).for_each(|it| sites[it.site].live += it.weight);
        }
        AllocationProfile::new(sites, self.interval)
    }
}
