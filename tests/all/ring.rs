//! A constant amount of live data that is replaced for ever.
//!
//! Entries leave in random order, so nearly every old region keeps a few long after the rest have died. Only
//! a collector that fills the holes between them, or moves them, stays in bounds.

use std::ops::Range;

use tenure::{Gc, GcVec, Mutator, Root, Trace};

use crate::fixtures::{Counted, Drops};
use crate::load::MIB;

pub const LARGEST_ENTRY: usize = 4 * MIB;
/// Texts start at one of this many places in the source, so that no two are likely to be the same.
const OFFSETS: usize = 1000;

#[derive(Clone, Copy, Trace)]
enum Entry<'gc> {
    Plain(Gc<'gc, str>),
    WithDestructor(Gc<'gc, (Gc<'gc, str>, Counted)>),
}

pub struct Ring {
    entries: Root<GcVec<'static, Entry<'static>>>,
    /// The part of `source` that each entry holds.
    texts: Vec<Range<usize>>,
    source: String,
    room: usize,
    random: u64,
    drops: Drops,
    /// How many entries with destructors have left.
    doomed: usize,
}

impl Ring {
    /// It will hold `live` bytes of text.
    pub fn new(m: &Mutator, live: usize) -> Self {
        let numbers: String = (0..OFFSETS).map(|number| format!("{number:04}")).collect();
        Self {
            entries: m.root(GcVec::<Entry>::new()),
            texts: Vec::new(),
            source: numbers.repeat(live.min(LARGEST_ENTRY) / numbers.len() + 2),
            room: live,
            random: 1,
            drops: Drops::default(),
            doomed: 0,
        }
    }

    /// Puts `bytes` through it, with a safepoint after each entry. Each doubling in `sizes` is as likely as
    /// the next.
    pub fn pass(&mut self, m: &mut Mutator, bytes: usize, sizes: Range<usize>) {
        let mut passed = 0;
        while passed < bytes {
            let least = sizes.start << self.below((sizes.end / sizes.start).ilog2() as usize);
            let size = least + self.below(least);
            while self.room < size {
                self.evict(m);
            }
            self.add(m, size);
            passed += size;
            m.safepoint();
        }
    }

    /// How many dead entries still wait for their destructors.
    #[cfg_attr(any(tenure_asan, not(target_os = "linux")), expect(dead_code))]
    pub fn backlog(&self) -> usize {
        self.doomed - self.drops.count()
    }

    pub fn assert_intact(&self, m: &Mutator) {
        for (entry, range) in self.entries.borrow(m).iter().zip(&self.texts) {
            let text = match entry {
                Entry::Plain(text) => text,
                Entry::WithDestructor(owner) => owner.0,
            };
            assert!(*text == self.source[range.clone()], "an entry of {} bytes has changed", range.len());
        }
    }

    fn add(&mut self, m: &Mutator, size: usize) {
        let start = self.below(OFFSETS);
        let text = Gc::from_str(m, &self.source[start..start + size]);
        let entry = match self.below(4) {
            0 => Entry::WithDestructor(Gc::new(m, (text, self.drops.counted()))),
            _ => Entry::Plain(text),
        };
        self.entries.borrow(m).push(m, entry);
        self.texts.push(start..start + size);
        self.room -= size;
    }

    fn evict(&mut self, m: &Mutator) {
        let index = self.below(self.texts.len());
        let entry = self.entries.borrow(m).swap_remove(m, index);
        self.doomed += usize::from(matches!(entry, Entry::WithDestructor(_)));
        self.room += self.texts.swap_remove(index).len();
    }

    fn below(&mut self, bound: usize) -> usize {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (self.random >> 33) as usize % bound
    }
}
