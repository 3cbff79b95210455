//! A one-pass compiler. This file has its state, and how it reads tokens and reports errors.

mod emit;
mod expressions;
mod scanner;
mod statements;
mod variables;

use scanner::{Kind, Scanner, Token};
use variables::Local;

use crate::bytecode::{GlobalNames, Prototype};

/// How deeply statements and expressions may nest, and a native stack that holds that much.
const MAX_NESTING: usize = 20_000;
pub const STACK_SIZE: usize = MAX_NESTING * (4 << 10);

/// Returns the script as a function, or a line for each error.
pub fn compile<'s>(source: &'s [u8], globals: &mut GlobalNames) -> Result<Prototype<'s>, Vec<String>> {
    let start = Token { kind: Kind::End, text: b"", line: 1 };
    let mut compiler = Compiler {
        scanner: Scanner::new(source),
        previous: start,
        current: start,
        errors: Vec::new(),
        mode: Mode::Reporting,
        nesting: 0,
        functions: vec![Function::new(Role::Script, b"")],
        classes: Vec::new(),
        globals,
    };
    compiler.advance();
    while !compiler.eat(Kind::End) {
        compiler.declaration();
    }
    let script = compiler.end_function();
    if compiler.errors.is_empty() { Ok(script) } else { Err(compiler.errors) }
}

struct Compiler<'s, 'g> {
    scanner: Scanner<'s>,
    previous: Token<'s>,
    current: Token<'s>,
    errors: Vec<String>,
    mode: Mode,
    nesting: usize,
    /// The functions and classes that enclose the current token, outermost first.
    functions: Vec<Function<'s>>,
    classes: Vec<Class>,
    globals: &'g mut GlobalNames,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Reporting,
    /// Errors are likely to be echoes of the last one until the next statement.
    Recovering,
    GivenUp,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Script,
    Function,
    Method,
    Initializer,
}

struct Function<'s> {
    role: Role,
    prototype: Prototype<'s>,
    locals: Vec<Local<'s>>,
    scope_depth: usize,
    /// The stack slots in use after the last instruction.
    height: isize,
    /// A jump may land at this instruction, so it is not fused with the one before.
    last_mark: usize,
    /// What the book's compiler would have emitted by now. The language's limits are in these units.
    book_bytes: usize,
    book_constants: usize,
}

impl<'s> Function<'s> {
    fn new(role: Role, name: &'s [u8]) -> Self {
        let receiver: &[u8] = if matches!(role, Role::Method | Role::Initializer) { b"this" } else { b"" };
        Self {
            role,
            prototype: Prototype { name, ..Prototype::default() },
            locals: vec![Local { name: receiver, depth: Some(0), is_captured: false }],
            scope_depth: 0,
            height: 1,
            last_mark: 0,
            book_bytes: 0,
            book_constants: 0,
        }
    }
}

struct Class {
    has_superclass: bool,
}

impl<'s> Compiler<'s, '_> {
    fn function(&mut self) -> &mut Function<'s> {
        self.functions.last_mut().expect("the script is a function")
    }

    fn end_function(&mut self) -> Prototype<'s> {
        self.emit_implicit_return();
        self.functions.pop().expect("one was begun").prototype
    }

    fn advance(&mut self) {
        self.previous = self.current;
        loop {
            self.current = self.scanner.next_token();
            let Kind::Error(message) = self.current.kind else { return };
            self.error_at(self.current, message);
        }
    }

    fn eat(&mut self, kind: Kind) -> bool {
        let is_next = self.current.kind == kind;
        if is_next {
            self.advance();
        }
        is_next
    }

    fn expect(&mut self, kind: Kind, message: &str) {
        if !self.eat(kind) {
            self.error_at(self.current, message);
        }
    }

    fn error(&mut self, message: &str) {
        self.error_at(self.previous, message);
    }

    fn error_at(&mut self, token: Token, message: &str) {
        if self.mode != Mode::Reporting {
            return;
        }
        self.mode = Mode::Recovering;
        let place = match token.kind {
            Kind::End => " at end".into(),
            Kind::Error(_) => String::new(),
            _ => format!(" at '{}'", String::from_utf8_lossy(token.text)),
        };
        self.errors.push(format!("[line {}] Error{place}: {message}", token.line));
    }

    /// After an error, skips to what looks like the start of a statement.
    fn recover(&mut self) {
        use Kind::*;
        if self.mode != Mode::Recovering {
            return;
        }
        self.mode = Mode::Reporting;
        while self.previous.kind != Semicolon
            && !matches!(self.current.kind, End | Class | Fun | Var | For | If | While | Print | Return)
        {
            self.advance();
        }
    }

    /// Runs `parse` one level deeper, or refuses source that would overflow the native stack.
    fn nested(&mut self, parse: impl FnOnce(&mut Self)) {
        if self.nesting == MAX_NESTING {
            self.error_at(self.current, "Too much nesting.");
            self.mode = Mode::GivenUp;
            self.scanner = Scanner::new(b"");
            return self.advance();
        }
        self.nesting += 1;
        parse(self);
        self.nesting -= 1;
    }
}
