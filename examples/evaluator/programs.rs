//! Programs for the evaluator, which has no parser.

use tenure::{Gc, Mutator};

use super::eval::{Atom, Expr, Node, Operator};

struct Builder<'gc>(&'gc Mutator);

impl<'gc> Builder<'gc> {
    fn node(&self, expr: Expr<'gc>) -> Node<'gc> {
        Gc::new(self.0, expr)
    }

    fn atom(&self, atom: Atom<'gc>) -> Node<'gc> {
        self.node(Expr::Atom(atom))
    }

    fn call(&self, function: Node<'gc>, argument: Node<'gc>) -> Node<'gc> {
        self.node(Expr::Call(function, argument))
    }

    /// The argument of the function so many `levels` out, and then `operator` and `int`.
    fn argument_with(&self, levels: usize, operator: Operator, int: i64) -> Node<'gc> {
        self.node(Expr::Binary(operator, self.atom(Atom::Argument(levels)), self.atom(Atom::Int(int))))
    }

    /// That function, called with `less` taken off its argument.
    fn recur(&self, levels: usize, less: i64) -> Node<'gc> {
        self.call(self.atom(Atom::Callee(levels)), self.argument_with(levels, Operator::Subtract, less))
    }

    /// `f(n)` where `f = |n| if n < 2 { base } else { step }`.
    fn induction(&self, base: Node<'gc>, step: Node<'gc>, n: i64) -> Node<'gc> {
        let body = self.node(Expr::If(self.argument_with(0, Operator::Less, 2), base, step));
        self.call(self.atom(Atom::Function(body)), self.atom(Atom::Int(n)))
    }
}

/// The `n`th Fibonacci number: calls and arithmetic.
pub fn fibonacci(m: &Mutator, n: i64) -> Node<'_> {
    let b = Builder(m);
    b.induction(
        b.atom(Atom::Argument(0)),
        b.node(Expr::Binary(Operator::Add, b.recur(0, 1), b.recur(0, 2))),
        n,
    )
}

/// Two to the power of `n - 1`, by composing closures: `f(1) = |x| x + 1`, `f(n) = |x| f(n - 1)(f(n - 1)(x))`.
pub fn doubling(m: &Mutator, n: i64) -> Node<'_> {
    let b = Builder(m);
    let increment = b.atom(Atom::Function(b.argument_with(0, Operator::Add, 1)));
    let twice = b.call(b.recur(1, 1), b.call(b.recur(1, 1), b.atom(Atom::Argument(0))));
    b.call(b.induction(increment, b.atom(Atom::Function(twice)), n), b.atom(Atom::Int(0)))
}
