//! `gc-arena`, paced for throughput: a whole collection each time the object count has tripled.

use gc_arena::metrics::Pacing;
use gc_arena::{Gc as Ptr, Lock, Mutation};

use crate::on_rc::{Bytes, bytes, copy};

type Context<'gc> = &'gc Mutation<'gc>;
type Link<'gc, T> = Lock<Option<Ptr<'gc, T>>>;

const PACING: Pacing = Pacing { sleep_factor: 2.0, min_sleep: 1 << 16, ..Pacing::STOP_THE_WORLD };

macro_rules! managed {
    ($($item:item)*) => { $(#[derive(gc_arena::Collect)] #[collect(no_drop)] $item)* };
}

macro_rules! store {
    ($cx:expr, $object:expr, $type:ident.$field:ident, $value:expr) => {
        gc_arena::barrier::unlock!(Ptr::write($cx, $object), $type, $field).set($value)
    };
}

macro_rules! start {
    ($program:ident) => {{
        type Root = gc_arena::Rootable![$program::State<'_>];
        let mut arena = gc_arena::Arena::<Root>::new(|mc| $program::State::new(mc, &mut Rng(0)));
        arena.metrics().set_pacing(super::PACING);
        let mut rng = Rng(1);
        Box::new(move || {
            let mut h = 0;
            for from in (0..$program::STEPS).step_by(crate::spec::BATCH) {
                let batch = from..$program::STEPS.min(from + crate::spec::BATCH);
                arena.mutate_root(|mc, state| batch.for_each(|s| h = fold(h, state.step(mc, &mut rng, s))));
                arena.collect_debt();
            }
            h
        })
    }};
}

#[path = "shared/mod.rs"]
mod shared;

pub use shared::PROGRAMS;
