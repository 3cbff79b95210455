//! Everything that the threads of one heap share.

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use super::Local;
use super::patience::Patience;
use super::pause::State;
use super::pressure::Pressure;
use crate::collect::Doomed;
use crate::config::HeapConfig;
use crate::error::{HeapError, OutOfMemory};
use crate::observe::{HeapStats, Observer, Usage, Usages};
use crate::os::PAGE;
use crate::policy::{Occupancy, Plan};
use crate::roots::RootStack;
use crate::space::{Metaspace, Spaces, Young};
use crate::sync::Ordering::Relaxed;
use crate::sync::{Arc, AtomicBool, AtomicUsize, Mutex};
use crate::world::World;

/// With a pause goal, copying an object this large would use up the pause.
const LARGEST_YOUNG_IN_SHORT_PAUSES: usize = 512 << 10;

/// A pause writes the atomics here, and stopping and resuming order that with the mutators' reads.
pub(crate) struct Shared {
    pub world: World<Local>,
    pub spaces: Spaces,
    pub metaspace: Metaspace,
    /// Never reused.
    pub id: u64,
    pub config: HeapConfig,
    pub globals: Arc<RootStack>,
    pub pressure: Pressure,
    pub observer: Observer,
    /// Objects of this size go straight to the old generation, if it has room.
    pub pretenure_size: usize,
    pub is_marking: AtomicBool,

    pub(super) state: Mutex<State>,
    pub(super) patience: Mutex<Patience>,
    /// An empty destructor queue, whose memory is still warm.
    pub(super) spare_queue: Mutex<Option<Doomed>>,
    pub(super) collections: AtomicU64,
    pub(super) full_is_due: AtomicBool,
    /// What every allocation gets, from a full collection that found too much alive until one that does not.
    pub(super) refusal: Mutex<Option<OutOfMemory>>,
    pub(super) is_refusing: AtomicBool,
    /// Bytes since the last collection.
    pub(super) pretenured: AtomicUsize,
    /// Carved from Eden for busy threads, and not used yet.
    pub(super) left_in_homes: AtomicUsize,
    pub(super) old_capacity: AtomicUsize,
    pub(super) old_limit: AtomicUsize,
    pub(super) old_off_heap_limit: AtomicUsize,
}

impl Shared {
    pub fn new(config: HeapConfig) -> Result<Self, HeapError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, settings) = (NEXT_ID.fetch_add(1, Relaxed), config.settings());
        let spaces = Spaces::reserve(settings)?;
        let state = State::new(settings);
        let too_large_for_eden = config.capacities().eden + 1;
        let too_slow_to_copy = settings.conc_mark_sweep.then_some(LARGEST_YOUNG_IN_SHORT_PAUSES);
        let pretenure_size = settings.pretenure_size_threshold.or(too_slow_to_copy).unwrap_or(usize::MAX);
        let heap = Self {
            world: World::new(),
            spaces,
            metaspace: Metaspace::new(settings)?,
            id,
            globals: RootStack::new(id, usize::MAX),
            pressure: Pressure::default(),
            observer: Observer::new(id, &config, empty_usages(state.policy.plan)),
            pretenure_size: pretenure_size
                .min(too_large_for_eden)
                .min(settings.overflow_allowance.max(PAGE) + 1),
            is_marking: AtomicBool::new(false),
            state: Mutex::new(state),
            patience: Mutex::new(Patience::default()),
            spare_queue: Mutex::new(None),
            collections: AtomicU64::new(0),
            full_is_due: AtomicBool::new(false),
            refusal: Mutex::new(None),
            is_refusing: AtomicBool::new(false),
            pretenured: AtomicUsize::new(0),
            left_in_homes: AtomicUsize::new(0),
            old_capacity: AtomicUsize::new(0),
            old_limit: AtomicUsize::new(0),
            old_off_heap_limit: AtomicUsize::new(0),
            config,
        };
        heap.state.lock().publish_plan(&heap);
        heap.world.set_due(heap.is_stressed());
        Ok(heap)
    }

    pub(super) fn is_stressed(&self) -> bool {
        self.config.settings().scavenge_a_lot || self.config.settings().full_gc_a_lot
    }

    pub fn stats(&self) -> HeapStats {
        let now = self.usages();
        let (used, capacity) = self.metaspace.used_and_capacity();
        HeapStats {
            metaspace: Usage { used, capacity },
            ..self.observer.stats(now, self.allocated_lately(now))
        }
    }

    /// Since the last collection.
    pub(super) fn allocated_lately(&self, now: Usages) -> usize {
        now.eden.used + self.pretenured.load(Relaxed)
    }

    /// Whether `bytes` more would fit the maximum heap size even if everything in it were alive.
    pub fn has_room(&self, bytes: usize) -> Result<(), OutOfMemory> {
        let (now, max_size) = (self.occupancy(), self.config.settings().max_size);
        let needed = now.eden + now.survivor + now.old + bytes;
        match self.refusal.lock().clone() {
            Some(refusal) => Err(refusal),
            None if needed > max_size => Err(OutOfMemory::heap_space(needed, max_size)),
            None => Ok(()),
        }
    }

    pub(super) fn occupancy(&self) -> Occupancy {
        let spaces = &self.spaces;
        Occupancy {
            eden: self.eden_used(),
            survivor: spaces.source_survivor().bump.used(),
            old: spaces.old.used(),
            old_filled: spaces.old.filled().len(),
            old_off_heap: self.pressure.old(),
        }
    }

    pub(super) fn usages(&self) -> Usages {
        let (spaces, old) = (&self.spaces, self.spaces.old.used());
        let usage = |space: &Young| Usage { used: space.bump.used(), capacity: space.bump.capacity() };
        let survivor = usage(spaces.source_survivor());
        Usages {
            eden: Usage { used: self.eden_used(), ..usage(&spaces.eden) },
            survivor: Usage { capacity: survivor.capacity.max(survivor.used), ..survivor },
            survivor_index: spaces.occupied_survivor(),
            old: Usage { used: old, capacity: self.old_capacity.load(Relaxed).max(old) },
            off_heap: self.pressure.total(),
        }
    }
}

fn empty_usages(plan: Plan) -> Usages {
    let [eden, survivor, old] =
        [plan.eden, plan.survivor, plan.old_capacity].map(|capacity| Usage { used: 0, capacity });
    Usages { eden, survivor, old, ..Usages::default() }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let Ok(mut stopped) = self.world.stop(Duration::ZERO) else {
            unreachable!("a thread inside the heap borrows a handle to it")
        };
        let mut state = self.state.lock();
        // SAFETY: the world is stopped for good, and the memory is unmapped only after this returns.
        let doomed = unsafe {
            state.collector.absorb(&self.spaces, stopped.members().map(|(_, local)| &mut local.logs));
            state.collector.doom_everything()
        };
        drop((state, stopped));
        drop(doomed);
    }
}
