//! Both evaluators on each program.

use criterion::Criterion;
use tenure::{Heap, Mutator, call};

use super::eval::{Node, Value, evaluate};
use super::{programs, rc};
use crate::contest::Contest;

pub fn bench(criterion: &mut Criterion) {
    contest(criterion, "fibonacci", |m| programs::fibonacci(m, 20), 6765);
    contest(criterion, "doubling", |m| programs::doubling(m, 13), 4096);
}

fn contest(criterion: &mut Criterion, name: &str, program: fn(&Mutator) -> Node, answer: i64) {
    let translated = Heap::default().enter(|m| rc::translate(program(m)));
    Contest::new(criterion, &format!("evaluator/{name}, {} bytes", size_of::<Value>()))
        .tenure_with(
            "tenure",
            |m| m.root(program(m)),
            |m, program, count| {
                for _ in 0..count {
                    assert_eq!(call!(m, [], evaluate(program.get(m), None)).unwrap().int(), Ok(answer));
                }
            },
        )
        .plain("rc", || assert_eq!(rc::evaluate(&translated, &None).unwrap().int(), Ok(answer)));
}
