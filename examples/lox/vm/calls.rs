//! Calls, methods and closures: the rest of a [`Burst`].

use tenure::{Gc, GcCell, Mutator, OutOfMemory, Pack};

use super::burst::{Burst, Pause, find_method};
use super::natives::{Body, Callback, NATIVES};
use super::value::{Bound, Instance, Kind, Site, Table, Value, Variable};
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
                match class.methods.get_cached(&self.runtime.init) {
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
        if let Kind::Closure(closure) = function.unpack() {
            check_arity(closure.header.arity, arguments)?;
            if self.runtime.frames.len() + 1 == MAX_FRAMES {
                return Err(fault("Stack overflow."));
            }
            self.runtime.frames.push(self.frame);
            self.resume(Frame { closure, next: 0, base });
        } else if let Some(callback) = call_native(self.m, function, &mut self.stack[base..self.top])? {
            return Ok(Some(Pause::Callback(callback)));
        } else {
            self.top = base + 1;
        }
        Ok(self.poll())
    }

    #[inline(always)]
    pub fn return_to_caller(&mut self, result: Value<'gc>, floor: usize) -> Option<Pause> {
        self.runtime.close_upvalues(self.m, self.stack, self.frame.base);
        self.top = self.frame.base;
        self.push(result);
        let Some(caller) = self.runtime.frames.pop() else { return Some(Pause::Finished) };
        self.resume(caller);
        (self.runtime.frames.len() < floor).then_some(Pause::Returned)
    }

    /// Calls a method without binding it first.
    #[inline(always)]
    pub fn invoke(&mut self, name: &Site<'gc>, arguments: u8) -> Result<Option<Pause>, Fault> {
        let receiver = self.peek(arguments);
        if name.key().header.is_field.get()
            && let Some(callee) = field(receiver, name)
        {
            self.replace(arguments, callee);
            return self.call(callee, arguments);
        }
        self.call_function(self.runtime.method(receiver, name, "Only instances have methods.")?, arguments)
    }

    #[inline(always)]
    pub fn get_property(&mut self, receiver: Value<'gc>, name: &Site<'gc>) -> Result<(), Fault> {
        let value = match field(receiver, name) {
            Some(value) => value,
            None => bind(
                self.m,
                receiver,
                self.runtime.method(receiver, name, "Only instances have properties.")?,
            )?,
        };
        self.push(value);
        Ok(())
    }

    /// Pops a value and the instance that gets it, and returns the value.
    #[inline(always)]
    pub fn set_property(&mut self, name: &Site<'gc>) -> Result<Value<'gc>, Fault> {
        let value = self.pop();
        let Kind::Instance(instance) = self.pop().unpack() else {
            return Err(fault("Only instances have fields."));
        };
        name.key().header.is_field.set(true);
        instance.fields.try_insert_cached(self.m, name, value)?;
        Ok(value)
    }
}

#[inline(always)]
fn field<'gc>(receiver: Value<'gc>, name: &Site<'gc>) -> Option<Value<'gc>> {
    let Kind::Instance(instance) = receiver.unpack() else { return None };
    instance.fields.get_cached(name)
}

#[inline(never)]
pub fn bind<'gc>(m: &'gc Mutator, receiver: Value<'gc>, method: Value<'gc>) -> Result<Value<'gc>, Fault> {
    Ok(Kind::Bound(Gc::try_new(m, Bound { receiver, method })?).pack())
}

/// Leaves the result in the first of `slots`, or returns a native that must run outside the burst.
#[inline(never)]
fn call_native<'gc>(
    m: &'gc Mutator,
    function: Value<'gc>,
    slots: &mut [Value<'gc>],
) -> Result<Option<Callback>, Fault> {
    let Kind::Native(index) = function.unpack() else {
        return Err(fault("Can only call functions and classes."));
    };
    let (native, arguments) = (&NATIVES[usize::from(index)], slots.len() - 1);
    check_arity(native.arity.unwrap_or(arguments), arguments as u8)?;
    match native.body {
        Body::Plain(body) => slots[0] = body(m, slots)?,
        Body::Callback(body) => return Ok(Some(body)),
    }
    Ok(None)
}

impl<'gc> Runtime<'gc> {
    #[inline(always)]
    fn method(&self, receiver: Value<'gc>, name: &Site<'gc>, otherwise: &str) -> Result<Value<'gc>, Fault> {
        match receiver.unpack() {
            Kind::Instance(instance) => find_method(&instance.class.methods, name),
            _ => self.list_method(receiver, name, otherwise),
        }
    }

    #[inline(never)]
    fn list_method(
        &self,
        receiver: Value<'gc>,
        name: &Site<'gc>,
        otherwise: &str,
    ) -> Result<Value<'gc>, Fault> {
        let Kind::List(_) = receiver.unpack() else { return Err(fault(otherwise)) };
        find_method(&self.list_methods, name)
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
