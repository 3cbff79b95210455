//! JSON-like documents, rebuilt on every edit. Their nodes own `Vec`s and `String`s, so each has a
//! destructor and memory outside the heap.

use super::{Context, Ptr};
use crate::spec::{Rng, fold};

pub const STEPS: usize = 1_000;
const DOCUMENTS: usize = 2_000;
const DEPTH: usize = 4;
const WORDS: [&str; 4] = ["id", "name", "description", "a sentence of the length that a comment has"];

managed! {
    enum Value<'gc> {
        Number(u64),
        Text(String),
        List(Vec<Ptr<'gc, Value<'gc>>>),
        Object(Vec<(String, Ptr<'gc, Value<'gc>>)>),
    }

    pub struct State<'gc> {
        documents: Vec<Ptr<'gc, Value<'gc>>>,
    }
}

fn word(rng: &mut Rng) -> String {
    WORDS[rng.below(WORDS.len())].to_owned()
}

fn generate<'gc>(cx: Context<'gc>, rng: &mut Rng, depth: usize) -> Ptr<'gc, Value<'gc>> {
    let children = 0..1 + rng.below(5);
    let value = match (depth, rng.below(2)) {
        (0, 0) => Value::Number(rng.next()),
        (0, _) => Value::Text(word(rng)),
        (_, 0) => Value::List(children.map(|_| generate(cx, rng, depth - 1)).collect()),
        _ => Value::Object(children.map(|_| (word(rng), generate(cx, rng, depth - 1))).collect()),
    };
    Ptr::new(cx, value)
}

/// A new version of `value`, which shares about a quarter of each node's children with the old one.
fn edit<'gc>(cx: Context<'gc>, rng: &mut Rng, value: &Value<'gc>) -> Ptr<'gc, Value<'gc>> {
    let mut child =
        |old: &Ptr<'gc, Value<'gc>>| if rng.below(4) == 0 { old.clone() } else { edit(cx, rng, old) };
    let edited = match value {
        Value::Number(number) => Value::Number(number.wrapping_add(1)),
        Value::Text(text) => Value::Text(text.clone()),
        Value::List(items) => Value::List(items.iter().map(child).collect()),
        Value::Object(fields) => {
            Value::Object(fields.iter().map(|(key, old)| (key.clone(), child(old))).collect())
        }
    };
    Ptr::new(cx, edited)
}

fn weigh(value: &Value) -> u64 {
    match value {
        Value::Number(number) => *number,
        Value::Text(text) => text.len() as u64,
        Value::List(items) => items.iter().fold(1, |h, item| fold(h, weigh(item))),
        Value::Object(fields) => {
            fields.iter().fold(2, |h, (key, field)| fold(h, weigh(field) ^ key.len() as u64))
        }
    }
}

impl<'gc> State<'gc> {
    pub fn new(cx: Context<'gc>, rng: &mut Rng) -> Self {
        Self { documents: (0..DOCUMENTS).map(|_| generate(cx, rng, DEPTH)).collect() }
    }

    /// Drafts an edit of one document, and keeps one draft in four.
    pub fn step(&mut self, cx: Context<'gc>, rng: &mut Rng, s: usize) -> u64 {
        let document = &mut self.documents[rng.below(DOCUMENTS)];
        let draft = edit(cx, rng, document);
        let weight = weigh(&draft);
        if s.is_multiple_of(4) {
            *document = draft;
        }
        weight
    }
}
