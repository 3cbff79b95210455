//! Everything that the threads of one heap share.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;

use super::Local;
use super::alarms::Alarms;
use super::allocate::Allocator;
use super::back_off::BackOff;
use super::limits::Limits;
use super::pause::Driver;
use super::pressure::Pressure;
use super::refusal::Refusal;
use crate::background::prepare_for_forks;
use crate::config::{HeapConfig, Machine};
use crate::error::HeapError;
use crate::object::Ids;
use crate::observe::{HeapStats, Observer, Usage, Usages};
use crate::owner::Owners;
use crate::policy::{Plan, Request};
use crate::roots::RootStack;
use crate::space::{Budget, Metaspace, Spaces};
use crate::sync::Ordering::Relaxed;
use crate::sync::{Arc, Mutex};
use crate::world::{Patience, World};

pub(crate) struct Shared {
    /// Never reused.
    pub id: u64,
    pub config: HeapConfig,
    pub world: World<Local>,
    pub spaces: Spaces,
    pub metaspace: Metaspace,
    pub globals: Arc<RootStack>,
    pub observer: Observer,
    pub ids: Ids,
    pub owners: std::sync::Arc<Owners>,
    /// Set for the heap of an isolate, which only one thread at a time may be inside.
    pub is_isolated: OnceLock<()>,
    /// What the last pause laid down for the mutators.
    pub limits: Limits,

    // What the mutators count, and so what makes a collection due.
    pub allocator: Allocator,
    pub pressure: Pressure,
    pub refusal: Refusal,
    pub(super) alarms: Alarms,

    // What whoever collects uses.
    pub(super) back_off: Mutex<BackOff>,
    /// What a thread asked for where it could not collect.
    pub(super) deferred: Mutex<Option<Request>>,
    pub(super) driver: Mutex<Driver>,
    pub(super) collections: AtomicU64,
}

impl Shared {
    pub fn new(config: HeapConfig) -> Result<Self, HeapError> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let (id, settings) = (NEXT_ID.fetch_add(1, Relaxed), config.settings());
        let driver = Driver::new(settings);
        prepare_for_forks();
        let heap = Self {
            id,
            world: World::new(Machine::this().processors),
            spaces: Spaces::new(settings),
            metaspace: Metaspace::new(settings)?,
            globals: RootStack::shared(id),
            observer: Observer::new(id, &config, empty_usages(driver.policy.plan)),
            ids: Ids::default(),
            owners: std::sync::Arc::default(),
            is_isolated: OnceLock::new(),
            limits: Limits::default(),
            allocator: Allocator::new(&config),
            pressure: Pressure::default(),
            refusal: Refusal::default(),
            alarms: Alarms::new(driver.resumed),
            back_off: Mutex::new(BackOff::default()),
            deferred: Mutex::new(None),
            driver: Mutex::new(driver),
            collections: AtomicU64::new(0),
            config,
        };
        heap.driver.lock().publish(&heap);
        heap.world.set_due(heap.config.settings().is_stressed());
        Ok(heap)
    }

    pub fn stats(&self) -> HeapStats {
        let now = self.usages();
        self.observer.stats(now, self.allocated_lately(now))
    }

    /// Since the last collection.
    pub(super) fn allocated_lately(&self, now: Usages) -> usize {
        now.eden.used + self.allocator.born_old()
    }

    pub(super) fn usages(&self) -> Usages {
        let (spaces, old) = (&self.spaces, self.spaces.old.usage().used);
        let usage = |budget: &Budget| Usage { used: budget.used(), capacity: budget.capacity() };
        let survivor = usage(&spaces.survivor().budget);
        let (used, capacity) = self.metaspace.used_and_capacity();
        Usages {
            eden: usage(&spaces.eden.budget),
            survivor: Usage { capacity: survivor.capacity.max(survivor.used), ..survivor },
            survivor_index: spaces.survivor_index(),
            old: Usage { used: old, capacity: self.limits.old_capacity.get().max(old) },
            off_heap: self.pressure.total(),
            metaspace: Usage { used, capacity },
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
        let Ok(mut stopped) = self.world.stop(Patience::default()) else {
            // A thread inside the heap borrows a handle to it, so that thread will never return: it has called
            // `process::exit`, which drops thread-locals. Others may still be reading what it lent them.
            std::mem::forget(std::sync::Arc::clone(&self.spaces.pool));
            return self.metaspace.leak();
        };
        let mut driver = self.driver.lock();
        // SAFETY: the world is stopped for good.
        let doomed = unsafe {
            driver.collector.absorb(&self.spaces, stopped.members().map(|(_, local)| &mut local.logs));
            driver.collector.doom_everything(&self.spaces)
        };
        drop((driver, stopped));
        doomed.destroy(&self.spaces.pool, &self.owners);
    }
}
