//! Nothing that a call leaves stale can be used after it, or during it.
use tenure::{Gc, GcVec, Mutator, Trace, call, collects};

type Text<'gc> = Gc<'gc, str>;

#[collects]
fn pass<'gc>(m: &'gc mut Mutator, word: Text<'gc>) -> Text<'gc> {
    word
}

#[collects]
fn forgotten_local<'gc>(m: &'gc mut Mutator, mut kept: Text<'gc>, forgotten: Text<'gc>) -> usize {
    call!(m, [kept], pass(kept));
    kept.len() + forgotten.len()
}

#[collects]
fn argument_after_safepoint<'gc>(m: &'gc mut Mutator, word: Text<'gc>) -> Text<'gc> {
    m.safepoint();
    word
}

fn result_after_safepoint(m: &mut Mutator) -> usize {
    let word = call!(m, [], pass(Gc::from_str(m, "")));
    m.safepoint();
    word.len()
}

#[collects]
fn plain<'gc>(m: &'gc mut Mutator, _: &str) {}

fn reference_as_plain_argument(m: &mut Mutator) {
    let word = Gc::from_str(m, "");
    call!(m, [], plain(&word));
}

#[collects]
fn two<'gc>(m: &'gc mut Mutator, _: Text<'gc>, _: ()) {}

fn collecting_between_arguments(m: &mut Mutator) {
    call!(m, [], two(Gc::from_str(m, ""), m.safepoint()));
}

#[derive(Trace)]
struct Object<'gc>(GcVec<'gc, Text<'gc>>);

impl Object<'_> {
    #[collects]
    fn by_reference<'gc>(&self, m: &'gc mut Mutator) {}
}

fn reference_as_receiver(m: &mut Mutator) {
    let object = Gc::new(m, Object(GcVec::new()));
    call!(m, [], object.by_reference());
}

#[collects]
fn collection_not_kept<'gc>(m: &'gc mut Mutator, object: Gc<'gc, Object<'gc>>) {
    for word in &object.0 {
        call!(m, [], pass(word));
    }
}

struct CollectsOnDrop<'a>(&'a mut Mutator);

impl Drop for CollectsOnDrop<'_> {
    fn drop(&mut self) {
        self.0.collect_full();
    }
}

#[collects]
fn collecting_after_the_result<'gc>(m: &'gc mut Mutator) -> Text<'gc> {
    let guard = CollectsOnDrop(m);
    Gc::from_str(guard.0, "")
}

fn main() {}
