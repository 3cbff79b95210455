//! A recursive evaluator whose syntax tree, scopes and closures are all in the heap.
//!
//! It collects in the middle of native recursion. Pointers go into a call that may collect, and come out
//! of it, in a [`Root`]; `carry!` roots the locals that are needed afterwards.

use tenure::{Gc, Mutator, Root, Trace, carry, safepoint};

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

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Error {
    NotANumber,
    NotAFunction,
    Unbound,
}

#[derive(Clone, Copy, Trace)]
pub enum Value<'gc> {
    Int(i64),
    Closure(Gc<'gc, Closure<'gc>>),
}

#[derive(Trace)]
pub struct Closure<'gc> {
    pub body: Node<'gc>,
    scope: Scope<'gc>,
}

pub type Scope<'gc> = Option<Gc<'gc, Call<'gc>>>;

#[derive(Trace)]
pub struct Call<'gc> {
    pub callee: Gc<'gc, Closure<'gc>>,
    pub argument: Value<'gc>,
}

impl Value<'_> {
    pub fn int(self) -> Result<i64, Error> {
        if let Self::Int(int) = self { Ok(int) } else { Err(Error::NotANumber) }
    }
}

/// A node, and the scope to evaluate it in.
pub type Task = Root<(Node<'static>, Scope<'static>)>;

pub fn evaluate(m: &mut Mutator, task: Task) -> Result<Root<Value<'static>>, Error> {
    let (mut node, mut scope) = task.into_inner(m);

    /// The value of a child. The locals in brackets are still valid afterwards.
    macro_rules! value_of {
        ($child:ident, $kept:tt) => {
            match without_collecting(m, $child, scope)? {
                Some(value) => value,
                None => carry!(m, $kept, evaluate(m, m.root(($child, scope))))?.into_inner(m),
            }
        };
    }

    // What is in tail position goes round this loop, and so takes no native stack.
    loop {
        match *node {
            Expr::Atom(atom) => return Ok(m.root(value_of_atom(m, atom, scope)?)),
            Expr::Binary(operator, left, mut right) => {
                let left = value_of!(left, [scope, right]).int()?;
                let right = value_of!(right, []).int()?;
                return Ok(m.root(Value::Int(operator.apply(left, right))));
            }
            Expr::If(condition, mut then, mut otherwise) => {
                let is_true = value_of!(condition, [scope, then, otherwise]).int()? != 0;
                node = if is_true { then } else { otherwise };
            }
            Expr::Call(function, mut argument) => {
                let Value::Closure(mut callee) = value_of!(function, [scope, argument]) else {
                    return Err(Error::NotAFunction);
                };
                let argument = value_of!(argument, [callee]);
                (node, scope) = (callee.body, Some(Gc::new(m, Call { callee, argument })));
                safepoint!(m, node, scope);
            }
        }
    }
}

/// Most children are atoms, or an operator on two. Those need only `&Mutator`, and so no roots.
#[inline(always)]
fn without_collecting<'gc>(
    m: &'gc Mutator,
    node: Node<'gc>,
    scope: Scope<'gc>,
) -> Result<Option<Value<'gc>>, Error> {
    match *node {
        Expr::Atom(atom) => value_of_atom(m, atom, scope).map(Some),
        Expr::Binary(operator, left, right) => {
            let (Expr::Atom(left), Expr::Atom(right)) = (*left, *right) else { return Ok(None) };
            let left = value_of_atom(m, left, scope)?.int()?;
            Ok(Some(Value::Int(operator.apply(left, value_of_atom(m, right, scope)?.int()?))))
        }
        _ => Ok(None),
    }
}

#[inline(always)]
pub fn value_of_atom<'gc>(m: &'gc Mutator, atom: Atom<'gc>, scope: Scope<'gc>) -> Result<Value<'gc>, Error> {
    let call = |levels| (0..levels).fold(scope, |scope, _| scope?.callee.scope).ok_or(Error::Unbound);
    Ok(match atom {
        Atom::Int(int) => Value::Int(int),
        Atom::Argument(levels) => call(levels)?.argument,
        Atom::Callee(levels) => Value::Closure(call(levels)?.callee),
        Atom::Function(body) => Value::Closure(Gc::new(m, Closure { body, scope })),
    })
}
