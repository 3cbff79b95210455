//! Each program in `cases` must be refused, with the errors in the `.stderr` file beside it.
//!
//! After a change, run `TRYBUILD=overwrite cargo test -p tenure-compile-fail` and read the diff: a
//! case that fails for another reason proves nothing. This is a package of its own so that the
//! messages do not depend on which features of `tenure` are on.

#![forbid(unsafe_code)]

use tenure::{Gc, Heap, Trace};
use tenure_compile_fail::replace_with;

#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "the expected messages are those of Rust 1.95")]
fn unsound_programs_are_refused() {
    trybuild::TestCases::new().compile_fail("cases/*.rs");
}

/// These errors come only when code is generated, which `trybuild` does if some case is to pass.
#[test]
#[rustversion::attr(not(stable(1.95)), ignore = "the expected messages are those of Rust 1.95")]
fn unseen_local_values_are_refused() {
    let cases = trybuild::TestCases::new();
    cases.pass("instantiated/local_seen.rs");
    cases.compile_fail("instantiated/local_unseen.rs");
}

#[test]
fn a_field_retyped_after_the_derive_is_traced() {
    #[derive(Trace)]
    #[replace_with(struct Retyped<'gc> { field: Gc<'gc, u64> })]
    struct Retyped<'gc> {
        field: u64,
    }

    Heap::default().enter(|m| {
        let root = m.root(Gc::new(m, Retyped { field: Gc::new(m, 7) }));
        let before = std::ptr::from_ref::<u64>(&root.get(m).field).addr();
        m.collect_minor();
        let field = root.get(m).field;
        assert_ne!(std::ptr::from_ref::<u64>(&field).addr(), before);
        assert_eq!(*field, 7);
    });
}
