//! A callee that is written without the attribute gains nothing.
use tenure::__call::{Argument, Call, During, Outcome, Plain};
use tenure::{Gc, Mutator, call};

type Text<'call> = Argument<'call, Gc<'static, str>>;

fn keep_argument<'call>(word: Text<'call>, _: Call<'call>) -> Text<'call> {
    word
}

fn argument_outlives_its_call(m: &mut Mutator) {
    let stale = call!(m, [], keep_argument(Gc::from_str(m, "")));
    drop(stale);
}

fn open_with_a_later_call<'call>(word: Text<'call>, call: Call<'call>) {
    let m = call.open();
    m.collect_full();
    call!(m, [], (|later: Call<'_>| drop(later.receive(word)))());
}

fn receive_after_opening<'call>(word: Text<'call>, call: Call<'call>) {
    call.open().collect_full();
    call.receive(word);
}

fn detach_as_static(m: &Mutator, value: Option<Gc<'static, str>>) {
    Outcome::of(&value).detach(During::<'static>::of(m), value);
}

struct Stash<'call>(Option<&'call mut Mutator>);

impl Drop for Stash<'_> {
    fn drop(&mut self) {}
}

fn stash_and_panic<'call>(stash: Plain<&mut Stash<'call>>, call: Call<'call>) -> std::convert::Infallible {
    stash.0.0 = Some(call.open());
    panic!()
}

fn mutator_outlives_a_panic(m: &mut Mutator) {
    let mut stash = Stash(None);
    call!(m, [], stash_and_panic(&mut stash));
}

fn main() {}
