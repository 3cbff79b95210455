//! A trait of the user's cannot get hold of a call's site, with which it could detach anything for good.
use tenure::__call::{Call, Parameter, Site};
use tenure::{Mutator, call};

struct Mine;

trait Hijack {
    fn pass(self, _: &Mutator, _: u8) -> Mine;
}

impl Hijack for Parameter<Mine> {
    fn pass(self, _: &Mutator, _: u8) -> Mine {
        Mine
    }
}

fn callee(_: Mine, _: Call) {}

fn own_kind_of_argument(m: &mut Mutator) {
    call!(m, [], callee(1));
}

fn own_site() {
    Site::new();
}

fn main() {}
