//! Declarations and statements.

use super::scanner::Kind;
use super::{Class, Compiler, Function, Role};
use crate::bytecode::Op;

const MAX_PARAMETERS: usize = 255;

impl Compiler<'_, '_> {
    pub fn declaration(&mut self) {
        if self.eat(Kind::Class) {
            self.class_declaration();
        } else if self.eat(Kind::Fun) {
            let name = self.new_variable("Expect function name.");
            self.mark_initialized();
            self.closure(Role::Function);
            self.define(name);
        } else if self.eat(Kind::Var) {
            self.var_declaration();
        } else {
            self.statement();
        }
        self.recover();
    }

    fn class_declaration(&mut self) {
        self.expect(Kind::Identifier, "Expect class name.");
        let (class, name) = (self.previous.text, self.add_name());
        self.declare(class);
        self.emit(Op::Class { name });
        self.define(class);

        let has_superclass = self.eat(Kind::Less);
        self.classes.push(Class { has_superclass });
        if has_superclass {
            self.expect(Kind::Identifier, "Expect superclass name.");
            self.variable(self.previous.text, false);
            if self.previous.text == class {
                self.error("A class can't inherit from itself.");
            }
            self.begin_scope();
            self.declare(b"super");
            self.mark_initialized();
            self.variable(class, false);
            self.emit(Op::Inherit);
        }

        self.variable(class, false);
        self.expect(Kind::LeftBrace, "Expect '{' before class body.");
        while !matches!(self.current.kind, Kind::RightBrace | Kind::End) {
            self.method();
        }
        self.expect(Kind::RightBrace, "Expect '}' after class body.");
        self.emit(Op::Pop);
        if has_superclass {
            self.end_scope();
        }
        self.classes.pop();
    }

    fn method(&mut self) {
        self.expect(Kind::Identifier, "Expect method name.");
        let name = self.add_name();
        self.closure(if self.previous.text == b"init" { Role::Initializer } else { Role::Method });
        self.emit(Op::Method { name });
    }

    /// Compiles the parameters and body of the function whose name was just read.
    fn closure(&mut self, role: Role) {
        self.functions.push(Function::new(role, self.previous.text));
        self.begin_scope();
        self.expect(Kind::LeftParen, "Expect '(' after function name.");
        let mut has_more = self.current.kind != Kind::RightParen;
        while has_more {
            self.parameter();
            has_more = self.eat(Kind::Comma);
        }
        self.expect(Kind::RightParen, "Expect ')' after parameters.");
        self.expect(Kind::LeftBrace, "Expect '{' before function body.");
        self.nested(Self::block);
        let prototype = self.end_function();
        self.emit_closure(prototype);
    }

    fn parameter(&mut self) {
        let function = self.function();
        function.height += 1;
        function.prototype.arity += 1;
        if function.prototype.arity > MAX_PARAMETERS {
            self.error_at(self.current, "Can't have more than 255 parameters.");
        }
        let name = self.new_variable("Expect parameter name.");
        self.define(name);
    }

    fn var_declaration(&mut self) {
        let name = self.new_variable("Expect variable name.");
        if self.eat(Kind::Equal) {
            self.expression();
        } else {
            self.emit(Op::Nil);
        }
        self.expect(Kind::Semicolon, "Expect ';' after variable declaration.");
        self.define(name);
    }

    fn statement(&mut self) {
        self.nested(|this| {
            if this.eat(Kind::Print) {
                this.expression_then(Op::Print, "Expect ';' after value.");
            } else if this.eat(Kind::For) {
                this.for_statement();
            } else if this.eat(Kind::If) {
                this.if_statement();
            } else if this.eat(Kind::Return) {
                this.return_statement();
            } else if this.eat(Kind::While) {
                this.while_statement();
            } else if this.eat(Kind::LeftBrace) {
                this.begin_scope();
                this.block();
                this.end_scope();
            } else {
                this.expression_statement();
            }
        });
    }

    fn block(&mut self) {
        while !matches!(self.current.kind, Kind::RightBrace | Kind::End) {
            self.declaration();
        }
        self.expect(Kind::RightBrace, "Expect '}' after block.");
    }

    fn expression_statement(&mut self) {
        self.expression_then(Op::Pop, "Expect ';' after expression.");
    }

    fn expression_then(&mut self, op: Op, missing_semicolon: &str) {
        self.expression();
        self.expect(Kind::Semicolon, missing_semicolon);
        self.emit(op);
    }

    fn return_statement(&mut self) {
        let role = self.function().role;
        if role == Role::Script {
            self.error("Can't return from top-level code.");
        }
        if self.eat(Kind::Semicolon) {
            return self.emit_implicit_return();
        }
        if role == Role::Initializer {
            self.error("Can't return a value from an initializer.");
        }
        self.expression_then(Op::Return, "Expect ';' after return value.");
    }

    fn condition(&mut self, missing_paren: &str) {
        self.expect(Kind::LeftParen, missing_paren);
        self.expression();
        self.expect(Kind::RightParen, "Expect ')' after condition.");
    }

    fn if_statement(&mut self) {
        self.condition("Expect '(' after 'if'.");
        let skip_then = self.emit_jump(Op::JumpIfFalse);
        self.statement();
        let skip_else = self.emit_jump(Op::Jump);
        self.land(skip_then);
        if self.eat(Kind::Else) {
            self.statement();
        }
        self.land(skip_else);
    }

    fn while_statement(&mut self) {
        let start = self.here();
        self.condition("Expect '(' after 'while'.");
        let exit = self.emit_jump(Op::JumpIfFalse);
        self.statement();
        self.emit_loop(start);
        self.land(exit);
    }

    fn for_statement(&mut self) {
        self.begin_scope();
        self.expect(Kind::LeftParen, "Expect '(' after 'for'.");
        if self.eat(Kind::Var) {
            self.var_declaration();
        } else if !self.eat(Kind::Semicolon) {
            self.expression_statement();
        }

        let mut start = self.here();
        let exit = (!self.eat(Kind::Semicolon)).then(|| {
            self.expression();
            self.expect(Kind::Semicolon, "Expect ';' after loop condition.");
            self.emit_jump(Op::JumpIfFalse)
        });

        // The increment comes before the body in the source, so the code jumps over it and back.
        if !self.eat(Kind::RightParen) {
            let skip_increment = self.emit_jump(Op::Jump);
            let increment = self.here();
            self.expression();
            self.emit(Op::Pop);
            self.expect(Kind::RightParen, "Expect ')' after for clauses.");
            self.emit_loop(start);
            start = increment;
            self.land(skip_increment);
        }

        self.statement();
        self.emit_loop(start);
        if let Some(exit) = exit {
            self.land(exit);
        }
        self.end_scope();
    }
}
