//! What the randomised tests share: collectors, elements and dice.

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};
use tenure::{Gc, GcCell, Mutator, Trace};

use crate::fixtures::{address_of, heap_with};

pub const MARKING_IN_SLICES: &str = "-XX:+UseConcMarkSweepGC -XX:+ScavengeALot -XX:MaxTenuringThreshold=1";

const COLLECTORS: [&str; 7] = [
    "-XX:MaxTenuringThreshold=1",
    "-XX:+ScavengeALot",
    "-XX:+FullGCALot",
    "-XX:+ScavengeALot -XX:PretenureSizeThreshold=40",
    "-XX:+ScavengeALot -XX:+UseParallelGC -XX:ParallelGCThreads=4 -XX:MaxTenuringThreshold=2",
    MARKING_IN_SLICES,
    "-XX:+UseConcMarkSweepGC -XX:+ScavengeALot -XX:PretenureSizeThreshold=8",
];

/// Runs `test` under each kind of collector, with the heap verified after every collection.
pub fn under_each_collector(test: impl Fn(&mut Mutator, &mut Dice)) {
    let mut dice = Dice(TestRng::deterministic_rng(RngAlgorithm::XorShift));
    for flags in COLLECTORS {
        println!("flags: {flags}");
        heap_with(&format!("-Xmx64m -Xmn1m -XX:+VerifyAfterGC {flags}")).enter(|m| test(m, &mut dice));
    }
}

pub struct Dice(TestRng);

impl Dice {
    pub fn below(&mut self, limit: usize) -> usize {
        self.0.next_u32() as usize % limit
    }

    /// Sometimes collects.
    pub fn pause(&mut self, m: &mut Mutator) {
        match self.below(200) {
            0 => m.collect_full(),
            1..20 => m.collect_minor(),
            20..70 => m.safepoint(),
            _ => {}
        }
    }
}

/// A way to store a number behind a pointer.
pub trait Element: Trace + 'static {
    fn make(m: &Mutator, number: usize) -> Self::Of<'_>;
    fn number(element: &Self::Of<'_>) -> usize;
}

pub type Plain = Gc<'static, usize>;

impl Element for Plain {
    fn make(m: &Mutator, number: usize) -> Gc<'_, usize> {
        Gc::new(m, number)
    }

    fn number(element: &Gc<'_, usize>) -> usize {
        **element
    }
}

/// It straddles cards, has a destructor, and keeps its pointer in a cell outside the heap.
#[derive(Trace)]
pub struct Owning<'gc>([usize; 10], Box<GcCell<Gc<'gc, usize>>>);

impl Element for Owning<'static> {
    fn make(m: &Mutator, number: usize) -> Owning<'_> {
        Owning([number; 10], Box::new(GcCell::new(Gc::new(m, number))))
    }

    fn number(element: &Owning<'_>) -> usize {
        assert_eq!(element.0, [*element.1.get(); 10]);
        element.0[0]
    }
}

#[derive(Trace)]
#[repr(align(64))]
pub struct Aligned<'gc>(Gc<'gc, usize>);

impl Element for Aligned<'static> {
    fn make(m: &Mutator, number: usize) -> Aligned<'_> {
        Aligned(Gc::new(m, number))
    }

    fn number(element: &Aligned<'_>) -> usize {
        assert_eq!(std::hint::black_box(address_of(element)) % 64, 0);
        *element.0
    }
}
