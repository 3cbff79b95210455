//! Making, reading and dropping roots and globals.

use std::hint::black_box;
use std::rc::Rc;
use std::sync::Arc;

use criterion::Criterion;
use gc_arena::{DynamicRootSet, Rootable};
use tenure::{Gc, Mutator};

use crate::contest::{Contest, keep};

pub fn bench(criterion: &mut Criterion) {
    roots(criterion);
    globals(criterion);
}

/// Repeats an operation on one object.
fn on_object(contest: &mut Contest, name: &str, operation: impl for<'gc> Fn(&'gc Mutator, Gc<'gc, u64>)) {
    contest.tenure_with(
        name,
        |_| (),
        |m, (), count| {
            let object = Gc::new(m, 0);
            (0..count).for_each(|_| operation(m, black_box(object)));
        },
    );
}

fn roots(criterion: &mut Criterion) {
    let rc = Rc::new(0_u64);
    let mut contest = Contest::new(criterion, "root/make and drop");
    on_object(&mut contest, "tenure", |m, object| keep(m.root(object)));
    on_object(&mut contest, "tenure, eight words", |m, object| keep(m.root([object; 8])));
    contest.plain("rc", || keep(Rc::clone(black_box(&rc)))).gc_arena_batches(|mc, count| {
        let (set, object) = (DynamicRootSet::new(mc), gc_arena::Gc::new(mc, 0_u64));
        (0..count).for_each(|_| keep(set.stash::<Rootable![u64]>(mc, black_box(object))));
    });
    drop(contest);

    let root = |m: &mut Mutator| m.root(Gc::new(m, 0_u64));
    Contest::new(criterion, "root")
        .tenure_with("get", root, |m, root, count| (0..count).for_each(|_| keep(black_box(&*root).get(m))))
        .tenure_with("set", root, |m, root, count| {
            let object = root.get(m);
            (0..count).for_each(|_| black_box(&mut *root).set(m, object));
        });
}

fn globals(criterion: &mut Criterion) {
    let global = |m: &mut Mutator| m.global(Gc::new(m, 0_u64));
    let arc = Arc::new(0_u64);
    let mut contest = Contest::new(criterion, "global");
    on_object(&mut contest, "make and drop", |m, object| keep(m.global(object)));
    contest
        .tenure_with("get", global, |m, global, count| {
            (0..count).for_each(|_| keep(black_box(&*global).get(m)))
        })
        .tenure_with("clone", global, |_, global, count| (0..count).for_each(|_| keep(global.clone())))
        .plain("clone an arc", || keep(Arc::clone(&arc)));
}
