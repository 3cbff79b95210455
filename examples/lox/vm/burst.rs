//! The instruction loop. Nothing here can collect, so nothing is rooted.

use std::cmp::Ordering;
use std::io::Write;

use tenure::{Gc, Mutator, Pack};

use super::calls::bind;
use super::natives::Callback;
use super::print::write_value;
use super::value::{Class, Kind, Site, Table, Value, Variable, are_equal, is_true};
use super::{Fault, Frame, Runtime, State, fault};
use crate::bytecode::Op;

/// Why a burst ended.
pub enum Pause {
    /// The script has ended.
    Finished,
    /// The function that a native called has.
    Returned,
    CollectionDue,
    Callback(Callback),
}

/// The VM's registers. Its methods are all inlined into [`Burst::run`], so that they stay registers.
pub struct Burst<'a, 'gc> {
    pub m: &'gc Mutator,
    pub runtime: &'a mut Runtime<'gc>,
    pub stack: &'a mut [Value<'gc>],
    pub top: usize,
    /// The newest frame. It is off the runtime's list while the burst lasts.
    pub frame: Frame<'gc>,
    code: &'gc [Op],
}

impl<'gc> Burst<'_, 'gc> {
    /// See [`Vm::run`](super::Vm::run).
    pub fn run(
        m: &'gc Mutator,
        state: &mut State<'gc>,
        out: &mut dyn Write,
        arguments: Option<u8>,
        floor: usize,
    ) -> Result<Pause, Fault> {
        let State { stack, top, runtime } = state;
        let frame = runtime.frames.pop().expect("a script is running");
        let mut burst =
            Burst { m, runtime, stack, top: *top, frame, code: Gc::as_ref(frame.closure.header.code) };
        let result = burst.execute(out, arguments, floor);
        if !matches!(result, Ok(Pause::Finished)) {
            burst.runtime.frames.push(burst.frame);
        }
        *top = burst.top;
        result
    }

    #[inline(always)]
    fn execute(&mut self, out: &mut dyn Write, arguments: Option<u8>, floor: usize) -> Result<Pause, Fault> {
        let m = self.m;
        if let Some(arguments) = arguments {
            if let Some(pause) = self.call(self.peek(arguments), arguments)? {
                return Ok(pause);
            } else if self.runtime.frames.len() < floor {
                return Ok(Pause::Returned);
            }
        }
        loop {
            let op = &self.code[self.frame.next];
            self.frame.next += 1;
            let mut pause = None;
            match *op {
                Op::Constant(index) => self.push(self.frame.closure.header.constants[usize::from(index)]),
                Op::Small(number) => self.push(small(number)),
                Op::Nil => self.push(Kind::Nil.pack()),
                Op::Bool(truth) => self.push(Kind::Bool(truth).pack()),
                Op::Pop => self.top -= 1,

                Op::GetLocal(slot) => self.push(self.local(slot)),
                Op::SetLocal(slot) => self.stack[self.frame.base + usize::from(slot)] = self.peek(0),
                Op::PopToLocal(slot) => self.stack[self.frame.base + usize::from(slot)] = self.pop(),
                Op::GetUpvalue(index) => {
                    self.push(match self.frame.closure.slice[usize::from(index)].get() {
                        Variable::OnStack(slot) => self.stack[slot],
                        Variable::Closed(value) => value,
                    })
                }
                Op::SetUpvalue(index) => {
                    let upvalue = self.frame.closure.slice[usize::from(index)];
                    match upvalue.get() {
                        Variable::OnStack(slot) => self.stack[slot] = self.peek(0),
                        Variable::Closed(_) => upvalue.set(m, Variable::Closed(self.peek(0))),
                    }
                }
                Op::DefineGlobal(slot) => self.runtime.globals[slot as usize] = self.pop(),
                Op::GetGlobal(slot) => {
                    let value = *self.runtime.global(slot)?;
                    self.push(value);
                }
                Op::SetGlobal(slot) => *self.runtime.global(slot)? = self.peek(0),
                Op::PopToGlobal(slot) => *self.runtime.global(slot)? = self.pop(),

                Op::GetProperty { name } => {
                    let receiver = self.pop();
                    self.get_property(receiver, self.name(name))?;
                }
                Op::GetPropertyOfLocal { slot, name } => {
                    self.get_property(self.local(slot), self.name(name))?;
                }
                Op::SetProperty { name } => {
                    let value = self.set_property(self.name(name))?;
                    self.push(value);
                }
                Op::PopToProperty { name } => _ = self.set_property(self.name(name))?,
                Op::GetSuper { name } => {
                    let method = find_method(&as_class(self.pop()).methods, self.name(name))?;
                    self.replace(0, bind(m, self.peek(0), method)?);
                }

                Op::Equal | Op::NotEqual => {
                    let (right, left) = (self.pop(), self.pop());
                    self.push(Kind::Bool(are_equal(left, right) == matches!(op, Op::Equal)).pack());
                }
                Op::Less => self.arithmetic(None, |a, b| Kind::Bool(a < b))?,
                Op::Greater => self.arithmetic(None, |a, b| Kind::Bool(a > b))?,
                Op::NotLess => {
                    self.arithmetic(None, |a, b| Kind::Bool(a.partial_cmp(&b) != Some(Ordering::Less)))?
                }
                Op::NotGreater => {
                    self.arithmetic(None, |a, b| Kind::Bool(b.partial_cmp(&a) != Some(Ordering::Less)))?
                }
                Op::Add => pause = self.add(None)?,
                Op::AddSmall(b) => pause = self.add(Some(b))?,
                Op::SubtractSmall(b) => self.arithmetic(Some(b), |a, b| Kind::Number(a - b))?,
                Op::LessThanSmall(b) => self.arithmetic(Some(b), |a, b| Kind::Bool(a < b))?,
                Op::Subtract => self.arithmetic(None, |a, b| Kind::Number(a - b))?,
                Op::Multiply => self.arithmetic(None, |a, b| Kind::Number(a * b))?,
                Op::Divide => self.arithmetic(None, |a, b| Kind::Number(a / b))?,
                Op::Not => self.replace(0, Kind::Bool(!is_true(self.peek(0))).pack()),
                Op::Negate => match self.peek(0).unpack() {
                    Kind::Number(number) => self.replace(0, Kind::Number(-number).pack()),
                    _ => return Err(fault("Operand must be a number.")),
                },
                Op::Print => {
                    write_value(out, self.pop())?;
                    out.write_all(b"\n")?;
                }

                Op::Jump(target) => self.frame.next = target as usize,
                Op::JumpIfFalse(target) => {
                    if !is_true(self.pop()) {
                        self.frame.next = target as usize;
                    }
                }
                Op::And(target) if !is_true(self.peek(0)) => self.frame.next = target as usize,
                Op::Or(target) if is_true(self.peek(0)) => self.frame.next = target as usize,
                Op::And(_) | Op::Or(_) => self.top -= 1,
                Op::Loop(target) => {
                    self.frame.next = target as usize;
                    pause = self.poll();
                }

                Op::Call { arguments } => pause = self.call(self.peek(arguments), arguments)?,
                Op::Invoke { name, arguments } => pause = self.invoke(self.name(name), arguments)?,
                Op::SuperInvoke { name, arguments } => {
                    let method = find_method(&as_class(self.pop()).methods, self.name(name))?;
                    pause = self.call_function(method, arguments)?;
                }
                Op::Closure { function } => {
                    let closure = self.runtime.make_closure(m, self.frame, function)?;
                    self.push(closure);
                }
                Op::CloseUpvalue => {
                    self.top -= 1;
                    self.runtime.close_upvalues(m, self.stack, self.top);
                }
                Op::Return => pause = self.return_to_caller(self.peek(0), floor),
                Op::ReturnNil => pause = self.return_to_caller(Kind::Nil.pack(), floor),
                Op::ReturnLocal(slot) => pause = self.return_to_caller(self.local(slot), floor),

                Op::Class { name } => {
                    let class =
                        Gc::try_new(m, Class { name: *self.name(name).key(), methods: Table::new() })?;
                    self.push(Kind::Class(class).pack());
                }
                Op::Inherit => {
                    let Kind::Class(superclass) = self.peek(1).unpack() else {
                        return Err(fault("Superclass must be a class."));
                    };
                    as_class(self.pop()).methods.try_extend(m, superclass.methods.iter())?;
                }
                Op::Method { name } => {
                    let method = self.pop();
                    as_class(self.peek(0)).methods.try_insert_cached(m, self.name(name), method)?;
                }
            }
            if let Some(pause) = pause {
                return Ok(pause);
            }
        }
    }

    /// Loops, calls and concatenations come here. Between those, a script can allocate only a little.
    #[inline(always)]
    pub fn poll(&self) -> Option<Pause> {
        self.m.collection_due().then_some(Pause::CollectionDue)
    }

    /// The right operand is the instruction's own, if it has one.
    #[inline(always)]
    fn operands(&mut self, own: Option<f32>) -> (Value<'gc>, Value<'gc>) {
        let right = if let Some(number) = own { small(number) } else { self.pop() };
        (self.peek(0), right)
    }

    #[inline(always)]
    fn arithmetic(
        &mut self,
        own: Option<f32>,
        operate: impl FnOnce(f64, f64) -> Kind<'gc>,
    ) -> Result<(), Fault> {
        let (left, right) = self.operands(own);
        let (Kind::Number(left), Kind::Number(right)) = (left.unpack(), right.unpack()) else {
            return Err(fault("Operands must be numbers."));
        };
        self.replace(0, operate(left, right).pack());
        Ok(())
    }

    #[inline(always)]
    fn add(&mut self, own: Option<f32>) -> Result<Option<Pause>, Fault> {
        let (left, right) = self.operands(own);
        if let (Kind::Number(left), Kind::Number(right)) = (left.unpack(), right.unpack()) {
            self.replace(0, Kind::Number(left + right).pack());
            return Ok(None);
        }
        self.replace(0, self.runtime.concatenate(self.m, left, right)?);
        Ok(self.poll())
    }

    #[inline(always)]
    pub fn resume(&mut self, frame: Frame<'gc>) {
        self.frame = frame;
        self.code = Gc::as_ref(frame.closure.header.code);
    }

    #[inline(always)]
    fn local(&self, slot: u8) -> Value<'gc> {
        self.stack[self.frame.base + usize::from(slot)]
    }

    #[inline(always)]
    fn name(&self, index: u8) -> &'gc Site<'gc> {
        &Gc::as_ref(self.frame.closure.header.names)[usize::from(index)]
    }

    #[inline(always)]
    pub fn push(&mut self, value: Value<'gc>) {
        self.stack[self.top] = value;
        self.top += 1;
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Value<'gc> {
        self.top -= 1;
        self.stack[self.top]
    }

    #[inline(always)]
    pub fn peek(&self, depth: u8) -> Value<'gc> {
        self.stack[self.top - 1 - usize::from(depth)]
    }

    #[inline(always)]
    pub fn replace(&mut self, depth: u8, value: Value<'gc>) {
        self.stack[self.top - 1 - usize::from(depth)] = value;
    }
}

