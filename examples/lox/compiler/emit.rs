//! Adding instructions and constants to the current function, within the language's limits.

use super::{Compiler, Role};
use crate::bytecode::{Literal, Op, Prototype};

const MAX_CONSTANTS: usize = 256;
const MAX_JUMP_BYTES: usize = u16::MAX as usize;

/// A place in the code.
#[derive(Clone, Copy)]
pub struct Mark {
    index: usize,
    book_bytes: usize,
}

/// The bytes that the book spends on `op`, and how it changes the stack's height if it does not jump.
fn costs(op: Op) -> (usize, isize) {
    use Op::*;
    match op {
        Nil | Bool(_) => (1, 1),
        Not | Negate => (1, 0),
        Pop | Print | CloseUpvalue | Return | Inherit => (1, -1),
        Equal | Less | Greater | Add | Subtract | Multiply | Divide => (1, -1),
        Constant(_) | Small(_) => (2, 1),
        GetLocal(_) | GetUpvalue(_) | GetGlobal(_) | Closure { .. } | Class { .. } => (2, 1),
        SetLocal(_) | SetUpvalue(_) | SetGlobal(_) | GetProperty { .. } => (2, 0),
        DefineGlobal(_) | SetProperty { .. } | GetSuper { .. } | Method { .. } => (2, -1),
        NotEqual | NotLess | NotGreater => (2, -1),
        Jump(_) | Loop(_) => (3, 0),
        JumpIfFalse(_) | And(_) => (3, -1),
        Or(_) => (6, -1),
        Call { arguments } => (2, -isize::from(arguments)),
        Invoke { arguments, .. } => (3, -isize::from(arguments)),
        SuperInvoke { arguments, .. } => (3, -isize::from(arguments) - 1),
        _ => unreachable!("the parts of a fused instruction are emitted instead"),
    }
}

/// One instruction that does the work of two. At most one of them can fail.
fn fuse(first: Op, second: Op) -> Option<Op> {
    use Op::*;
    Some(match (first, second) {
        (Small(number), Add) => AddSmall(number),
        (Small(number), Subtract) => SubtractSmall(number),
        (Small(number), Less) => LessThanSmall(number),
        (SetLocal(slot), Pop) => PopToLocal(slot),
        (SetGlobal(slot), Pop) => PopToGlobal(slot),
        (SetProperty { name }, Pop) => PopToProperty { name },
        (Nil, Return) => ReturnNil,
        (GetLocal(slot), Return) => ReturnLocal(slot),
        (GetLocal(slot), GetProperty { name }) => GetPropertyOfLocal { slot, name },
        _ => return None,
    })
}

impl<'s> Compiler<'s, '_> {
    pub fn emit(&mut self, op: Op) {
        let (mut line, (bytes, growth)) = (self.previous.line, costs(op));
        let function = self.function();
        function.book_bytes += bytes;
        function.height += growth;
        function.prototype.slots = function.prototype.slots.max(function.height.max(0).cast_unsigned());
        let Prototype { code, lines, .. } = &mut function.prototype;
        let fused = code[function.last_mark..].last().and_then(|&last| fuse(last, op));
        if fused.is_some() {
            code.pop();
            let first_line = lines.pop();
            // An error names the line of the part that can fail.
            line = first_line.filter(|_| matches!(op, Op::Pop)).unwrap_or(line);
        }
        code.push(fused.unwrap_or(op));
        lines.push(line);
    }

    pub fn emit_implicit_return(&mut self) {
        let result = if self.function().role == Role::Initializer { Op::GetLocal(0) } else { Op::Nil };
        self.emit(result);
        self.emit(Op::Return);
    }

    pub fn here(&mut self) -> Mark {
        let function = self.function();
        function.last_mark = function.prototype.code.len();
        Mark { index: function.last_mark, book_bytes: function.book_bytes }
    }

    /// Emits a forward jump, whose target [`Self::land`] sets.
    pub fn emit_jump(&mut self, jump: fn(u32) -> Op) -> Mark {
        self.emit(jump(0));
        let after = self.here();
        // After a conditional jump, the book pops the condition with an instruction of its own.
        self.function().book_bytes += usize::from(!matches!(jump(0), Op::Jump(_)));
        after
    }

    /// Makes the jump that ends at `from` come here.
    pub fn land(&mut self, from: Mark) {
        let here = self.here();
        if here.book_bytes - from.book_bytes > MAX_JUMP_BYTES {
            self.error("Too much code to jump over.");
        }
        let function = self.function();
        let jump = &mut function.prototype.code[from.index - 1];
        // The book pops it at the target, too.
        function.book_bytes += usize::from(matches!(jump, Op::JumpIfFalse(_)));
        if let Op::Jump(target) | Op::JumpIfFalse(target) | Op::And(target) | Op::Or(target) = jump {
            *target = here.index as u32;
        }
    }

    pub fn emit_loop(&mut self, start: Mark) {
        self.emit(Op::Loop(start.index as u32));
        if self.here().book_bytes - start.book_bytes > MAX_JUMP_BYTES {
            self.error("Loop body too large.");
        }
    }

    pub fn emit_literal(&mut self, literal: Literal<'s>) {
        if let Literal::Number(number) = literal
            && f64::from(number as f32) == number
        {
            self.count_constant();
            return self.emit(Op::Small(number as f32));
        }
        let index = self.add_constant(literal, |prototype| &mut prototype.literals);
        self.emit(Op::Constant(index));
    }

    pub fn emit_closure(&mut self, inner: Prototype<'s>) {
        self.function().book_bytes += 2 * inner.captures.len();
        let function = self.add_constant(inner, |prototype| &mut prototype.functions);
        self.emit(Op::Closure { function });
    }

    /// The index of the name that was just read.
    pub fn add_name(&mut self) -> u8 {
        self.add_constant(self.previous.text, |prototype| &mut prototype.names)
    }

    /// The book keeps all kinds in one table, so their total is what is limited.
    fn add_constant<T>(
        &mut self,
        constant: T,
        table: for<'p> fn(&'p mut Prototype<'s>) -> &'p mut Vec<T>,
    ) -> u8 {
        self.count_constant();
        let table = table(&mut self.function().prototype);
        table.push(constant);
        (table.len() - 1) as u8
    }

    pub fn count_constant(&mut self) {
        self.function().book_constants += 1;
        if self.function().book_constants > MAX_CONSTANTS {
            self.error("Too many constants in one chunk.");
        }
    }
}
