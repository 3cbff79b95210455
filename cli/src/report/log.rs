//! What a log says, once read. Sizes are in bytes and times in seconds.

use std::collections::BTreeMap;

use super::line::Change;

#[derive(Default)]
pub struct Log {
    /// In order, and never empty.
    pub pauses: Vec<Pause>,
    /// Whether the lines have timestamps. If not, a pause's `at` is its position.
    pub is_timed: bool,
    /// From the start of the heap's life if the log has that, else from its first pause.
    pub duration: f64,
    /// Each process or heap that wrote to the log is one run.
    pub runs: usize,
    pub collector: Option<String>,
    pub max_capacity: Option<f64>,
    /// How often each phase ran, and its total time.
    pub phases: BTreeMap<String, (usize, f64)>,
    pub slowest_safepoint: Option<(f64, String)>,
    pub called_off: Vec<CalledOff>,
    /// Line numbers.
    pub damaged: Vec<usize>,
    pub has_repeated_ids: bool,
}

/// A stop that held the threads, and was given up without a collection.
pub struct CalledOff {
    /// The threads that did not stop, and where they had entered.
    pub culprits: String,
    pub at: f64,
    pub seconds: f64,
}

#[derive(Clone, Default, PartialEq)]
pub struct Pause {
    pub id: u64,
    pub at: f64,
    pub kind: String,
    pub cause: String,
    pub cycle_step: Option<String>,
    pub seconds: f64,
    pub heap: Change,
    pub young: Option<Change>,
    pub survivor: Option<Change>,
    pub old: Option<Change>,
    pub off_heap: Option<Change>,
    pub metaspace: Option<Change>,
    /// Whether the old generation's garbage is left out of `heap.after`.
    pub shows_live_data: bool,
    /// Since the previous pause.
    pub allocated: f64,
    pub promoted: Option<f64>,
    pub survivor_overflow: Option<f64>,
    pub promotion_failed: bool,
}

impl Pause {
    pub fn is_full(&self) -> bool {
        self.kind == "Full"
    }

    /// What is left afterwards, with what that owns outside the heap.
    pub fn held(&self) -> f64 {
        self.heap.after + self.off_heap.map_or(0.0, |owned| owned.after)
    }
}

impl Log {
    pub fn sum(&self, value: impl Fn(&Pause) -> f64) -> f64 {
        self.pauses.iter().map(value).sum()
    }

    pub fn count(&self, is_counted: impl Fn(&Pause) -> bool) -> usize {
        self.pauses.iter().filter(|pause| is_counted(pause)).count()
    }

    /// How long each stop held the threads, whether or not it collected.
    pub fn stops(&self) -> impl Iterator<Item = f64> {
        self.pauses.iter().map(|pause| pause.seconds).chain(self.called_off.iter().map(|stop| stop.seconds))
    }

    pub fn paused(&self) -> f64 {
        self.stops().sum()
    }

    pub fn paused_share(&self) -> Option<f64> {
        self.per_second(self.paused()).map(|share| share.min(1.0))
    }

    pub fn per_second(&self, total: f64) -> Option<f64> {
        (self.is_timed && self.duration > 0.0).then(|| total / self.duration)
    }

    pub fn promoted(&self) -> Option<f64> {
        self.pauses.iter().filter_map(|pause| pause.promoted).reduce(|sum, bytes| sum + bytes)
    }

    /// What limits the report's accuracy.
    pub fn caveats(&self) -> Vec<String> {
        let mut caveats = Vec::new();
        if let Some(first) = self.damaged.first() {
            let count = self.damaged.len();
            caveats
                .push(format!("Truncated or damaged lines were skipped: {count}, starting at line {first}."));
        }
        if self.has_repeated_ids {
            let mixed = "Several heaps seem to have logged at once, so sizes and rates are unreliable.";
            caveats.push(format!("{mixed} Use :file= to keep them apart."));
        } else if self.runs > 1 {
            caveats.push(format!("The log holds {} runs, shown one after the other.", self.runs));
        }
        if !self.is_timed {
            caveats.push(
                "The log has no timestamps, so there are no rates. Add the uptime decorator.".to_owned(),
            );
        }
        if self.pauses.iter().all(|pause| pause.old.is_none()) {
            caveats.push(
                "The log has sizes in whole MiB only, and none for the generations or metaspace. Use -Xlog:gc* for more."
                    .to_owned(),
            );
        }
        caveats
    }
}
