//! What is random: the flags, and the steps of a program.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;

use super::objects::Kind;

/// A root, and the slots to follow from it for as long as they lead somewhere. Indices wrap.
#[derive(Clone, Debug)]
pub struct Path {
    pub root: usize,
    pub slots: Vec<usize>,
}

/// Where a value is stored. `route` chooses among the ways to do that.
#[derive(Clone, Debug)]
pub enum Place {
    Root { index: usize, route: u8 },
    Slot { owner: Path, index: usize, route: u8 },
}

#[derive(Clone, Debug)]
pub enum Step {
    /// An object of `length` slots, the first of which point to `children`.
    New {
        kind: Kind,
        length: usize,
        children: Vec<Path>,
        into: Place,
    },
    /// An array of `count` new objects that point to each other.
    Brood {
        kinds: Vec<Kind>,
        count: usize,
        into: Place,
    },
    Copy {
        from: Path,
        into: Place,
    },
    /// Hides a pointer from an incremental marker, unless the barrier works.
    Move {
        from: Path,
        index: usize,
        into: Place,
    },
    Swap {
        owners: [Path; 2],
        indices: [usize; 2],
    },
    /// Puts a new object between an object and each of its children.
    WrapEach(Path),
    Clear(Place),
    Resize {
        owner: Path,
        length: usize,
    },
    /// Stores through a guard, and forgets the guard.
    Forget {
        owner: Path,
        index: usize,
        value: Path,
    },
    /// A chain of ephemerons, in which each value is the next key and points back to its own.
    Link {
        owner: Path,
        key: Path,
        chain: usize,
    },
    /// Takes a pointer out of its slot, and makes it a key that its value does not lead to.
    Weaken {
        from: Path,
        index: usize,
        owner: Path,
    },
    /// Stores a link's key or value, which may have been garbage.
    Revive {
        owner: Path,
        index: usize,
        into: Place,
    },
    Hash(Path),
    PanicWhileFilling {
        length: usize,
    },
    Garbage {
        bytes: usize,
    },
    AddRoots {
        from: Path,
        count: usize,
    },
    DropRoots {
        inside: bool,
    },
    Collect(Collection),
    Reenter,
}

#[derive(Clone, Copy, Debug)]
pub enum Collection {
    Safepoint,
    /// A safepoint that the value of one root passes as a local.
    Carrying(usize),
    Minor,
    Full,
    /// As many young collections as promote everything.
    Promote,
    Idle {
        micros: u64,
    },
}

fn path() -> impl Strategy<Value = Path> {
    (0..256_usize, vec(index(), 0..5)).prop_map(|(root, slots)| Path { root, slots })
}

/// Mostly low, so that paths meet what earlier steps stored.
fn index() -> impl Strategy<Value = usize> {
    prop_oneof![2 => 0..3_usize, 1 => 0..2000_usize]
}

fn length() -> impl Strategy<Value = usize> {
    // The last makes large objects, and vectors that outgrow one large buffer after another.
    prop_oneof![48 => 0..5_usize, 12 => 5..60_usize, 4 => 150..900_usize, 1 => 2800..12_000_usize]
}

fn place() -> impl Strategy<Value = Place> {
    prop_oneof![
        1 => (0..256_usize, any::<u8>()).prop_map(|(index, route)| Place::Root { index, route }),
        5 => (path(), index(), any::<u8>())
            .prop_map(|(owner, index, route)| Place::Slot { owner, index, route }),
    ]
}

fn collection() -> impl Strategy<Value = Collection> {
    prop_oneof![
        20 => Just(Collection::Safepoint),
        4 => (0..256_usize).prop_map(Collection::Carrying),
        16 => Just(Collection::Minor),
        1 => Just(Collection::Full),
        1 => Just(Collection::Promote),
        3 => (0..3000_u64).prop_map(|micros| Collection::Idle { micros }),
    ]
}

fn kind() -> impl Strategy<Value = Kind> {
    prop_oneof![7 => select(Kind::ALL), 1 => Just(Kind::Links)]
}

/// Those of which there may be many.
fn brood_kind() -> impl Strategy<Value = Kind> {
    kind().prop_filter("it is huge", |kind| !matches!(kind, Kind::Huge))
}

fn new(length: impl Strategy<Value = usize>) -> impl Strategy<Value = Step> {
    (kind(), length, vec(path(), 0..3), place()).prop_map(|(kind, length, children, into)| Step::New {
        kind,
        length,
        children,
        into,
    })
}

fn rewire() -> impl Strategy<Value = Step> {
    prop_oneof![
        8 => (path(), place()).prop_map(|(from, into)| Step::Copy { from, into }),
        24 => (path(), index(), place()).prop_map(|(from, index, into)| Step::Move { from, index, into }),
        2 => place().prop_map(Step::Clear),
        12 => (path(), index(), path()).prop_map(|(from, index, owner)| Step::Weaken { from, index, owner }),
        12 => (path(), path(), 1..4_usize).prop_map(|(owner, key, chain)| Step::Link { owner, key, chain }),
        8 => (path(), index(), place()).prop_map(|(owner, index, into)| Step::Revive { owner, index, into }),
    ]
}

/// Some of everything.
pub fn any_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        60 => new(length()),
        90 => rewire(),
        3 => (vec(brood_kind(), 1..4), 0..150_usize, place())
            .prop_map(|(kinds, count, into)| Step::Brood { kinds, count, into }),
        6 => (path(), length()).prop_map(|(owner, length)| Step::Resize { owner, length }),
        4 => (path(), index(), path()).prop_map(|(owner, index, value)| Step::Forget { owner, index, value }),
        4 => path().prop_map(Step::Hash),
        1 => length().prop_map(|length| Step::PanicWhileFilling { length }),
        4 => (0..100_000_usize).prop_map(|bytes| Step::Garbage { bytes }),
        1 => (path(), 0..100_usize).prop_map(|(from, count)| Step::AddRoots { from, count }),
        2 => any::<bool>().prop_map(|inside| Step::DropRoots { inside }),
        36 => collection().prop_map(Step::Collect),
        2 => Just(Step::Reenter),
    ]
}

