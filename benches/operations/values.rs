//! What an interpreter builds its values from: trait objects, headers, packed words and isolates.

use std::any::Any;
use std::hint::black_box;
use std::rc::Rc;

use criterion::Criterion;
use tenure::{Gc, HeapConfig, Isolate, Mutator, Pack, Trace, coerce, packable, trait_object};

use crate::contest::{Contest, keep};

pub fn bench(criterion: &mut Criterion) {
    trait_objects(criterion);
    headers(criterion);
    packed(criterion);
    let mut isolate = Isolate::new(HeapConfig::from_env().unwrap(), |m| m.root(Gc::new(m, 0_u64))).unwrap();
    Contest::new(criterion, "isolate").plain("enter", || isolate.enter(|m, state| keep(state.get(m))));
}

/// Repeats `operation` on what `make` gives, which the optimiser cannot see.
fn on_value<T: Trace + 'static>(
    contest: &mut Contest,
    name: &str,
    make: impl for<'gc> Fn(&'gc Mutator) -> T::Of<'gc>,
    operation: impl Fn(&T::Of<'_>),
) {
    contest.tenure_with(
        name,
        |_| (),
        |m, (), count| {
            let value = make(m);
            (0..count).for_each(|_| operation(black_box(&value)));
        },
    );
}

trait Number {
    fn get(&self) -> u64;
}
trait_object!(dyn Number);

impl Number for u64 {
    fn get(&self) -> u64 {
        *self
    }
}

fn trait_objects(criterion: &mut Criterion) {
    fn number(m: &Mutator) -> Gc<'_, dyn Number> {
        coerce!(Gc::new(m, 1_u64) => dyn Number)
    }
    type Object = Gc<'static, dyn Number>;

    Contest::new(criterion, "trait object/allocate")
        .tenure(|m| keep(number(m)))
        .plain("rc", || keep(Rc::new(1_u64) as Rc<dyn Number>));

    let rc: Rc<dyn Number> = Rc::new(1_u64);
    let mut contest = Contest::new(criterion, "trait object/call");
    on_value::<Object>(&mut contest, "tenure", number, |number| keep(number.get()));
    contest.plain("rc", || keep(black_box(&rc).get()));
    drop(contest);

    let rc: Rc<dyn Any> = Rc::new(1_u64);
    let mut contest = Contest::new(criterion, "trait object/downcast");
    on_value::<Object>(&mut contest, "tenure", number, |&number| keep(Gc::downcast::<u64>(number)));
    contest.plain("rc", || keep(black_box(&rc).downcast_ref::<u64>()));
}

/// `Rc` needs two allocations for these.
fn headers(criterion: &mut Criterion) {
    let text = || black_box("an identifier");
    Contest::new(criterion, "header/string and hash")
        .tenure(|m| keep(Gc::with_header_str(m, 1_u64, text())))
        .plain("rc", || keep(Rc::new((1_u64, Box::<str>::from(text())))));
    let captures = || black_box(&[1_u64, 2, 3][..]);
    Contest::new(criterion, "header/three captures")
        .tenure(|m| keep(Gc::with_header(m, 1_u64, captures())))
        .plain("rc", || keep(Rc::new((1_u64, Box::<[u64]>::from(captures())))));
}

packable! {
    #[derive(Clone, Copy, Trace)]
    enum Value<'gc> {
        Int(i32),
        Float(f64),
        Text(Gc<'gc, str>),
    }
}

const MIXED: usize = 999;

fn mixed(m: &Mutator, index: usize) -> Value<'_> {
    [Value::Int(1), Value::Float(0.5), Value::Text(Gc::from_str(m, "text"))][index % 3]
}

#[inline(always)]
fn weight(value: Value) -> u64 {
    match value {
        Value::Int(int) => int as u64,
        Value::Float(float) => float.to_bits() >> 52,
        Value::Text(text) => text.len() as u64,
    }
}

fn packed(criterion: &mut Criterion) {
    let mut contest = Contest::new(criterion, "packed/match 999 values");
    on_value::<Gc<[tenure::Packed<Value>]>>(
        &mut contest,
        "one word",
        |m| Gc::from_fn(m, MIXED, |index| mixed(m, index).pack()),
        |values| keep(values.iter().map(|value| weight(value.unpack())).sum::<u64>()),
    );
    on_value::<Gc<[Value]>>(
        &mut contest,
        "plain enum",
        |m| Gc::from_fn(m, MIXED, |index| mixed(m, index)),
        |values| keep(values.iter().copied().map(weight).sum::<u64>()),
    );
    drop(contest);
    Contest::new(criterion, "packed").plain("pack a float", || keep(Value::Float(black_box(0.5)).pack()));
}
