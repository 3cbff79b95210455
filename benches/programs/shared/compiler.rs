//! A compiler that builds one library a round. Up to about 8 MiB is alive.
//!
//! A function's syntax tree dies at once, its instructions die with the rest of its unit, and its
//! symbol and code stay in a table that grows until the library is done.

use super::{Bytes, Context, Link, Ptr, bytes, copy};
use crate::spec::{Rng, digest, fold};

pub const STEPS: usize = 6 * UNIT;
/// The number of functions that are emitted together.
const UNIT: usize = 1_500;

managed! {
    struct Symbol<'gc> {
        name: Bytes<'gc>,
        code: Link<'gc, Code<'gc>>,
    }

    struct Code<'gc> {
        text: Bytes<'gc>,
        /// The code that was emitted just before this, in the same unit.
        follows: Option<Ptr<'gc, Code<'gc>>>,
    }

    enum Syntax<'gc> {
        Number(u64),
        Call(usize, Ptr<'gc, Syntax<'gc>>),
        Add(Ptr<'gc, Syntax<'gc>>, Ptr<'gc, Syntax<'gc>>),
    }

    enum Operation<'gc> {
        Constant(u64),
        Call(Ptr<'gc, Symbol<'gc>>, Value<'gc>),
        Add(Value<'gc>, Value<'gc>),
    }

    struct Instruction<'gc> {
        register: u8,
        operation: Operation<'gc>,
    }

    struct Function<'gc> {
        symbol: Ptr<'gc, Symbol<'gc>>,
        body: Vec<Value<'gc>>,
    }

    pub struct State<'gc> {
        symbols: Vec<Ptr<'gc, Symbol<'gc>>>,
        unit: Vec<Ptr<'gc, Function<'gc>>>,
    }
}

type Value<'gc> = Ptr<'gc, Instruction<'gc>>;

fn parse<'gc>(cx: Context<'gc>, rng: &mut Rng, symbols: usize, size: usize) -> Ptr<'gc, Syntax<'gc>> {
    let syntax = if size < 2 {
        Syntax::Number(rng.next())
    } else if rng.below(3) == 0 {
        Syntax::Call(rng.below(symbols), parse(cx, rng, symbols, size - 1))
    } else {
        let left = rng.below(size);
        Syntax::Add(parse(cx, rng, symbols, left), parse(cx, rng, symbols, size - 1 - left))
    };
    Ptr::new(cx, syntax)
}

fn encode(function: &Function, buffer: &mut Vec<u8>) {
    buffer.clear();
    for instruction in &function.body {
        buffer.push(instruction.register);
        match &instruction.operation {
            Operation::Constant(value) => buffer.extend(value.to_le_bytes()),
            Operation::Add(a, b) => buffer.extend([a.register, b.register]),
            Operation::Call(callee, argument) => {
                let size = callee.code.get().map_or(0, |code| code.text.len());
                buffer.extend([callee.name[0], size as u8, argument.register]);
            }
        }
    }
}

impl<'gc> State<'gc> {
    pub fn new(_: Context<'gc>, _: &mut Rng) -> Self {
        Self { symbols: Vec::new(), unit: Vec::new() }
    }

    /// Appends the instructions for `syntax` to `body`, folding constants.
    fn lower(&self, cx: Context<'gc>, syntax: &Syntax<'gc>, body: &mut Vec<Value<'gc>>) -> Value<'gc> {
        let operation = match syntax {
            Syntax::Number(value) => Operation::Constant(*value),
            Syntax::Call(callee, argument) => {
                Operation::Call(self.symbols[*callee].clone(), self.lower(cx, argument, body))
            }
            Syntax::Add(a, b) => {
                let (a, b) = (self.lower(cx, a, body), self.lower(cx, b, body));
                if let (Operation::Constant(x), Operation::Constant(y)) = (&a.operation, &b.operation) {
                    body.truncate(body.len() - 2);
                    Operation::Constant(x.wrapping_add(*y))
                } else {
                    Operation::Add(a, b)
                }
            }
        };
        let value = Ptr::new(cx, Instruction { register: body.len() as u8, operation });
        body.push(value.clone());
        value
    }

    /// Turns the unit's instructions into code, drops them, and returns a checksum of the code.
    fn emit(&mut self, cx: Context<'gc>) -> u64 {
        let (mut buffer, mut follows) = (Vec::new(), None);
        for function in self.unit.drain(..) {
            encode(&function, &mut buffer);
            follows = Some(Ptr::new(cx, Code { text: copy(cx, &buffer), follows }));
            store!(cx, function.symbol, Symbol.code, follows.clone());
        }
        std::iter::successors(follows.as_deref(), |code| code.follows.as_deref())
            .fold(0, |h, code| fold(h, code.text.iter().map(|&byte| u64::from(byte)).sum()))
    }

    pub fn step(&mut self, cx: Context<'gc>, rng: &mut Rng, s: usize) -> u64 {
        if s == 0 {
            self.symbols.clear();
        }
        let name = bytes(cx, 8 + rng.below(56), rng.next());
        let symbol = Ptr::new(cx, Symbol { name, code: Link::new(None) });
        self.symbols.push(symbol.clone());

        let longest = if rng.below(16) == 0 { 1024 } else { 96 };
        let size = rng.below(longest);
        let (syntax, mut body) = (parse(cx, rng, self.symbols.len(), size), Vec::new());
        self.lower(cx, &syntax, &mut body);
        let h = digest(&symbol.name);
        self.unit.push(Ptr::new(cx, Function { symbol, body }));
        if self.unit.len() == UNIT { fold(h, self.emit(cx)) } else { h }
    }
}