impl<'gc> Runtime<'gc> {
    #[inline(always)]
    fn global(&mut self, slot: u32) -> Result<&mut Value<'gc>, Fault> {
        let value = &mut self.globals[slot as usize];
        if value.is_identical(Kind::Undefined.pack()) {
            let name = self.global_names.name(slot).escape_ascii();
            return Err(fault(format_args!("Undefined variable '{name}'.")));
        }
        Ok(value)
    }

    #[inline(never)]
    fn concatenate(&self, m: &'gc Mutator, left: Value, right: Value) -> Result<Value<'gc>, Fault> {
        let (Kind::Text(left), Kind::Text(right)) = (left.unpack(), right.unpack()) else {
            return Err(fault("Operands must be two numbers or two strings."));
        };
        Ok(Kind::Text(self.strings.intern(m, &[&left.slice, &right.slice].concat())?).pack())
    }
}

#[inline(always)]
pub fn find_method<'gc>(methods: &Table<'gc>, name: &Site<'gc>) -> Result<Value<'gc>, Fault> {
    #[cold]
    fn undefined(name: &Site) -> Fault {
        fault(format_args!("Undefined property '{}'.", name.key().slice.escape_ascii()))
    }
    methods.get_cached(name).ok_or_else(|| undefined(name))
}

#[inline(always)]
fn as_class(value: Value<'_>) -> Gc<'_, Class<'_>> {
    let Kind::Class(class) = value.unpack() else { unreachable!("the compiler put a class there") };
    class
}

#[inline(always)]
fn small<'gc>(number: f32) -> Value<'gc> {
    Kind::Number(number.into()).pack()
}
