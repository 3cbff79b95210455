//! A discrete-event simulation of parcels that travel between depots. About 40 MiB is alive.
//!
//! Delays are heavy-tailed: each doubling is half as likely. So objects die at every age, and the
//! older one is, the longer it is likely to last.

use super::{Bytes, Context, Link, Ptr, bytes};
use crate::spec::{Rng, digest, fold};

pub const STEPS: usize = 50_000;
const PARCELS: usize = 140_000;
const DEPOTS: usize = 1_000;
const DOUBLINGS: usize = 16;

managed! {
    struct Parcel<'gc> {
        contents: Bytes<'gc>,
        route: Link<'gc, Stop<'gc>>,
    }

    struct Stop<'gc> {
        time: u64,
        depot: Ptr<'gc, Depot>,
        before: Option<Ptr<'gc, Stop<'gc>>>,
    }

    struct Depot {
        name: String,
    }

    struct Arrival<'gc> {
        time: u64,
        parcel: Ptr<'gc, Parcel<'gc>>,
    }

    pub struct State<'gc> {
        depots: Vec<Ptr<'gc, Depot>>,
        /// A binary heap, earliest first. `tenure` cannot trace pointers in a `BinaryHeap`.
        agenda: Vec<Arrival<'gc>>,
    }
}

/// Restores the order of a binary heap whose first arrival has changed.
fn sift_down(agenda: &mut [Arrival]) {
    let mut at = 0;
    while 2 * at + 1 < agenda.len() {
        let left = 2 * at + 1;
        let child =
            left + usize::from(agenda.get(left + 1).is_some_and(|right| right.time < agenda[left].time));
        if agenda[at].time <= agenda[child].time {
            break;
        }
        agenda.swap(at, child);
        at = child;
    }
}

fn delay(rng: &mut Rng, doublings: usize) -> u64 {
    rng.below(1 << (12 + doublings)) as u64
}

fn parcel<'gc>(cx: Context<'gc>, rng: &mut Rng) -> Ptr<'gc, Parcel<'gc>> {
    let contents = bytes(cx, 32 + rng.below(320), rng.next());
    Ptr::new(cx, Parcel { contents, route: Link::new(None) })
}

impl<'gc> State<'gc> {
    pub fn new(cx: Context<'gc>, rng: &mut Rng) -> Self {
        let depots =
            (0..DEPOTS).map(|index| Ptr::new(cx, Depot { name: format!("depot {index}") })).collect();
        // In the steady state, every doubling has about as many parcels under way.
        let arrival = |index| Arrival { time: delay(rng, index % DOUBLINGS), parcel: parcel(cx, rng) };
        let mut agenda: Vec<_> = (0..PARCELS).map(arrival).collect();
        agenda.sort_by_key(|arrival| arrival.time);
        Self { depots, agenda }
    }

    /// Handles the next arrival. One in three is a delivery, and a new parcel takes its place.
    pub fn step(&mut self, cx: Context<'gc>, rng: &mut Rng, _: usize) -> u64 {
        let next = &mut self.agenda[0];
        let (mut h, route) = (next.time, next.parcel.route.get());
        if rng.below(3) == 0 {
            h = fold(h, digest(&next.parcel.contents));
            for stop in std::iter::successors(route.as_deref(), |stop| stop.before.as_deref()) {
                h = fold(h, stop.time ^ stop.depot.name.len() as u64);
            }
            next.parcel = parcel(cx, rng);
        } else {
            let stop = Stop { time: next.time, depot: self.depots[rng.below(DEPOTS)].clone(), before: route };
            store!(cx, next.parcel, Parcel.route, Some(Ptr::new(cx, stop)));
        }
        let doublings = rng.next().trailing_zeros() as usize % DOUBLINGS;
        next.time += delay(rng, doublings);
        sift_down(&mut self.agenda);
        h
    }
}
