//! The one table of flags. It drives the builder's methods, parsing, printing and `docs/flags.md`.

use std::path::PathBuf;
use std::time::Duration;

use super::value::{Count, FilePath, Kind, Millis, Percent, Share, Size, SizeOrZero, Switch};
use super::{HeapConfigBuilder, LogOutput};

pub(super) const SMALLEST_HEAP: usize = 2 << 20;

#[derive(Debug)]
pub(super) struct Flag {
    /// The first is the one printed. A name like `Xmx` follows `-`; the others follow `-XX:`.
    pub names: &'static [&'static str],
    pub method: &'static str,
    pub expected: fn() -> String,
    pub get: fn(&Options) -> Option<String>,
    #[cfg(test)]
    pub default: &'static str,
    #[cfg(test)]
    pub meaning: &'static str,
}

macro_rules! flags {
    ($(
        $(#[doc = $doc:literal])+
        $method:ident($argument:ty) -> $value:ty: [$($name:literal),+], $kind:expr, $default:literal;
    )+) => {
        /// What the user set, each value in range but not yet checked against the others.
        #[derive(Clone, Debug, Default, PartialEq)]
        pub(super) struct Options {
            $(pub $method: Option<$value>,)+
            pub logs: Vec<LogOutput>,
        }

        pub(super) static FLAGS: &[Flag] = &[$(Flag {
            names: &[$($name),+],
            method: stringify!($method),
            expected: || $kind.expected(),
            get: |options| options.$method.as_ref().map(|value| $kind.print(value)),
            #[cfg(test)]
            default: $default,
            #[cfg(test)]
            meaning: concat!($($doc),+),
        }),+];

        /// `None` if the text is not what is `expected`. It is apart from the table, so that a program that
        /// only calls the builder carries no parser.
        fn parse_into(options: &mut Options, method: &str, text: &str) -> Option<()> {
            match method {
                $(stringify!($method) => options.$method = Some($kind.parse(text)?),)+
                _ => options.pin_young_size(Size(1).parse(text)?),
            }
            Some(())
        }

        impl HeapConfigBuilder {$(
            $(#[doc = $doc])+
            #[doc = concat!("\nFlag:", $(" `", $name, "`",)+ ". Default: ", $default, ".")]
            #[doc(alias($($name),+))]
            pub fn $method(self, value: $argument) -> Self {
                let checked = Flag::of(stringify!($method)).check($kind, value.into());
                self.change(|options| checked.map(|value| options.$method = Some(value)))
            }
        )+}
    };
}

flags! {
    /// The most that may be live after a full collection, and the sum of all spaces at their largest.
    max_size(usize) -> usize: ["Xmx", "MaxHeapSize"], Size(SMALLEST_HEAP), "a quarter of memory";
    /// The size at which the heap starts, and below which it never shrinks.
    initial_size(usize) -> usize: ["Xms", "InitialHeapSize"], SizeOrZero(1 << 20), "small";
    /// The least size of the young generation: Eden and both survivor spaces.
    min_young_size(usize) -> usize: ["NewSize"], Size(1), "adaptive";
    /// The greatest size of the young generation.
    max_young_size(usize) -> usize: ["MaxNewSize"], Size(1), "what `NewRatio` gives";
    /// The size of the old generation over that of the young. A young size takes priority.
    new_ratio(usize) -> usize: ["NewRatio"], Count(1, 1 << 30), "adaptive, at least 2";
    /// The size of Eden over that of one survivor space.
    survivor_ratio(usize) -> usize: ["SurvivorRatio"], Count(1, 1 << 30), "8, or less while ageing pays";
    /// The memory that the two percentages refer to.
    max_ram(usize) -> usize: ["MaxRAM"], Size(SMALLEST_HEAP), "physical memory, or the container's limit";
    /// The maximum heap size as a share of memory. `-Xmx` takes priority.
    max_ram_percentage(f64) -> f64: ["MaxRAMPercentage"], Share, "25";
    /// The initial heap size as a share of memory. `-Xms` takes priority.
    initial_ram_percentage(f64) -> f64: ["InitialRAMPercentage"], Share, "none";
    /// After a full collection, the old generation grows until this much of it is free.
    min_heap_free_ratio(u8) -> usize: ["MinHeapFreeRatio"], Percent, "adaptive, at least 40";
    /// After a full collection, the old generation shrinks if more than this much of it is free.
    max_heap_free_ratio(u8) -> usize: ["MaxHeapFreeRatio"], Percent, "70";

    /// How many young collections an object may survive before the next one promotes it.
    /// 16 never promotes by age.
    max_tenuring_threshold(u8) -> usize: ["MaxTenuringThreshold"], Count(0, 16), "adaptive, at most 15";
    /// The tenuring threshold falls when survivors fill more than this much of their space.
    target_survivor_ratio(u8) -> usize: ["TargetSurvivorRatio"], Percent, "50";
    /// Objects of at least this size, header included, start in the old generation. 0 asks for the default.
    pretenure_size_threshold(usize) -> usize: ["PretenureSizeThreshold"], Size(0), "larger than Eden";
    /// Risks a young collection when the old generation has room for the usual promotion. When off,
    /// it needs room for the whole young generation, or the collection is a full one.
    handle_promotion_failure(bool) -> bool: ["HandlePromotionFailure"], Switch, "on";

    /// Gives each thread a buffer of its own in Eden to allocate from.
    use_tlab(bool) -> bool: ["UseTLAB"], Switch, "on";
    /// The first size of each thread's buffer.
    tlab_size(usize) -> usize: ["TLABSize"], SizeOrZero(2 << 10), "adaptive";
    /// Fits each thread's buffer to how much that thread allocates.
    resize_tlab(bool) -> bool: ["ResizeTLAB"], Switch, "on";

    /// How much may be allocated between a collection falling due and the next safepoint.
    overflow_allowance(usize) -> usize: ["OverflowAllowance"], Size(64 << 10), "the maximum heap size";
    /// Reports out of memory when nearly all time goes to collections that free nearly nothing.
    gc_overhead_limit(bool) -> bool: ["UseGCOverheadLimit"], Switch, "on";
    /// How long a collection waits for other threads before it is called off, to be tried again when they have
    /// reached a safepoint. Only when the overflow allowance is about to run out does it wait 200 times as long.
    safepoint_timeout(Duration) -> Duration: ["SafepointTimeoutDelay"], Millis, "50 ms";
    /// The first size of the arena for constants and symbols.
    metaspace_size(usize) -> usize: ["MetaspaceSize", "PermSize"], Size(0), "0";
    /// The most that constants and symbols may take. They do not count towards `-Xmx`.
    max_metaspace_size(usize) -> usize: ["MaxMetaspaceSize", "MaxPermSize"], Size(0), "unlimited";
    /// The most that one thread's roots may take, at 40 bytes for a value of up to 24, and 80, 144 or
    /// 272 for one of up to 256. What `call!` keeps does not count.
    shadow_stack_size(usize) -> usize: ["Xss"], SizeOrZero(4 << 10), "1 GiB";

    /// Collects on one thread only.
    serial_gc(bool) -> bool: ["UseSerialGC"], Switch, "adaptive";
    /// Runs young collections on every worker, and full ones on one thread.
    par_new_gc(bool) -> bool: ["UseParNewGC"], Switch, "adaptive";
    /// Runs young and full collections on every worker.
    parallel_gc(bool) -> bool: ["UseParallelGC"], Switch, "adaptive";
    /// The number of workers, counting the collecting thread. 0 asks for the default.
    parallel_gc_threads(usize) -> usize: ["ParallelGCThreads"], Count(0, 1024),
        "one per processor up to 8, and 5/8 of the rest";
    /// Marks and sweeps the old generation in short slices, in place of long full collections.
    conc_mark_sweep_gc(bool) -> bool: ["UseConcMarkSweepGC"], Switch, "off";
    /// How full the old generation is when a cycle of marking starts.
    cms_initiating_occupancy_fraction(u8) -> usize: ["CMSInitiatingOccupancyFraction"], Percent, "adaptive";
    /// Marks the old generation in short slices, and then empties its sparsest regions, a few in each pause.
    g1_gc(bool) -> bool: ["UseG1GC"], Switch, "off";
    /// G1 starts marking when the old generation holds this much of the whole heap's current capacity.
    initiating_heap_occupancy_percent(u8) -> usize: ["InitiatingHeapOccupancyPercent"], Percent, "adaptive";
    /// G1 evacuates only regions of which less than this is alive.
    g1_mixed_gc_live_threshold_percent(u8) -> usize: ["G1MixedGCLiveThresholdPercent"], Percent, "85";
    /// G1 stops evacuating once the garbage left in those regions is no more than this much of the heap's capacity.
    g1_heap_waste_percent(u8) -> usize: ["G1HeapWastePercent"], Percent, "5, besides the holes that promotion is about to fill";
    /// The goal for pauses. It bounds a young size that is left open, each slice of marking, and what G1 evacuates at once.
    max_gc_pause(Duration) -> Duration: ["MaxGCPauseMillis"], Millis, "none; 2 ms with `UseConcMarkSweepGC` or `UseG1GC`";

    /// Checks the whole heap before each collection.
    verify_before_gc(bool) -> bool: ["VerifyBeforeGC"], Switch, "off";
    /// Checks the whole heap after each collection.
    verify_after_gc(bool) -> bool: ["VerifyAfterGC"], Switch, "off";
    /// Runs a young collection at every safepoint, and poisons the memory it vacates.
    scavenge_a_lot(bool) -> bool: ["ScavengeALot"], Switch, "off";
    /// Runs a full collection that moves every object at every safepoint.
    full_gc_a_lot(bool) -> bool: ["FullGCALot"], Switch, "off";

    /// Writes a heap dump the first time that live data does not fit.
    heap_dump_on_out_of_memory(bool) -> bool: ["HeapDumpOnOutOfMemoryError"], Switch, "off";
    /// The file or directory for that dump.
    heap_dump_path(impl Into<PathBuf>) -> PathBuf: ["HeapDumpPath"], FilePath, "the working directory";
    /// Publishes counters that `jstat` and `tenure stat` read.
    perf_data(bool) -> bool: ["UsePerfData"], Switch, "off";
    /// Lets the same user ask this process for a histogram, an allocation profile or a dump.
    attach_listener(bool) -> bool: ["StartAttachListener"], Switch, "off";
    /// Samples allocations, to tell how much each line of the program allocates and how much of that stays alive.
    profile_allocations(bool) -> bool: ["ProfileAllocations"], Switch, "off";
    /// The mean number of bytes between two samples. Less is more precise and slower, and 1 counts every object.
    allocation_sample_interval(usize) -> usize: ["AllocationSampleInterval"], Size(1), "512 KiB";
}

/// `-Xmn` has no value of its own: it sets two.
pub(super) static YOUNG_SIZE: Flag = Flag {
    names: &["Xmn"],
    method: "young_size",
    expected: || Size(1).expected(),
    get: |options| {
        let pinned = options.min_young_size.filter(|&size| Some(size) == options.max_young_size);
        pinned.map(|size| Size(1).print(&size))
    },
    #[cfg(test)]
    default: "adaptive",
    #[cfg(test)]
    meaning: "Pins the young generation's size, by setting both `NewSize` and `MaxNewSize`.",
};

impl Options {
    fn pin_young_size(&mut self, size: usize) {
        (self.min_young_size, self.max_young_size) = (Some(size), Some(size));
    }
}

impl HeapConfigBuilder {
    /// Pins the size of the young generation: Eden and both survivor spaces.
    ///
    /// Flag: `Xmn`. Default: adaptive.
    #[doc(alias = "Xmn")]
    pub fn young_size(self, value: usize) -> Self {
        self.change(|options| YOUNG_SIZE.check(Size(1), value).map(|size| options.pin_young_size(size)))
    }
}

impl Flag {
    /// Every flag, in the order of printing.
    pub fn all() -> impl Iterator<Item = &'static Flag> {
        let (heap_sizes, rest) = FLAGS.split_at(2);
        heap_sizes.iter().chain([&YOUNG_SIZE]).chain(rest)
    }

    pub fn of(method: &str) -> &'static Flag {
        Self::all().find(|flag| flag.method == method).expect("a method in the table")
    }

    pub fn is_switch(&self) -> bool {
        (self.expected)() == Switch.expected()
    }

    /// The flag as one would type it to set `value`.
    pub fn spell(&self, value: &str) -> String {
        match (self.names[0], value) {
            (name, "true") if self.is_switch() => format!("-XX:+{name}"),
            (name, "false") if self.is_switch() => format!("-XX:-{name}"),
            (name, _) if name.starts_with('X') => format!("-{name}{value}"),
            (name, _) => format!("-XX:{name}={value}"),
        }
    }

    /// Names the setting for users of flags and of the builder alike.
    pub fn describe(&self, value: &str) -> String {
        format!("{} (`{}`)", super::error::excerpt(&self.spell(value)), self.method)
    }

    pub fn assign(&self, options: &mut Options, value: &str) -> Result<(), String> {
        parse_into(options, self.method, value).ok_or_else(|| self.refuse(value))
    }

    fn check<K: Kind>(&self, kind: K, value: K::Value) -> Result<K::Value, String> {
        if kind.admits(&value) { Ok(value) } else { Err(self.refuse(&kind.print(&value))) }
    }

    fn refuse(&self, value: &str) -> String {
        format!("{}: expected {}", self.describe(value), (self.expected)())
    }
}
