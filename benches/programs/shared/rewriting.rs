//! Symbolic differentiation of hash-consed terms. The table of terms is a large `Vec` in the root,
//! written at random, and the terms share much of their structure.

use super::{Context, Ptr};
use crate::spec::{Rng, fold};

pub const STEPS: usize = 1_000;
const TABLE_BITS: u32 = 16;

managed! {
    enum Form<'gc> {
        Constant(u64),
        Variable(u64),
        Sum(Ref<'gc>, Ref<'gc>),
        Product(Ref<'gc>, Ref<'gc>),
    }

    struct Term<'gc> {
        hash: u64,
        form: Form<'gc>,
    }

    pub struct State<'gc> {
        /// A term displaces any other in its slot, so the table needs no weak pointers.
        table: Vec<Option<Ref<'gc>>>,
    }
}

type Ref<'gc> = Ptr<'gc, Term<'gc>>;

impl<'gc> State<'gc> {
    pub fn new(_: Context<'gc>, _: &mut Rng) -> Self {
        Self { table: vec![None; 1 << TABLE_BITS] }
    }

    /// Terms with the same 64-bit hash count as equal.
    fn intern(&mut self, cx: Context<'gc>, form: Form<'gc>) -> Ref<'gc> {
        let hash = match &form {
            Form::Constant(value) => fold(fold(0, 1), *value),
            Form::Variable(index) => fold(fold(0, 2), *index),
            Form::Sum(a, b) => fold(fold(3, a.hash), b.hash),
            Form::Product(a, b) => fold(fold(4, a.hash), b.hash),
        };
        match &mut self.table[(hash >> (64 - TABLE_BITS)) as usize] {
            Some(term) if term.hash == hash => term.clone(),
            slot => slot.insert(Ptr::new(cx, Term { hash, form })).clone(),
        }
    }

    fn sum(&mut self, cx: Context<'gc>, a: Ref<'gc>, b: Ref<'gc>) -> Ref<'gc> {
        match (&a.form, &b.form) {
            (Form::Constant(0), _) => b,
            (_, Form::Constant(0)) => a,
            (Form::Constant(x), Form::Constant(y)) => self.intern(cx, Form::Constant(x.wrapping_add(*y))),
            _ => self.intern(cx, Form::Sum(a, b)),
        }
    }

    fn product(&mut self, cx: Context<'gc>, a: Ref<'gc>, b: Ref<'gc>) -> Ref<'gc> {
        match (&a.form, &b.form) {
            (Form::Constant(0), _) | (_, Form::Constant(1)) => a,
            (_, Form::Constant(0)) | (Form::Constant(1), _) => b,
            _ => self.intern(cx, Form::Product(a, b)),
        }
    }

    fn generate(&mut self, cx: Context<'gc>, rng: &mut Rng, depth: usize) -> Ref<'gc> {
        let coin = rng.below(2) == 0;
        if depth == 0 {
            let number = rng.below(4) as u64;
            return self
                .intern(cx, if coin { Form::Constant(number + 1) } else { Form::Variable(number / 2) });
        }
        let (a, b) = (self.generate(cx, rng, depth - 1), self.generate(cx, rng, depth - 1));
        if coin { self.sum(cx, a, b) } else { self.product(cx, a, b) }
    }

    fn derive(&mut self, cx: Context<'gc>, term: &Term<'gc>, by: u64) -> Ref<'gc> {
        match &term.form {
            Form::Constant(_) => self.intern(cx, Form::Constant(0)),
            Form::Variable(index) => self.intern(cx, Form::Constant(u64::from(*index == by))),
            Form::Sum(a, b) => {
                let (da, db) = (self.derive(cx, a, by), self.derive(cx, b, by));
                self.sum(cx, da, db)
            }
            Form::Product(a, b) => {
                let (da, db) = (self.derive(cx, a, by), self.derive(cx, b, by));
                let (left, right) = (self.product(cx, da, b.clone()), self.product(cx, a.clone(), db));
                self.sum(cx, left, right)
            }
        }
    }

    pub fn step(&mut self, cx: Context<'gc>, rng: &mut Rng, _: usize) -> u64 {
        let term = self.generate(cx, rng, 5);
        let once = self.derive(cx, &term, 0);
        self.derive(cx, &once, 1).hash
    }
}
