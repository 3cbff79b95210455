//! What the compiler hands to the VM.

use std::collections::HashMap;

use tenure::Trace;

/// One instruction. Jumps hold the index of their target; a `name` indexes the function's names.
#[derive(Clone, Copy, Trace)]
#[trace(leaf)]
pub enum Op {
    Constant(u8),
    /// A number that needs no more precision than this.
    Small(f32),
    Nil,
    Bool(bool),
    Pop,
    GetLocal(u8),
    SetLocal(u8),
    GetUpvalue(u8),
    SetUpvalue(u8),
    DefineGlobal(u32),
    GetGlobal(u32),
    SetGlobal(u32),
    GetProperty {
        name: u8,
    },
    SetProperty {
        name: u8,
    },
    GetSuper {
        name: u8,
    },
    Equal,
    NotEqual,
    Less,
    NotLess,
    Greater,
    NotGreater,
    Add,
    Subtract,
    Multiply,
    Divide,
    Not,
    Negate,
    Print,
    Jump(u32),
    /// Pops the condition.
    JumpIfFalse(u32),
    /// Jumps if the top is false, and otherwise pops it.
    And(u32),
    /// Jumps if the top is true, and otherwise pops it.
    Or(u32),
    Loop(u32),
    Call {
        arguments: u8,
    },
    Invoke {
        name: u8,
        arguments: u8,
    },
    SuperInvoke {
        name: u8,
        arguments: u8,
    },
    Closure {
        function: u8,
    },
    CloseUpvalue,
    Return,
    Class {
        name: u8,
    },
    Inherit,
    Method {
        name: u8,
    },

    // Common pairs, which the compiler fuses.
    AddSmall(f32),
    SubtractSmall(f32),
    LessThanSmall(f32),
    PopToLocal(u8),
    PopToGlobal(u32),
    PopToProperty {
        name: u8,
    },
    ReturnNil,
    ReturnLocal(u8),
    GetPropertyOfLocal {
        slot: u8,
        name: u8,
    },
}

/// Where a new closure finds one of its upvalues.
#[derive(Clone, Copy, PartialEq, Trace)]
#[trace(leaf)]
pub enum Capture {
    Local(u8),
    Upvalue(u8),
}

pub enum Literal<'s> {
    Number(f64),
    Text(&'s [u8]),
}

/// A compiled function that is not in the heap yet.
#[derive(Default)]
pub struct Prototype<'s> {
    /// Empty for the script.
    pub name: &'s [u8],
    pub arity: usize,
    /// The most stack slots that a call uses.
    pub slots: usize,
    pub code: Vec<Op>,
    pub lines: Vec<u32>,
    pub literals: Vec<Literal<'s>>,
    pub names: Vec<&'s [u8]>,
    pub functions: Vec<Prototype<'s>>,
    pub captures: Vec<Capture>,
}

/// Globals are numbered as they are first mentioned, so the VM finds them without hashing.
#[derive(Default)]
pub struct GlobalNames(HashMap<Vec<u8>, u32>);

impl GlobalNames {
    pub fn slot(&mut self, name: &[u8]) -> u32 {
        let next = self.0.len() as u32;
        *self.0.entry(name.into()).or_insert(next)
    }

    /// Slow: it is for error messages.
    pub fn name(&self, slot: u32) -> &[u8] {
        self.0.iter().find(|entry| *entry.1 == slot).expect("the compiler numbered it").0
    }

    pub fn count(&self) -> usize {
        self.0.len()
    }
}
