//! A linked queue of messages of mixed sizes, each of which waits long enough to outlive Eden.
//!
//! This is the worst case of a generational collector: a dead message that was promoted keeps every
//! later one alive until the old generation is collected.

use super::{Bytes, Context, Link, Ptr, bytes};
use crate::spec::{Rng, digest};

pub const STEPS: usize = 20_000;
const WAITING: usize = 50_000;

managed! {
    struct Message<'gc> {
        body: Bytes<'gc>,
        next: Link<'gc, Message<'gc>>,
    }

    pub struct State<'gc> {
        oldest: Ptr<'gc, Message<'gc>>,
        newest: Ptr<'gc, Message<'gc>>,
    }
}

fn message<'gc>(cx: Context<'gc>, rng: &mut Rng) -> Ptr<'gc, Message<'gc>> {
    let longest = if rng.below(64) == 0 { 4096 } else { 128 };
    Ptr::new(cx, Message { body: bytes(cx, 16 + rng.below(longest), rng.next()), next: Link::new(None) })
}

impl<'gc> State<'gc> {
    pub fn new(cx: Context<'gc>, rng: &mut Rng) -> Self {
        let first = message(cx, rng);
        let mut queue = Self { oldest: first.clone(), newest: first };
        (1..WAITING).for_each(|_| queue.send(cx, rng));
        queue
    }

    fn send(&mut self, cx: Context<'gc>, rng: &mut Rng) {
        let message = message(cx, rng);
        store!(cx, self.newest, Message.next, Some(message.clone()));
        self.newest = message;
    }

    pub fn step(&mut self, cx: Context<'gc>, rng: &mut Rng, _: usize) -> u64 {
        self.send(cx, rng);
        let received = digest(&self.oldest.body);
        self.oldest = self.oldest.next.get().expect("a message was just sent");
        received
    }
}