/// Keeps the graph so small that many cycles of marking finish, and moves pointers about during them.
pub fn shuffling_step() -> impl Strategy<Value = Step> {
    prop_oneof![
        2 => new(1..4_usize),
        3 => rewire(),
        6 => ([path(), path()], [index(), index()]).prop_map(|(owners, indices)| Step::Swap { owners, indices }),
        4 => Just(Step::Collect(Collection::Safepoint)),
    ]
}

/// Makes collections long enough for helpers to arrive and take a share: a large brood in the first
/// root, and rounds of wrapping it and collecting.
pub fn bulky_program() -> impl Strategy<Value = Vec<Step>> {
    let small_kind = brood_kind().prop_filter("it is large", |kind| !matches!(kind, Kind::Wide));
    let finish_cycle = Collection::Idle { micros: 10_000_000 };
    // The garbage pushes the new objects into Eden's overflow, whose pages are given back.
    let round = (select(vec![Collection::Minor, Collection::Full]), 0..60_usize);
    (vec(small_kind, 2), 1500..3000_usize, vec(round, 2)).prop_map(move |(mut kinds, count, rounds)| {
        kinds.extend([Kind::Counted, Kind::Links, Kind::Pair]);
        let mut steps = vec![Step::Brood { kinds, count, into: Place::Root { index: 0, route: 0 } }];
        for (collection, garbage) in rounds {
            steps.extend([Collection::Minor, collection].map(Step::Collect));
            steps.extend(vec![Step::Garbage { bytes: 100_000 }; garbage]);
            steps.push(Step::WrapEach(Path { root: 0, slots: Vec::new() }));
            steps.push(Step::Collect(finish_cycle));
        }
        steps.extend(vec![Step::Garbage { bytes: 100_000 }; 50]);
        steps.push(Step::WrapEach(Path { root: 0, slots: Vec::new() }));
        steps
    })
}

type Choices = &'static [&'static str];

fn one_of_each(groups: &[Choices]) -> impl Strategy<Value = String> + use<> {
    groups.iter().map(|&group| select(group)).collect::<Vec<_>>().prop_map(|flags| flags.join(" "))
}

pub fn stop_the_world() -> impl Strategy<Value = String> {
    one_of_each(&[
        &[
            "",
            "-XX:+UseSerialGC",
            "-XX:+UseParNewGC -XX:ParallelGCThreads=2",
            "-XX:+UseParallelGC -XX:ParallelGCThreads=5",
        ],
        &["", "", "-XX:+ScavengeALot", "-XX:+FullGCALot"],
    ])
}

pub fn mark_sweep() -> impl Strategy<Value = String> {
    one_of_each(&[
        &["-XX:+UseConcMarkSweepGC"],
        &["", "", "-XX:+UseParNewGC -XX:ParallelGCThreads=3"],
        &[
            "-XX:+ScavengeALot",
            "-XX:+ScavengeALot",
            "-XX:CMSInitiatingOccupancyFraction=0",
            "-XX:CMSInitiatingOccupancyFraction=0 -XX:MaxGCPauseMillis=0.01",
        ],
    ])
}

pub fn g1() -> impl Strategy<Value = String> {
    one_of_each(&[
        &["-XX:+UseG1GC -XX:G1HeapWastePercent=0"],
        &["", "", "-XX:ParallelGCThreads=3"],
        &["", "-XX:G1MixedGCLiveThresholdPercent=100"],
        &[
            "-XX:+ScavengeALot",
            "-XX:InitiatingHeapOccupancyPercent=0",
            "-XX:InitiatingHeapOccupancyPercent=0 -XX:MaxGCPauseMillis=0.01",
        ],
    ])
}

pub fn parallel() -> impl Strategy<Value = String> {
    one_of_each(&[&[
        "-XX:+UseParallelGC -XX:ParallelGCThreads=6",
        "-XX:+UseConcMarkSweepGC -XX:+UseParNewGC -XX:ParallelGCThreads=6 \
         -XX:CMSInitiatingOccupancyFraction=0",
        "-XX:+UseG1GC -XX:ParallelGCThreads=6 -XX:InitiatingHeapOccupancyPercent=0 -XX:G1HeapWastePercent=0 \
         -XX:G1MixedGCLiveThresholdPercent=100",
    ]])
}

/// A tiny heap for one of the `collectors`.
pub fn flags(collectors: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let shape = one_of_each(&[
        &["-Xmx32m", "-Xmx32m -Xmn192k", "-Xmx24m -Xmn1m -XX:SurvivorRatio=1", "-Xmx64m -Xms8m"],
        &["", "-XX:MaxTenuringThreshold=0", "-XX:MaxTenuringThreshold=1", "-XX:MaxTenuringThreshold=3"],
        &["", "", "-XX:PretenureSizeThreshold=8", "-XX:PretenureSizeThreshold=200"],
        &["", "-XX:-UseTLAB", "-XX:TLABSize=2k -XX:-ResizeTLAB"],
        &["", "", "-XX:-HandlePromotionFailure"],
        &["", "-XX:+VerifyAfterGC", "-XX:+VerifyBeforeGC -XX:+VerifyAfterGC"],
    ]);
    (collectors, shape).prop_map(|(collector, shape)| format!("{collector} {shape}"))
}
