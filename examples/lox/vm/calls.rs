//! Calls, methods and closures: the rest of a [`Burst`].

use tenure::{Gc, GcCell, Mutator, OutOfMemory, Pack};

use super::burst::{Burst, Pause, find_method};
use super::natives::{Body, NATIVES};
use super::strings::Name;
use super::value::{Bound, Instance, Kind, Table, Value, Variable};
use super::{Fault, Frame, MAX_FRAMES, Runtime, fault};
use crate::bytecode::Capture;

impl<'gc> Burst<'_, 'gc> {
    /// The stack holds a slot for `callee`, and then the arguments.
    #[inline(always)]
    pub fn call(&mut self, callee: Value<'gc>, arguments: u8) -> Result<Option<Pause>, Fault> {
        let function = match callee.unpack() {
            Kind::Bound(bound) => {
                self.replace(arguments, bound.receiver);
                bound.method
            }
            Kind::Class(class) => {
                let instance = Gc::try_new(self.m, Instance { class, fields: Table::new() })?;
                self.replace(arguments, Kind::Instance(instance).pack());
                match class.methods.get(&self.runtime.init) {
                    Some(initializer) => initializer,
                    None => return check_arity(0, arguments).map(|()| self.poll()),
                }
            }
            _ => callee,
        };
        self.call_function(function, arguments)
    }

    #[inline(always)]
    pub fn call_function(&mut self, function: Value<'gc>, arguments: u8) -> Result<Option<Pause>, Fault> {
        let base = self.top - 1 - usize::from(arguments);
        match function.unpack() {
            Kind::Closure(closure) => {
                check_arity(closure.header.arity, arguments)?;
                if self.runtime.frames.len() == MAX_FRAMES {
                    return Err(fault("Stack overflow."));
                }
                let frame = Frame { closure, next: 0, base };
                self.save_frame();
                self.runtime.frames.push(frame);
                self.resume(frame);
            }
            Kind::Native(index) => {
                let native = &NATIVES[usize::from(index)];
                check_arity(native.arity.unwrap_or(arguments.into()), arguments)?;
                match native.body {
                    Body::Plain(body) => self.stack[base] = body(self.m, &self.stack[base..self.top])?,
                    Body::Callback(body) => return Ok(Some(Pause::Callback(body))),
                }
                self.top = base + 1;
            }
            _ => return Err(fault("Can only call functions and classes.")),
        }
        Ok(self.poll())
    }

    #[inline(always)]
    pub fn return_to_caller(&mut self) {
        let result = self.peek(0);
        self.runtime.close_upvalues(self.m, self.stack, self.frame.base);
        self.top = self.frame.base;
        self.push(result);
        self.runtime.frames.pop();
        if let Some(&caller) = self.runtime.frames.last() {
            self.resume(caller);
        }
    }

    /// Calls a method without binding it first.
    #[inline(always)]
    pub fn invoke(&mut self, name: Name<'gc>, arguments: u8) -> Result<Option<Pause>, Fault> {
        match self.runtime.property(self.peek(arguments), name, "Only instances have methods.")? {
            Property::Method(method) => self.call_function(method, arguments),
            Property::Field(callee) => {
                self.replace(arguments, callee);
                self.call(callee, arguments)
            }
        }
    }

    #[inline(always)]
    pub fn get_property(&mut self, name: Name<'gc>) -> Result<(), Fault> {
        match self.runtime.property(self.peek(0), name, "Only instances have properties.")? {
            Property::Method(method) => self.bind(method)?,
            Property::Field(value) => self.replace(0, value),
        }
        Ok(())
    }

    /// Replaces the receiver on top of the stack by its `method`.
    #[inline(always)]
    pub fn bind(&mut self, method: Value<'gc>) -> Result<(), OutOfMemory> {
        let bound = Gc::try_new(self.m, Bound { receiver: self.peek(0), method })?;
        self.replace(0, Kind::Bound(bound).pack());
        Ok(())
    }
}

enum Property<'gc> {
    Field(Value<'gc>),
    Method(Value<'gc>),
}

impl<'gc> Runtime<'gc> {
    #[inline(always)]
    fn property(
        &self,
        receiver: Value<'gc>,
        name: Name<'gc>,
        otherwise: &str,
    ) -> Result<Property<'gc>, Fault> {
        let methods = match receiver.unpack() {
            Kind::Instance(instance) => match instance.fields.get(&name) {
                Some(value) => return Ok(Property::Field(value)),
                None => &Gc::as_ref(instance.class).methods,
            },
            Kind::List(_) => &self.list_methods,
            _ => return Err(fault(otherwise)),
        };
        find_method(methods, name).map(Property::Method)
    }

    /// A closure over the function at `index` among those declared in `frame`'s.
    #[inline(never)]
    pub fn make_closure(
        &mut self,
        m: &'gc Mutator,
        frame: Frame<'gc>,
        index: u8,
    ) -> Result<Value<'gc>, Fault> {
        let function = frame.closure.header.functions[usize::from(index)];
        for &capture in function.captures.iter() {
            if let Capture::Local(slot) = capture {
                self.open(m, frame.base + usize::from(slot))?;
            }
        }
        let upvalue = |index: usize| match function.captures[index] {
            Capture::Local(slot) => self.open_upvalues[self.first_open(frame.base + usize::from(slot))].1,
            Capture::Upvalue(index) => frame.closure.slice[usize::from(index)],
        };
        let closure = Gc::try_with_header_from_fn(m, function, function.captures.len(), upvalue)?;
        Ok(Kind::Closure(closure).pack())
    }

    /// Closures that capture one stack slot share one upvalue.
    fn open(&mut self, m: &'gc Mutator, slot: usize) -> Result<(), OutOfMemory> {
        let index = self.first_open(slot);
        if self.open_upvalues.get(index).is_none_or(|open| open.0 != slot) {
            self.open_upvalues.insert(index, (slot, Gc::try_new(m, GcCell::new(Variable::OnStack(slot)))?));
        }
        Ok(())
    }

    fn first_open(&self, slot: usize) -> usize {
        self.open_upvalues.partition_point(|open| open.0 < slot)
    }

    /// Moves the captured variables from `first` on off the stack.
    #[inline(always)]
    pub fn close_upvalues(&mut self, m: &Mutator, stack: &[Value<'gc>], first: usize) {
        while let Some((slot, upvalue)) = self.open_upvalues.pop_if(|open| open.0 >= first) {
            upvalue.set(m, Variable::Closed(stack[slot]));
        }
    }
}

#[inline(always)]
fn check_arity(arity: usize, arguments: u8) -> Result<(), Fault> {
    #[cold]
    fn mismatch(arity: usize, arguments: u8) -> Fault {
        fault(format_args!("Expected {arity} arguments but got {arguments}."))
    }
    if arity == usize::from(arguments) { Ok(()) } else { Err(mismatch(arity, arguments)) }
}
