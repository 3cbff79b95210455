//! A program that changes phase. It loads an index, when everything survives; queries it, when nothing
//! does; and then drops it whole.

use std::hint::black_box;

use super::{Bytes, Context, Link, Ptr, bytes};
use crate::spec::{Rng, digest, fold};

pub const STEPS: usize = 100_000;
const LOADING_STEPS: usize = 40_000;

managed! {
    struct Record<'gc> {
        key: u64,
        text: Bytes<'gc>,
        lower: Link<'gc, Record<'gc>>,
        higher: Link<'gc, Record<'gc>>,
    }

    /// The records that a search passed, last first.
    struct Trail<'gc> {
        record: Ptr<'gc, Record<'gc>>,
        before: Option<Ptr<'gc, Trail<'gc>>>,
    }

    pub struct State<'gc> {
        index: Ptr<'gc, Record<'gc>>,
    }
}

impl<'gc> Record<'gc> {
    fn new(cx: Context<'gc>, key: u64) -> Ptr<'gc, Self> {
        let text = bytes(cx, 64 + (key & 255) as usize, key);
        Ptr::new(cx, Self { key, text, lower: Link::new(None), higher: Link::new(None) })
    }

    fn towards(&self, key: u64) -> Option<Ptr<'gc, Self>> {
        if key < self.key { &self.lower } else { &self.higher }.get()
    }
}

impl<'gc> State<'gc> {
    pub fn new(cx: Context<'gc>, _: &mut Rng) -> Self {
        Self { index: Record::new(cx, u64::MAX / 2) }
    }

    fn load(&self, cx: Context<'gc>, key: u64) -> u64 {
        let mut parent = self.index.clone();
        while let Some(child) = parent.towards(key) {
            parent = child;
        }
        if key < parent.key {
            store!(cx, parent, Record.lower, Some(Record::new(cx, key)));
        } else {
            store!(cx, parent, Record.higher, Some(Record::new(cx, key)));
        }
        parent.key
    }

    fn query(&self, cx: Context<'gc>, key: u64) -> u64 {
        let mut trail = Ptr::new(cx, Trail { record: self.index.clone(), before: None });
        while let Some(record) = trail.record.towards(key) {
            trail = Ptr::new(cx, Trail { record, before: Some(trail) });
        }
        let (mut at, mut h) = (black_box(&trail), digest(&trail.record.text));
        while let Some(before) = &at.before {
            h = fold(h, before.record.key);
            at = before;
        }
        h
    }

    pub fn step(&mut self, cx: Context<'gc>, rng: &mut Rng, s: usize) -> u64 {
        if s == 0 {
            *self = Self::new(cx, rng);
        }
        if s < LOADING_STEPS { self.load(cx, rng.next()) } else { self.query(cx, rng.next()) }
    }
}
