//! The evaluator example beside the same evaluator on `Rc`, and both again without their shortcuts.

#[path = "../../../examples/evaluator/eval.rs"]
mod eval;
#[path = "../../../examples/evaluator/programs.rs"]
mod programs;
mod rc;

use criterion::Criterion;
use tenure::{Gc, Heap, Mutator, Root};

use crate::contest::Contest;
use eval::{Call, Error, Expr, Node, Task, Value};

type Evaluate = fn(&mut Mutator, Task) -> Result<Root<Value<'static>>, Error>;

pub fn bench(criterion: &mut Criterion) {
    contest(criterion, "evaluator/fibonacci", |m| programs::fibonacci(m, 20), 6765);
    contest(criterion, "evaluator/doubling", |m| programs::doubling(m, 13), 4096);
}

fn contest(criterion: &mut Criterion, name: &str, program: fn(&Mutator) -> Node, answer: i64) {
    let mut contest = Contest::new(criterion, name);
    for (name, evaluate) in
        [("tenure", eval::evaluate as Evaluate), ("tenure, no shortcuts", root_everything)]
    {
        contest.tenure_with(
            name,
            |m| m.root(program(m)),
            |m, program, count| {
                for _ in 0..count {
                    let value = evaluate(m, Root::new(m, (program.get(m), None)));
                    assert_eq!(value.unwrap().get(m).int(), Ok(answer));
                }
            },
        );
    }
    let program = Heap::default().enter(|m| rc::translate(program(m)));
    contest
        .plain("rc", || assert_eq!(rc::evaluate::<true>(&program, &None).unwrap().int(), Ok(answer)))
        .plain("rc, no shortcuts", || {
            assert_eq!(rc::evaluate::<false>(&program, &None).unwrap().int(), Ok(answer))
        });
}

/// A call, with a root in and a root out, for every node.
fn root_everything(m: &mut Mutator, task: Task) -> Result<Root<Value<'static>>, Error> {
    let (node, scope) = task.into_inner(m);
    match *node {
        Expr::Atom(atom) => Ok(m.root(eval::value_of_atom(m, atom, scope)?)),
        Expr::Binary(operator, left, right) => {
            let right = m.root((right, scope));
            let left = root_everything(m, m.root((left, scope)))?.into_inner(m).int()?;
            let right = root_everything(m, right)?.into_inner(m).int()?;
            Ok(m.root(Value::Int(operator.apply(left, right))))
        }
        Expr::If(condition, then, otherwise) => {
            let rest = m.root((then, otherwise, scope));
            let is_true = root_everything(m, m.root((condition, scope)))?.into_inner(m).int()? != 0;
            let (then, otherwise, scope) = rest.into_inner(m);
            root_everything(m, m.root((if is_true { then } else { otherwise }, scope)))
        }
        Expr::Call(function, argument) => {
            let argument = m.root((argument, scope));
            let function = root_everything(m, m.root((function, scope)))?;
            let argument = root_everything(m, argument)?.into_inner(m);
            let Value::Closure(callee) = function.into_inner(m) else { return Err(Error::NotAFunction) };
            let body = m.root((callee.body, Some(Gc::new(m, Call { callee, argument }))));
            m.safepoint();
            root_everything(m, body)
        }
    }
}
