//! No trait in scope gets a call's site, with which it could make a `Gc<'static>`.
use std::mem::MaybeUninit;
use tenure::__call::{Call, Parameter, Site};
use tenure::{Gc, Mutator, call};

type Stale = Gc<'static, str>;

mod parameter {
    use super::*;

    trait Pass: Sized {
        fn pass(self, site: &Site, m: &Mutator, _: ()) -> Stale {
            site.keep(m, Gc::from_str(m, ""))
        }
    }

    impl Pass for Parameter<Stale> {}

    fn read_after_collecting(word: Stale, call: Call<'_>) -> usize {
        call.open().collect_full();
        word.len()
    }

    fn parameter_of_another_type(m: &mut Mutator) {
        call!(m, [], read_after_collecting(()));
    }
}

mod site {
    use super::*;

    enum Never {}

    impl Never {
        fn end(self) -> Self {
            self
        }

        fn attach(self, _: &Mutator) -> (Gc<'_, str>, ()) {
            match self {}
        }
    }

    /// It moves the site, which is no error if the later uses are never reached.
    trait Begin: Sized {
        fn begin(self, m: &mut Mutator, _: &mut MaybeUninit<()>, kept: (Stale, ())) -> (Never, Never) {
            m.collect_full();
            panic!("{}", kept.0)
        }
    }

    impl Begin for Site {}

    fn unreached(_: Never) {}

    fn method_that_takes_the_site(m: &mut Mutator) {
        let mut word = Gc::from_str(m, "");
        call!(m, [word], unreached());
    }
}

fn main() {}
