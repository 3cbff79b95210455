//! Expressions, by precedence climbing.

use super::scanner::Kind;
use super::{Class, Compiler};
use crate::bytecode::{Literal, Op};

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Precedence {
    None,
    Assignment,
    Or,
    And,
    Equality,
    Comparison,
    Term,
    Factor,
    Unary,
    Call,
}

fn infix_precedence(kind: Kind) -> Precedence {
    match kind {
        Kind::Or => Precedence::Or,
        Kind::And => Precedence::And,
        Kind::EqualEqual | Kind::BangEqual => Precedence::Equality,
        Kind::Less | Kind::LessEqual | Kind::Greater | Kind::GreaterEqual => Precedence::Comparison,
        Kind::Plus | Kind::Minus => Precedence::Term,
        Kind::Star | Kind::Slash => Precedence::Factor,
        Kind::LeftParen | Kind::Dot => Precedence::Call,
        _ => Precedence::None,
    }
}

impl Compiler<'_, '_> {
    pub fn expression(&mut self) {
        self.operand(Precedence::Assignment);
    }

    /// Compiles an expression whose operators bind at least as tightly as `least`.
    fn operand(&mut self, least: Precedence) {
        self.nested(|this| {
            let can_assign = least <= Precedence::Assignment;
            this.advance();
            if !this.prefix(can_assign) {
                return this.error("Expect expression.");
            }
            while least <= infix_precedence(this.current.kind) {
                this.advance();
                this.infix(can_assign);
            }
            if can_assign && this.eat(Kind::Equal) {
                this.error("Invalid assignment target.");
            }
        });
    }

    /// Returns whether the token that was just read can start an expression.
    fn prefix(&mut self, can_assign: bool) -> bool {
        let text = self.previous.text;
        match self.previous.kind {
            Kind::Nil => self.emit(Op::Nil),
            Kind::True => self.emit(Op::Bool(true)),
            Kind::False => self.emit(Op::Bool(false)),
            Kind::Number => {
                let number = String::from_utf8_lossy(text).parse().expect("the scanner saw digits");
                self.emit_literal(Literal::Number(number));
            }
            Kind::String => self.emit_literal(Literal::Text(&text[1..text.len() - 1])),
            Kind::Identifier => self.variable(text, can_assign),
            Kind::This if self.classes.is_empty() => self.error("Can't use 'this' outside of a class."),
            Kind::This => self.variable(text, false),
            Kind::Super => self.super_method(),
            Kind::Minus => self.operator(Precedence::Unary, Op::Negate),
            Kind::Bang => self.operator(Precedence::Unary, Op::Not),
            Kind::LeftParen => {
                self.expression();
                self.expect(Kind::RightParen, "Expect ')' after expression.");
            }
            _ => return false,
        }
        true
    }

    fn infix(&mut self, can_assign: bool) {
        match self.previous.kind {
            Kind::Or => self.short_circuit(Precedence::Or, Op::Or),
            Kind::And => self.short_circuit(Precedence::And, Op::And),
            Kind::EqualEqual => self.operator(Precedence::Comparison, Op::Equal),
            Kind::BangEqual => self.operator(Precedence::Comparison, Op::NotEqual),
            Kind::Less => self.operator(Precedence::Term, Op::Less),
            Kind::Greater => self.operator(Precedence::Term, Op::Greater),
            // As in the book, so both are true of a NaN.
            Kind::LessEqual => self.operator(Precedence::Term, Op::NotGreater),
            Kind::GreaterEqual => self.operator(Precedence::Term, Op::NotLess),
            Kind::Plus => self.operator(Precedence::Factor, Op::Add),
            Kind::Minus => self.operator(Precedence::Factor, Op::Subtract),
            Kind::Star => self.operator(Precedence::Unary, Op::Multiply),
            Kind::Slash => self.operator(Precedence::Unary, Op::Divide),
            Kind::Dot => self.property(can_assign),
            Kind::LeftParen => {
                let arguments = self.arguments();
                self.emit(Op::Call { arguments });
            }
            _ => unreachable!("it has no precedence"),
        }
    }

    fn operator(&mut self, right: Precedence, op: Op) {
        self.operand(right);
        self.emit(op);
    }

    fn short_circuit(&mut self, right: Precedence, jump: fn(u32) -> Op) {
        let skip = self.emit_jump(jump);
        self.operand(right);
        self.land(skip);
    }

    fn property(&mut self, can_assign: bool) {
        self.expect(Kind::Identifier, "Expect property name after '.'.");
        let name = self.add_name();
        let op = if can_assign && self.eat(Kind::Equal) {
            self.expression();
            Op::SetProperty { name }
        } else if self.eat(Kind::LeftParen) {
            Op::Invoke { name, arguments: self.arguments() }
        } else {
            Op::GetProperty { name }
        };
        self.emit(op);
    }

    fn super_method(&mut self) {
        match self.classes.last() {
            None => self.error("Can't use 'super' outside of a class."),
            Some(Class { has_superclass: false }) => {
                self.error("Can't use 'super' in a class with no superclass.")
            }
            Some(_) => {}
        }
        self.expect(Kind::Dot, "Expect '.' after 'super'.");
        self.expect(Kind::Identifier, "Expect superclass method name.");
        let name = self.add_name();
        self.variable(b"this", false);
        let op = if self.eat(Kind::LeftParen) {
            Op::SuperInvoke { name, arguments: self.arguments() }
        } else {
            Op::GetSuper { name }
        };
        self.variable(b"super", false);
        self.emit(op);
    }

    fn arguments(&mut self) -> u8 {
        let mut count = 0_u8;
        let mut has_more = self.current.kind != Kind::RightParen;
        while has_more {
            self.expression();
            if count == u8::MAX {
                self.error("Can't have more than 255 arguments.");
            }
            count = count.wrapping_add(1);
            has_more = self.eat(Kind::Comma);
        }
        self.expect(Kind::RightParen, "Expect ')' after arguments.");
        count
    }
}
