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
    prop_oneof![12 => 0..5_usize, 3 => 5..60_usize, 1 => 150..900_usize]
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
        3 => (0..3000_u64).prop_map(|micros| Collection::Idle { micros }),
    ]
}

pub fn steps(most: usize) -> impl Strategy<Value = Vec<Step>> {
    let kind = || prop_oneof![7 => select(Kind::ALL), 1 => Just(Kind::Links)];
    let step = prop_oneof![
        60 => (kind(), length(), vec(path(), 0..3), place())
            .prop_map(|(kind, length, children, into)| Step::New { kind, length, children, into }),
        3 => (vec(kind(), 1..4), 0..150_usize, place())
            .prop_map(|(kinds, count, into)| Step::Brood { kinds, count, into }),
        16 => (path(), place()).prop_map(|(from, into)| Step::Copy { from, into }),
        24 => (path(), index(), place()).prop_map(|(from, index, into)| Step::Move { from, index, into }),
        4 => place().prop_map(Step::Clear),
        6 => (path(), length()).prop_map(|(owner, length)| Step::Resize { owner, length }),
        4 => (path(), index(), path()).prop_map(|(owner, index, value)| Step::Forget { owner, index, value }),
        30 => (path(), path(), 1..4_usize).prop_map(|(owner, key, chain)| Step::Link { owner, key, chain }),
        20 => (path(), index(), place()).prop_map(|(owner, index, into)| Step::Revive { owner, index, into }),
        4 => path().prop_map(Step::Hash),
        1 => length().prop_map(|length| Step::PanicWhileFilling { length }),
        4 => (0..100_000_usize).prop_map(|bytes| Step::Garbage { bytes }),
        1 => (path(), 0..100_usize).prop_map(|(from, count)| Step::AddRoots { from, count }),
        2 => any::<bool>().prop_map(|inside| Step::DropRoots { inside }),
        36 => collection().prop_map(Step::Collect),
        2 => Just(Step::Reenter),
    ];
    vec(step, 0..=most)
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
