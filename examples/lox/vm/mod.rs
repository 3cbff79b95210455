//! The VM, and the places where it lets the collector in.
//!
//! All its pointers are in one rooted [`State`]. A [`Burst`] borrows that with `&Mutator`, which cannot
//! collect, so instructions use bare pointers and root nothing. The burst ends when a collection is
//! due, or when a native needs `&mut Mutator` to call back into Lox.

mod burst;
mod calls;
mod natives;
mod print;
mod strings;
mod value;

use std::io::{self, Write};
use std::sync::LazyLock;

use tenure::{Gc, HeapConfig, HeapError, Isolate, IsolateState, Mutator, OutOfMemory, Pack, Root, Trace};

use crate::Failure;
use crate::bytecode::{GlobalNames, Prototype};
use crate::compiler::compile;
use burst::{Burst, Pause};
use natives::{Callback, NATIVES};
use strings::{Name, Strings};
use value::{Closure, Function, Kind, Site, Table, Upvalue, Value};

const MAX_FRAMES: usize = 64;
/// A native that calls back pushes a function and up to two arguments.
const CALLBACK_SLOTS: usize = 3;

/// An interpreter with a heap of its own. It is `Send`.
pub struct Lox(Isolate<State<'static>>);

/// Roots need no write barrier, so the stack and the globals are plain vectors.
#[derive(Trace)]
struct State<'gc> {
    /// Long enough for the deepest calls. The slots in use are those below `top`.
    stack: Vec<Value<'gc>>,
    top: usize,
    runtime: Runtime<'gc>,
}

#[derive(Trace)]
struct Runtime<'gc> {
    frames: Vec<Frame<'gc>>,
    /// The captured stack slots, in order.
    open_upvalues: Vec<(usize, Upvalue<'gc>)>,
    globals: Vec<Value<'gc>>,
    #[trace(skip)]
    global_names: GlobalNames,
    strings: Strings<'gc>,
    init: Site<'gc>,
    list_methods: Table<'gc>,
}

#[derive(Clone, Copy, Trace)]
struct Frame<'gc> {
    closure: Gc<'gc, Closure<'gc>>,
    /// The index of the next instruction.
    next: usize,
    /// The stack slot of the callee or receiver. Arguments and locals follow it.
    base: usize,
}

/// A run-time error. It is boxed to keep results small.
type Fault = Box<Failure>;

#[cold]
fn fault(message: impl ToString) -> Fault {
    Box::new(Failure::new(Failure::RUNTIME, message))
}

impl From<OutOfMemory> for Fault {
    fn from(error: OutOfMemory) -> Self {
        fault(error)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        Box::new(error.into())
    }
}

impl From<HeapError> for Fault {
    fn from(error: HeapError) -> Self {
        fault(error)
    }
}

impl Lox {
    pub fn new(config: HeapConfig) -> Result<Self, Failure> {
        LazyLock::force(&natives::START);
        let isolate = Isolate::try_new(config, |m| Ok(m.root(State::new(m)?)));
        isolate.map(Self).map_err(|fault: Fault| *fault)
    }

    /// Runs a script. Its globals remain for the next, even if it fails.
    pub fn interpret(&mut self, source: &[u8], out: &mut dyn Write) -> Result<(), Failure> {
        let result = self.0.enter(|m, state| {
            let script = compile(source, &mut state.borrow_mut(m).runtime.global_names)
                .map_err(|errors| Failure::new(Failure::COMPILE, errors.join("\n")))?;
            let result = state.borrow_mut(m).begin(m, &script).and_then(|()| {
                let mut vm = Vm { state, out, callbacks: 0 };
                vm.run(m, None, 0)
            });
            result.map_err(|fault| state.borrow_mut(m).unwind(m, *fault))
        });
        let flushed = out.flush();
        result.and(flushed.map_err(Failure::from))
    }
}

impl<'gc> State<'gc> {
    fn new(m: &'gc Mutator) -> Result<Self, OutOfMemory> {
        let strings = Strings::default();
        let mut runtime = Runtime {
            frames: Vec::with_capacity(MAX_FRAMES),
            open_upvalues: Vec::new(),
            globals: Vec::new(),
            global_names: GlobalNames::default(),
            init: Site::new(Name::from(strings.intern(m, b"init")?)),
            strings,
            list_methods: Table::new(),
        };
        for (index, native) in (0..).zip(&NATIVES) {
            let value = Kind::Native(index).pack();
            if let Some(method) = native.name.strip_prefix("List.") {
                runtime.list_methods.try_insert(
                    m,
                    Name::from(runtime.strings.intern(m, method.as_bytes())?),
                    value,
                )?;
            } else {
                runtime.global_names.slot(native.name.as_bytes());
                runtime.globals.push(value);
            }
        }
        Ok(Self { stack: Vec::new(), top: 0, runtime })
    }

