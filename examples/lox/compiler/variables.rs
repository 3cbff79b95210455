//! Scopes, and which variable a name means.

use super::Compiler;
use super::scanner::Kind;
use crate::bytecode::{Capture, Op};

const MAX_LOCALS: usize = 256;
const MAX_UPVALUES: usize = 256;

pub struct Local<'s> {
    pub name: &'s [u8],
    /// `None` until its initializer has been compiled.
    pub depth: Option<usize>,
    pub is_captured: bool,
}

impl<'s> Compiler<'s, '_> {
    pub fn begin_scope(&mut self) {
        self.function().scope_depth += 1;
    }

    pub fn end_scope(&mut self) {
        self.function().scope_depth -= 1;
        let outer = Some(self.function().scope_depth);
        while let Some(local) = self.function().locals.pop_if(|local| local.depth > outer) {
            self.emit(if local.is_captured { Op::CloseUpvalue } else { Op::Pop });
        }
    }

    /// Reads the name of a new variable, and declares it.
    pub fn new_variable(&mut self, message: &str) -> &'s [u8] {
        self.expect(Kind::Identifier, message);
        self.declare(self.previous.text);
        if self.function().scope_depth == 0 {
            self.count_constant();
        }
        self.previous.text
    }

    pub fn declare(&mut self, name: &'s [u8]) {
        let function = self.function();
        let scope = function.scope_depth;
        if scope == 0 {
            return;
        }
        let is_in_scope = |local: &&Local| local.depth.is_none_or(|depth| depth >= scope);
        if function.locals.iter().rev().take_while(is_in_scope).any(|local| local.name == name) {
            self.error("Already a variable with this name in this scope.");
        }
        if self.function().locals.len() == MAX_LOCALS {
            return self.error("Too many local variables in function.");
        }
        self.function().locals.push(Local { name, depth: None, is_captured: false });
    }

    /// Gives the variable that was just declared the value on top of the stack.
    pub fn define(&mut self, name: &[u8]) {
        if self.function().scope_depth > 0 {
            return self.mark_initialized();
        }
        let slot = self.globals.slot(name);
        self.emit(Op::DefineGlobal(slot));
    }

    pub fn mark_initialized(&mut self) {
        let function = self.function();
        if let (depth @ 1.., Some(local)) = (function.scope_depth, function.locals.last_mut()) {
            local.depth = Some(depth);
        }
    }

    /// Compiles a read of the variable, or an assignment to it.
    pub fn variable(&mut self, name: &[u8], can_assign: bool) {
        let (get, set) = match self.resolve(self.functions.len() - 1, name) {
            Some(Capture::Local(slot)) => (Op::GetLocal(slot), Op::SetLocal(slot)),
            Some(Capture::Upvalue(index)) => (Op::GetUpvalue(index), Op::SetUpvalue(index)),
            None => {
                self.count_constant();
                let slot = self.globals.slot(name);
                (Op::GetGlobal(slot), Op::SetGlobal(slot))
            }
        };
        if can_assign && self.eat(Kind::Equal) {
            self.expression();
            self.emit(set);
        } else {
            self.emit(get);
        }
    }

    /// Where the function at `level` finds `name`, or `None` if it is global.
    fn resolve(&mut self, level: usize, name: &[u8]) -> Option<Capture> {
        let locals = &self.functions[level].locals;
        if let Some(slot) = locals.iter().rposition(|local| local.name == name) {
            if locals[slot].depth.is_none() {
                self.error("Can't read local variable in its own initializer.");
            }
            return Some(Capture::Local(slot as u8));
        }
        let capture = self.resolve(level.checked_sub(1)?, name)?;
        if let Capture::Local(slot) = capture {
            self.functions[level - 1].locals[usize::from(slot)].is_captured = true;
        }
        let captures = &mut self.functions[level].prototype.captures;
        let index = captures.iter().position(|&known| known == capture).unwrap_or(captures.len());
        if index == MAX_UPVALUES {
            self.error("Too many closure variables in function.");
        } else if index == captures.len() {
            captures.push(capture);
        }
        Some(Capture::Upvalue(index as u8))
    }
}
