//! The evaluator on `Rc`. It borrows nodes and scopes, so it counts a reference only to keep one.

use std::rc::Rc;

use super::eval::{self, Error, Operator};

pub enum Expr {
    Atom(Atom),
    Binary(Operator, Rc<Expr>, Rc<Expr>),
    If(Rc<Expr>, Rc<Expr>, Rc<Expr>),
    Call(Rc<Expr>, Rc<Expr>),
}

pub enum Atom {
    Int(i64),
    Argument(usize),
    Callee(usize),
    Function(Rc<Expr>),
}

#[derive(Clone)]
pub enum Value {
    Int(i64),
    Closure(Rc<Closure>),
    #[expect(dead_code, reason = "it only sets the size")]
    Host(super::Host),
}

pub struct Closure {
    body: Rc<Expr>,
    scope: Scope,
}

type Scope = Option<Rc<Call>>;

pub struct Call {
    callee: Rc<Closure>,
    argument: Value,
}

impl Value {
    pub fn int(self) -> Result<i64, Error> {
        if let Self::Int(int) = self { Ok(int) } else { Err(Error::NotANumber) }
    }
}

pub fn translate(node: eval::Node) -> Rc<Expr> {
    Rc::new(match *node {
        eval::Expr::Atom(atom) => Expr::Atom(match atom {
            eval::Atom::Int(int) => Atom::Int(int),
            eval::Atom::Argument(levels) => Atom::Argument(levels),
            eval::Atom::Callee(levels) => Atom::Callee(levels),
            eval::Atom::Function(body) => Atom::Function(translate(body)),
        }),
        eval::Expr::Binary(operator, left, right) => {
            Expr::Binary(operator, translate(left), translate(right))
        }
        eval::Expr::If(test, then, otherwise) => {
            Expr::If(translate(test), translate(then), translate(otherwise))
        }
        eval::Expr::Call(function, argument) => Expr::Call(translate(function), translate(argument)),
    })
}

pub fn evaluate(mut node: &Expr, scope: &Scope) -> Result<Value, Error> {
    loop {
        match node {
            Expr::Atom(atom) => return value_of_atom(atom, scope),
            Expr::Binary(operator, left, right) => {
                let left = evaluate(left, scope)?.int()?;
                return Ok(Value::Int(operator.apply(left, evaluate(right, scope)?.int()?)));
            }
            Expr::If(condition, then, otherwise) => {
                node = if evaluate(condition, scope)?.int()? != 0 { then } else { otherwise };
            }
            Expr::Call(function, argument) => {
                let Value::Closure(callee) = evaluate(function, scope)? else {
                    return Err(Error::NotAFunction);
                };
                let scope = Some(Rc::new(Call { argument: evaluate(argument, scope)?, callee }));
                return evaluate(&call(&scope, 0)?.callee.body, &scope);
            }
        }
    }
}

#[inline(always)]
fn value_of_atom(atom: &Atom, scope: &Scope) -> Result<Value, Error> {
    Ok(match atom {
        Atom::Int(int) => Value::Int(*int),
        Atom::Argument(levels) => call(scope, *levels)?.argument.clone(),
        Atom::Callee(levels) => Value::Closure(Rc::clone(&call(scope, *levels)?.callee)),
        Atom::Function(body) => {
            Value::Closure(Rc::new(Closure { body: Rc::clone(body), scope: scope.clone() }))
        }
    })
}

#[inline(always)]
fn call(scope: &Scope, levels: usize) -> Result<&Call, Error> {
    (0..levels).fold(scope.as_deref(), |scope, _| scope?.callee.scope.as_deref()).ok_or(Error::Unbound)
}
