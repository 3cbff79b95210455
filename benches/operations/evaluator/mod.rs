//! The evaluator example beside the same evaluator on `Rc`, with values of two sizes.
#![expect(clippy::duplicate_mod, reason = "each size compiles the same sources")]

use criterion::Criterion;

macro_rules! with_values {
    ($module:ident, $host:ty, $bytes:literal) => {
        #[path = "."]
        mod $module {
            #[path = "../../../examples/evaluator/eval.rs"]
            mod eval;
            #[path = "../../../examples/evaluator/programs.rs"]
            mod programs;
            mod rc;
            pub mod run;

            type Host = $host;

            const _: () = assert!(size_of::<eval::Value>() == $bytes && size_of::<rc::Value>() == $bytes);
        }
    };
}

with_values!(narrow, std::convert::Infallible, 16);
with_values!(wide, [u64; 4], 40);

pub fn bench(criterion: &mut Criterion) {
    narrow::run::bench(criterion);
    wide::run::bench(criterion);
}