    /// Loads `script` and gives it the first frame.
    fn begin(&mut self, m: &'gc Mutator, script: &Prototype) -> Result<(), Fault> {
        fn most_slots(function: &Prototype) -> usize {
            function.functions.iter().map(most_slots).fold(function.slots, usize::max)
        }

        let runtime = &mut self.runtime;
        let closure = Gc::try_with_header(m, Function::load(m, &runtime.strings, script)?, &[])?;
        runtime.globals.resize(runtime.global_names.count(), Kind::Undefined.pack());
        runtime.frames.push(Frame { closure, next: 0, base: 0 });
        let slots = MAX_FRAMES * (most_slots(script) + CALLBACK_SLOTS);
        self.stack.resize(slots.max(self.stack.len()), Kind::Nil.pack());
        self.top = 0;
        self.push(Kind::Closure(closure).pack());
        Ok(())
    }

    /// Empties the call stack into the error's trace.
    fn unwind(&mut self, m: &'gc Mutator, mut failure: Failure) -> Failure {
        self.runtime.close_upvalues(m, &self.stack, 0);
        self.stack.fill(Kind::Nil.pack());
        for Frame { closure, next, .. } in self.runtime.frames.drain(..).rev() {
            let line = closure.header.lines[next - 1];
            failure.message += &match &*closure.header.name {
                b"" => format!("\n[line {line}] in script"),
                name => format!("\n[line {line}] in {}()", name.escape_ascii()),
            };
        }
        failure
    }

    fn push(&mut self, value: Value<'gc>) {
        self.stack[self.top] = value;
        self.top += 1;
    }

    fn pop(&mut self) -> Value<'gc> {
        self.top -= 1;
        self.stack[self.top]
    }
}

/// The VM between bursts. It holds no bare pointer, so its methods may collect.
struct Vm<'a> {
    state: &'a mut IsolateState<State<'static>>,
    out: &'a mut dyn Write,
    /// How many natives are waiting for Lox to return.
    callbacks: usize,
}

impl Vm<'_> {
    /// Runs until only `floor` frames are left, after making a call with so many `arguments`, if any.
    fn run(&mut self, m: &mut Mutator, mut arguments: Option<u8>, floor: usize) -> Result<(), Fault> {
        loop {
            if let Pause::Callback(native) =
                Burst::run(m, self.state.borrow_mut(m), self.out, arguments.take(), floor)?
            {
                self.call_native(m, native)?;
            }
            self.safepoint(m);
            if self.state.borrow(m).runtime.frames.len() == floor {
                return Ok(());
            }
        }
    }

    fn safepoint(&mut self, m: &mut Mutator) {
        if m.collection_due() {
            // What was popped is still in the vector, where it would keep garbage alive.
            let state = self.state.borrow_mut(m);
            state.stack[state.top..].fill(Kind::Nil.pack());
            m.safepoint();
        }
    }

    /// Replaces the list and the function on top of the stack by what `native` makes of them.
    fn call_native(&mut self, m: &mut Mutator, native: Callback) -> Result<(), Fault> {
        // Natives that call natives add no frames.
        if self.callbacks == MAX_FRAMES {
            return Err(fault("Stack overflow."));
        }
        let state = self.state.borrow_mut(m);
        let (function, list) = (m.root(state.pop()), m.root(natives::receiver(state.pop())));
        self.callbacks += 1;
        let result = native(self, m, &list, &function);
        self.callbacks -= 1;
        self.state.borrow_mut(m).push(Kind::List(result?.get(m)).pack());
        Ok(())
    }

    /// Calls `function` from a native. Anything may move meanwhile, so `arguments` reads its values from
    /// roots, and the result keeps `m` borrowed.
    fn call<'gc, const N: usize>(
        &mut self,
        m: &'gc mut Mutator,
        function: &Root<Value<'static>>,
        arguments: impl FnOnce(&Mutator) -> [Value<'_>; N],
    ) -> Result<(&'gc Mutator, Value<'gc>), Fault> {
        const { assert!(N < CALLBACK_SLOTS) }
        let state = self.state.borrow_mut(m);
        state.push(function.get(m));
        arguments(m).into_iter().for_each(|argument| state.push(argument));
        let floor = state.runtime.frames.len();
        self.run(m, Some(N as u8), floor)?;
        Ok((m, self.state.borrow_mut(m).pop()))
    }
}
