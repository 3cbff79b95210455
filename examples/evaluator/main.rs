//! A recursive evaluator whose calls may collect: see `eval.rs`.
//!
//! ```text
//! cargo run --release --example evaluator
//! cargo bench --bench operations -- evaluator
//! ```
#![forbid(unsafe_code)]

mod eval;
mod programs;

use tenure::{Heap, HeapError, Mutator, call};

use eval::{Error, Node, evaluate};

/// This program adds no values of its own.
type Host = std::convert::Infallible;

fn run(m: &mut Mutator, program: impl FnOnce(&Mutator) -> Node) -> Result<i64, Error> {
    call!(m, [], evaluate(program(m), None))?.int()
}

fn main() -> Result<(), HeapError> {
    Heap::from_env()?.enter(|m| {
        println!("fibonacci(30) = {:?}", run(m, |m| programs::fibonacci(m, 30)));
        println!("doubling(21) = {:?}", run(m, |m| programs::doubling(m, 21)));
        println!("{} collections", m.stats().collections());
    });
    Ok(())
}

#[test]
fn programs_and_errors_come_out_right_when_everything_moves_at_each_call() {
    use eval::{Atom, Expr, Operator};
    use tenure::Gc;

    fn node<'gc>(m: &'gc Mutator, atom: Atom<'gc>) -> Node<'gc> {
        Gc::new(m, Expr::Atom(atom))
    }

    fn five(m: &Mutator) -> Node<'_> {
        programs::fibonacci(m, 5)
    }

    for flags in ["", "-XX:+ScavengeALot -XX:+VerifyAfterGC", "-XX:+FullGCALot -XX:+VerifyAfterGC"] {
        Heap::new(flags.parse().unwrap()).unwrap().enter(|m| {
            assert_eq!(run(m, |m| programs::fibonacci(m, 10)), Ok(55));
            assert_eq!(run(m, |m| programs::doubling(m, 5)), Ok(16));
            assert_eq!(run(m, |m| Gc::new(m, Expr::If(five(m), five(m), node(m, Atom::Int(0))))), Ok(5));
            assert_eq!(run(m, |m| Gc::new(m, Expr::Call(five(m), five(m)))), Err(Error::NotAFunction));
            let unbound =
                run(m, |m| Gc::new(m, Expr::Binary(Operator::Add, five(m), node(m, Atom::Argument(0)))));
            assert_eq!(unbound, Err(Error::Unbound));
        });
    }
}
