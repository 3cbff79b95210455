//! A recursive evaluator whose syntax tree, scopes and closures are all in the heap.
//!
//! It collects in the middle of native recursion, although its arguments and results are bare values.

use tenure::{Gc, Mutator, Trace, call, collects, safepoint};

pub type Node<'gc> = Gc<'gc, Expr<'gc>>;

#[derive(Clone, Copy, Trace)]
pub enum Expr<'gc> {
    Atom(Atom<'gc>),
    Binary(Operator, Node<'gc>, Node<'gc>),
    /// The condition, and the results if it is not zero and if it is.
    If(Node<'gc>, Node<'gc>, Node<'gc>),
    Call(Node<'gc>, Node<'gc>),
}

#[derive(Clone, Copy, Trace)]
pub enum Atom<'gc> {
    Int(i64),
    /// The argument of the function so many levels out.
    Argument(usize),
    /// That function itself, for recursion.
    Callee(usize),
    Function(Node<'gc>),
}

#[derive(Clone, Copy, Trace)]
pub enum Operator {
    Add,
    Subtract,
    Less,
}

impl Operator {
    pub fn apply(self, left: i64, right: i64) -> i64 {
        match self {
            Self::Add => left.wrapping_add(right),
            Self::Subtract => left.wrapping_sub(right),
            Self::Less => (left < right).into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Trace)]
pub enum Error {
    NotANumber,
    NotAFunction,
    Unbound,
}

#[derive(Clone, Copy, Trace)]
pub enum Value<'gc> {
    Int(i64),
    Closure(Gc<'gc, Closure<'gc>>),
    /// Whatever else the program that embeds the evaluator has.
    #[expect(dead_code, reason = "the benchmark sets the size of a value with it")]
    Host(super::Host),
}

#[derive(Trace)]
pub struct Closure<'gc> {
    body: Node<'gc>,
    scope: Scope<'gc>,
}

pub type Scope<'gc> = Option<Gc<'gc, Call<'gc>>>;

#[derive(Trace)]
pub struct Call<'gc> {
    callee: Gc<'gc, Closure<'gc>>,
    argument: Value<'gc>,
}

impl Value<'_> {
    pub fn int(self) -> Result<i64, Error> {
        if let Self::Int(int) = self { Ok(int) } else { Err(Error::NotANumber) }
    }
}

/// Every node is a call, and any call may collect. The locals in brackets are those needed afterwards.
#[collects]
pub fn evaluate<'gc>(
    m: &'gc mut Mutator,
    node: Node<'gc>,
    mut scope: Scope<'gc>,
) -> Result<Value<'gc>, Error> {
    match *node {
        Expr::Atom(atom) => value_of_atom(m, atom, scope),
        Expr::Binary(operator, left, mut right) => {
            let left = call!(m, [right, scope], evaluate(left, scope))?.int()?;
            let right = call!(m, [], evaluate(right, scope))?.int()?;
            Ok(Value::Int(operator.apply(left, right)))
        }
        Expr::If(condition, mut then, mut otherwise) => {
            let is_true = call!(m, [then, otherwise, scope], evaluate(condition, scope))?.int()? != 0;
            call!(m, [], evaluate(if is_true { then } else { otherwise }, scope))
        }
        Expr::Call(function, mut argument) => {
            let Value::Closure(mut callee) = call!(m, [argument, scope], evaluate(function, scope))? else {
                return Err(Error::NotAFunction);
            };
            let mut argument = call!(m, [callee], evaluate(argument, scope))?;
            safepoint!(m, callee, argument);
            call!(m, [], evaluate(callee.body, Some(Gc::new(m, Call { callee, argument }))))
        }
    }
}

#[inline(always)]
fn value_of_atom<'gc>(m: &'gc Mutator, atom: Atom<'gc>, scope: Scope<'gc>) -> Result<Value<'gc>, Error> {
    let call = |levels| (0..levels).fold(scope, |scope, _| scope?.callee.scope).ok_or(Error::Unbound);
    Ok(match atom {
        Atom::Int(int) => Value::Int(int),
        Atom::Argument(levels) => call(levels)?.argument,
        Atom::Callee(levels) => Value::Closure(call(levels)?.callee),
        Atom::Function(body) => Value::Closure(Gc::new(m, Closure { body, scope })),
    })
}
