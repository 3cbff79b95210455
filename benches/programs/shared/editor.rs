//! A text editor on a persistent rope, with an undo history. About 1 MiB is alive.
//!
//! A version dies when it falls off the far end of the history, or at once when it is undone.

use std::collections::VecDeque;

use super::{Bytes, Context, Ptr, copy};
use crate::spec::{Rng, digest, fold};

pub const STEPS: usize = 20_000;
const LENGTH: usize = 384 << 10;
const LONGEST_LEAF: usize = 256;
const LONGEST_EDIT: usize = 16;
const HISTORY: usize = 750;

managed! {
    enum Rope<'gc> {
        Leaf(Bytes<'gc>),
        Pair { middle: usize, length: usize, left: Ref<'gc>, right: Ref<'gc> },
    }

    pub struct State<'gc> {
        text: Ref<'gc>,
        history: VecDeque<Ref<'gc>>,
        cursor: usize,
    }
}

type Ref<'gc> = Ptr<'gc, Rope<'gc>>;

impl<'gc> Rope<'gc> {
    fn new(cx: Context<'gc>, text: &[u8]) -> Ref<'gc> {
        if text.len() <= LONGEST_LEAF {
            return Ptr::new(cx, Self::Leaf(copy(cx, text)));
        }
        let (left, right) = text.split_at(text.len() / 2);
        Self::join(cx, Self::new(cx, left), Self::new(cx, right))
    }

    fn join(cx: Context<'gc>, left: Ref<'gc>, right: Ref<'gc>) -> Ref<'gc> {
        match (left.length(), right.length()) {
            (0, _) => right,
            (_, 0) => left,
            (middle, rest) => Ptr::new(cx, Self::Pair { middle, length: middle + rest, left, right }),
        }
    }

    fn length(&self) -> usize {
        match self {
            Self::Leaf(text) => text.len(),
            Self::Pair { length, .. } => *length,
        }
    }

    fn leaf(&self, at: usize) -> &[u8] {
        match self {
            Self::Leaf(text) => text,
            Self::Pair { middle, left, .. } if at < *middle => left.leaf(at),
            Self::Pair { middle, right, .. } => right.leaf(at - middle),
        }
    }

    /// Replaces `erased` bytes with `typed`. Erasing stops at the end of a leaf.
    fn splice(&self, cx: Context<'gc>, at: usize, erased: usize, typed: &[u8]) -> Ref<'gc> {
        match self {
            Self::Leaf(text) => {
                let (mut buffer, mut length) = ([0; LONGEST_LEAF + LONGEST_EDIT], 0);
                for part in [&text[..at], typed, &text[text.len().min(at + erased)..]] {
                    buffer[length..][..part.len()].copy_from_slice(part);
                    length += part.len();
                }
                Self::new(cx, &buffer[..length])
            }
            Self::Pair { middle, left, right, .. } if at < *middle => {
                Self::join(cx, left.splice(cx, at, erased, typed), right.clone())
            }
            Self::Pair { middle, left, right, .. } => {
                Self::join(cx, left.clone(), right.splice(cx, at - middle, erased, typed))
            }
        }
    }
}

impl<'gc> State<'gc> {
    pub fn new(cx: Context<'gc>, rng: &mut Rng) -> Self {
        let file: Vec<u8> = (0..LENGTH).map(|_| rng.next() as u8).collect();
        Self { text: Rope::new(cx, &file), history: VecDeque::new(), cursor: 0 }
    }

    fn edit(&mut self, cx: Context<'gc>, rng: &mut Rng) {
        let keys = &[rng.next() as u8; LONGEST_EDIT][..1 + rng.below(LONGEST_EDIT)];
        let (erased, typed) = if self.text.length() > LENGTH { (keys.len(), &[][..]) } else { (0, keys) };
        let edited = self.text.splice(cx, self.cursor, erased, typed);
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(std::mem::replace(&mut self.text, edited));
        self.cursor += typed.len();
    }

    pub fn step(&mut self, cx: Context<'gc>, rng: &mut Rng, _: usize) -> u64 {
        match rng.below(128) {
            0 => {
                let kept = self.history.len().saturating_sub(1 + rng.below(64));
                if let Some(earlier) = self.history.drain(kept..).next() {
                    self.text = earlier;
                }
            }
            1..8 => self.cursor = rng.below(LENGTH),
            _ => self.edit(cx, rng),
        }
        self.cursor = self.cursor.min(self.text.length() - 1);
        fold(self.text.length() as u64, digest(self.text.leaf(self.cursor)))
    }
}
