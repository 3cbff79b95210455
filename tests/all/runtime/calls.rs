//! `#[collects]`, `call!` and `invoke!`.

use std::collections::VecDeque;
use std::fmt::Display;
use std::ops::{ControlFlow, Deref};
use std::panic::{AssertUnwindSafe, catch_unwind};

use tenure::{
    Gc, GcCell, GcMap, GcRefCell, GcSet, GcVec, Mutator, Trace, call, coerce, collects, invoke, safepoint,
    trait_object,
};

use crate::fixtures::{
    Drops, heap_with, in_each_heap, litter, move_everything, panic_message, with_each_heap,
};

type Text<'gc> = Gc<'gc, str>;

/// Invariant, as the values of most interpreters are.
#[derive(Clone, Copy, Trace)]
enum Value<'gc> {
    Text(Text<'gc>),
    Boxed(Gc<'gc, GcCell<Value<'gc>>>),
    Native(#[trace(skip)] Native),
}

#[derive(Trace)]
enum Error<'gc> {
    Thrown(Value<'gc>),
    Plain(String),
}

impl<'gc> From<Text<'gc>> for Error<'gc> {
    fn from(text: Text<'gc>) -> Self {
        Self::Thrown(Value::Text(text))
    }
}

#[collects]
type Native = for<'gc> fn(&'gc mut Mutator, Text<'gc>) -> Result<Text<'gc>, Text<'gc>>;

fn text<'gc>(m: &'gc Mutator, text: impl Display) -> Text<'gc> {
    Gc::from_str(m, &text.to_string())
}

/// Moves everything, and fails on `"bad"`.
#[collects]
fn twice<'gc>(m: &'gc mut Mutator, mut word: Text<'gc>) -> Result<Text<'gc>, Text<'gc>> {
    call!(m, [word], stir());
    if &*word == "bad" {
        return Err(word);
    }
    Ok(text(m, word.repeat(2)))
}

#[collects]
fn stir<'gc>(m: &'gc mut Mutator) {
    m.collect_minor();
    litter(m);
    m.collect_full();
}

#[test]
fn arguments_results_errors_and_kept_locals_survive() {
    #[collects]
    fn join<'gc>(m: &'gc mut Mutator, (a, mut b): (Text<'gc>, Text<'gc>)) -> Result<Value<'gc>, Error<'gc>> {
        let mut a: Text<'gc> = call!(m, [b], twice(a))?;
        let joined = format!("{}", call!(m, [a], twice(b))?);
        Ok(Value::Boxed(Gc::new(m, GcCell::new(Value::Text(text(m, format!("{a}{joined}")))))))
    }

    in_each_heap(|m| {
        let mut kept = vec![text(m, "kept")];
        let Ok(Value::Boxed(cell)) = call!(m, [kept], join((text(m, "a"), text(m, "b")))) else { panic!() };
        assert!(matches!(cell.get(), Value::Text(text) if text == "aabb"));
        let failed = call!(m, [kept], join((kept[0], text(m, "bad"))));
        assert!(matches!(failed, Err(Error::Thrown(Value::Text(text))) if text == "bad"));
        assert_eq!(kept, ["kept"]);
    });
}

#[test]
fn other_arguments_are_reborrowed_coerced_and_inferred() {
    #[collects]
    fn log<'gc>(
        lines: &mut Vec<String>,
        m: &'gc mut Mutator,
        prefix: &str,
        mut word: Option<Text<'gc>>,
        rest: Vec<Text<'gc>>,
        count: u8,
        show: impl Fn(&str) -> usize,
    ) {
        let more = rest.len();
        call!(m, [word], stir());
        lines.push(format!("{prefix} {} {more} {count}", word.map_or(0, |word| show(&word))));
    }

    in_each_heap(|m| {
        let (lines, cell) = (&mut Vec::new(), Gc::new(m, GcRefCell::new(text(m, "four"))));
        call!(m, [], log(lines, &format!("a{}", 1), Some(*cell.borrow()), vec![], 1, |word| word.len()));
        call!(m, [], log(lines, "b", None, [text(m, 1)].into_iter().collect(), 2, str::len,),);
        assert_eq!(*lines, ["a1 4 0 1", "b 0 1 2"]);
    });
}

#[test]
fn results_need_be_trace_only_where_they_hold_pointers() {
    struct Opaque(u8);

    #[collects]
    fn parse<'gc>(m: &'gc mut Mutator, word: Text<'gc>) -> Result<Text<'gc>, Box<dyn std::error::Error>> {
        let mut word = call!(m, [], twice(word)).map_err(|word| word.to_string())?;
        let number: u8 = word.parse()?;
        safepoint!(m, word);
        Ok(text(m, format!("{word}={number}")))
    }

    #[collects]
    fn first<'gc>(m: &'gc mut Mutator, word: Text<'gc>) -> Option<Opaque> {
        Some(Opaque(call!(m, [], twice(word)).ok()?.bytes().next()?))
    }

    #[collects]
    fn flow<'gc>(m: &'gc mut Mutator, step: ControlFlow<Text<'gc>, u8>) -> ControlFlow<Text<'gc>> {
        step?;
        call!(m, [], stir());
        ControlFlow::Continue(())
    }

    in_each_heap(|m| {
        assert_eq!(call!(m, [], parse(text(m, 1))).unwrap(), "11=11");
        assert!(call!(m, [], parse(text(m, "x"))).is_err());
        assert_eq!(call!(m, [], first(text(m, "a"))).unwrap().0, b'a');
        assert!(call!(m, [], first(text(m, "bad"))).is_none());
        assert_eq!(call!(m, [], flow(ControlFlow::Break(text(m, "b")))).break_value().unwrap(), "b");
    });
}

#[test]
fn closures_items_and_macros_keep_their_own_returns() {
    macro_rules! bail {
        ($m:ident, $message:expr) => {
            return Err(text($m, $message).into())
        };
    }

    #[collects]
    fn check<'gc>(m: &'gc mut Mutator, word: Text<'gc>) -> Result<usize, Error<'gc>> {
        fn head<'gc>(word: Text<'gc>) -> Option<char> {
            word.chars().next()?.to_uppercase().next()
        }
        let digit = |word| head(word)?.to_digit(10);
        let Some(digit) = digit(word) else { bail!(m, "no digit") };
        let mut word = call!(m, [], twice(word))?;
        if digit == 0 {
            return Err(Error::Plain(word.to_string()));
        }
        call!(m, [word], stir());
        Ok(word.len())
    }

    in_each_heap(|m| {
        assert!(matches!(call!(m, [], check(text(m, 12))), Ok(4)));
        assert!(matches!(call!(m, [], check(text(m, 0))), Err(Error::Plain(word)) if word == "00"));
        assert!(matches!(call!(m, [], check(text(m, "x"))), Err(Error::Thrown(_))));
    });
}

#[test]
fn methods_outside_the_heap_and_their_trait_objects_are_called() {
    trait Builtin {
        #[collects]
        fn run<'gc>(&mut self, m: &'gc mut Mutator, word: Text<'gc>) -> Text<'gc>;

        #[collects]
        fn run_twice<'gc>(&mut self, m: &'gc mut Mutator, word: Text<'gc>) -> Text<'gc> {
            let word = call!(m, [], self.run(word));
            call!(m, [], self.run(word))
        }
    }

    struct Counter(usize);

    impl Builtin for Counter {
        #[collects]
        fn run<'gc>(&mut self, m: &'gc mut Mutator, word: Text<'gc>) -> Text<'gc> {
            self.0 += 1;
            let word = call!(m, [], twice(word)).unwrap();
            text(m, format!("{word}{}", self.0))
        }
    }

    #[collects]
    fn run_any<'gc, B: Builtin>(m: &'gc mut Mutator, mut builtin: B, word: Text<'gc>) -> Text<'gc> {
        call!(m, [], builtin.run(word))
    }

    in_each_heap(|m| {
        let mut table: Vec<Box<dyn Builtin>> = vec![Box::new(Counter(0))];
        assert_eq!(call!(m, [], table[0].run_twice(text(m, "a"))), "aa1aa12");
        assert_eq!(call!(m, [], run_any::<Counter>(Counter(6), text(m, "b"))), "bb7");
    });
}

impl<'gc> Value<'gc> {
    #[collects]
    fn apply(self, m: &'gc mut Mutator, mut word: Text<'gc>) -> Result<Self, Error<'gc>> {
        call!(m, [self, word], stir());
        match self {
            Self::Native(native) => Ok(Self::Text(call!(m, [], native(word))?)),
            Self::Boxed(cell) => invoke!(m, [], cell.get().apply(word)),
            Self::Text(_) => Err(Error::Thrown(self)),
        }
    }

    #[collects]
    fn boxed(m: &'gc mut Mutator, mut value: Self) -> Self {
        safepoint!(m, value);
        Self::Boxed(Gc::new(m, GcCell::new(value)))
    }
}

#[test]
fn function_pointers_and_methods_of_values_are_called() {
    static NATIVES: [(&str, Native); 1] = [("twice", twice)];
    in_each_heap(|m| {
        assert_eq!(call!(m, [], (NATIVES[0].1)(text(m, "a"))).unwrap(), "aa");
        let function = call!(m, [], Value::boxed(Value::Native(twice)));
        assert!(
            matches!(invoke!(m, [], function.apply(text(m, "b"))), Ok(Value::Text(text)) if text == "bb")
        );
    });
}

trait Callable<'gc> {
    #[collects]
    fn call(self: Gc<'gc, Self>, m: &'gc mut Mutator, word: Text<'gc>, suffix: &str) -> Text<'gc>;
}
trait_object!(<'gc> dyn Callable<'gc>);

#[derive(Trace)]
struct Prefix<'gc>(GcCell<Text<'gc>>);

impl<'gc> Callable<'gc> for Prefix<'gc> {
    #[collects]
    fn call(self: Gc<'gc, Self>, m: &'gc mut Mutator, word: Text<'gc>, suffix: &str) -> Text<'gc> {
        let word = call!(m, [self], twice(word)).unwrap();
        text(m, format!("{}{word}{suffix}", self.0.get()))
    }
}

#[test]
fn trait_objects_in_the_heap_are_invoked() {
    #[derive(Trace)]
    struct Echo;

    impl<'gc> Callable<'gc> for Echo {
        #[collects]
        fn call(self: Gc<'gc, Self>, _: &'gc mut Mutator, word: Text<'gc>, _: &str) -> Text<'gc> {
            word
        }
    }

    in_each_heap(|m| {
        let mut prefix = coerce!(Gc::new(m, Prefix(GcCell::new(text(m, "<")))) => dyn Callable);
        let word = invoke!(m, [prefix], coerce!(Gc::new(m, Echo) => dyn Callable).call(text(m, "a"), ""));
        assert_eq!(invoke!(m, [], prefix.call(word, ">")), "<aa>");
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_receiver_that_is_only_part_of_an_object_is_refused() {
    #[derive(Trace)]
    struct Outer<'gc>(u64, Prefix<'gc>);

    impl<'gc> Deref for Outer<'gc> {
        type Target = Prefix<'gc>;

        fn deref(&self) -> &Prefix<'gc> {
            &self.1
        }
    }

    heap_with("").enter(|m| {
        let message = panic_message(|| {
            let outer = Gc::new(m, Outer(1, Prefix(GcCell::new(text(m, "")))));
            invoke!(m, [], outer.call(text(m, ""), ""));
        });
        assert!(message.contains("`Deref`"), "{message}");
    });
}

#[test]
fn generic_values_are_passed_kept_and_returned() {
    #[collects]
    fn pair<'gc, T: Trace + Clone>(m: &'gc mut Mutator, mut value: T, depth: u8) -> Vec<T> {
        let mut values: Vec<T> =
            if depth == 0 { Vec::new() } else { call!(m, [value], pair(value.clone(), depth - 1)) };
        call!(m, [value, values], stir());
        values.push(value);
        values
    }

    #[collects]
    fn show<'gc, T>(m: &'gc mut Mutator, mut values: Gc<'gc, [T]>) -> Result<String, Text<'gc>>
    where
        T: tenure::In<'gc> + Copy + Display,
    {
        let mut shown = String::new();
        for value in values {
            shown += &call!(m, [values], twice(text(m, value)))?;
        }
        Ok(shown)
    }

    in_each_heap(|m| {
        let words = call!(m, [], pair(text(m, "a"), 1));
        assert_eq!(call!(m, [], show(Gc::from_slice(m, &words))).unwrap(), "aaaa");
        assert_eq!(call!(m, [], pair(7, 0)), [7]);
    });
}

#[test]
fn loops_go_on_while_their_collections_move() {
    #[derive(Trace)]
    struct Lists<'gc> {
        slice: Gc<'gc, [Text<'gc>]>,
        vector: GcVec<'gc, Text<'gc>>,
        map: GcMap<'gc, u8, Text<'gc>>,
        set: GcSet<'gc, Text<'gc>>,
        queue: GcRefCell<VecDeque<Text<'gc>>>,
    }

    #[collects]
    fn walk<'gc>(m: &'gc mut Mutator, mut lists: Gc<'gc, Lists<'gc>>) -> Result<String, Text<'gc>> {
        let mut all = String::new();
        'outer: for mut word in lists.slice[1..] {
            for other in &lists.vector {
                if &*other == "d" {
                    continue 'outer;
                }
                all += &call!(m, [lists, word], twice(other))?;
                all += &word;
            }
        }
        for (_, word) in lists.map.iter() {
            all += &call!(m, [lists], twice(word))?;
        }
        for mut word in lists.set {
            safepoint!(m, lists, word);
            all += &word;
        }
        for word in lists.queue.borrow() {
            all += &call!(m, [lists], twice(word))?;
        }
        for number in 0..lists.vector.len() {
            all += &call!(m, [], twice(text(m, number)))?;
        }
        Ok(all)
    }

    in_each_heap(|m| {
        let words = |words: &str| words.chars().map(|word| text(m, word)).collect::<Vec<_>>();
        let lists = Lists {
            slice: Gc::from_slice(m, &words("_ab")),
            vector: GcVec::from_iter(m, words("cd")),
            map: GcMap::from_iter(m, (0..).zip(words("ef"))),
            set: GcSet::from_iter(m, words("gh")),
            queue: GcRefCell::new(words("ij").into()),
        };
        assert_eq!(call!(m, [], walk(Gc::new(m, lists))).unwrap(), "ccaccbeeffghiijj0011");
    });
}

#[test]
fn loops_take_adapters_and_see_changes() {
    #[collects]
    fn walk<'gc>(m: &'gc mut Mutator, mut words: Gc<'gc, [Text<'gc>]>) -> Result<Vec<String>, Text<'gc>> {
        let (mut all, mut start) = (Vec::new(), 1);
        let mut map = Gc::new(m, GcMap::from_iter(m, (0..4).zip(words.iter().copied())));
        map.remove(&0);
        for (count, (word, value)) in words[start..].iter().rev().zip(map.values()).enumerate() {
            (start, _) = (start + 1, map.remove(&3));
            all.push(format!("{count}{value}"));
            all.push(call!(m, [words, map], twice(*word))?.to_string());
        }
        for (letter, pair) in ('x'..).zip(words.chunks(start).skip(1)) {
            all.push(format!("{letter}{}", call!(m, [words], twice(pair[0]))?));
        }
        let mut cells = Gc::from_fn(m, 1, |_| GcCell::new(0));
        for cell in cells.iter() {
            cell.set(m, 7);
            call!(m, [cells, words], stir());
        }
        all.push(cells[0].get().to_string());
        let mut list = Gc::new(m, GcRefCell::new(words.to_vec()));
        for word in list.borrow().iter().copied().step_by(2) {
            list.borrow_mut(m).push(word);
            all.push(call!(m, [list], twice(word))?.to_string());
        }
        Ok(all)
    }

    in_each_heap(|m| {
        let words = Gc::from_iter(m, "abcd".chars().map(|word| text(m, word)));
        assert_eq!(call!(m, [], walk(words)).unwrap(), ["0b", "dd", "1c", "cc", "xdd", "7", "aa", "cc"]);
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_panic_unlinks_its_frames_and_drops_what_they_kept() {
    #[collects]
    fn descend<'gc>(m: &'gc mut Mutator, drops: &Drops, depth: usize) -> usize {
        let (mut counted, mut word) = (drops.counted(), text(m, depth));
        assert!(depth > 0);
        let below = if depth == 3 {
            tenure::carry!(m, [word], {
                assert!(catch_unwind(AssertUnwindSafe(|| call!(m, [], descend(drops, 2)))).is_err());
                move_everything(m);
                0
            })
        } else {
            call!(m, [counted, word], descend(drops, depth - 1))
        };
        drop(counted);
        below + word.parse::<usize>().unwrap()
    }

    in_each_heap(|m| {
        let drops = Drops::default();
        assert_eq!(call!(m, [], descend(&drops, 5)), 5 + 4 + 3);
        assert_eq!(drops.count(), 6);
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn frames_are_updated_while_their_mutator_waits() {
    #[collects]
    fn wait<'gc>(m: &'gc mut Mutator, action: &dyn Fn()) {
        m.blocking(action);
    }

    with_each_heap(|heap| {
        let from_another_thread =
            || std::thread::scope(|scope| scope.spawn(|| heap.enter(move_everything)).join().unwrap());
        let keep = |action: &dyn Fn()| {
            heap.enter(|m| {
                let mut word = text(m, "kept");
                call!(m, [word], wait(action));
                assert_eq!(word, "kept");
            });
        };
        keep(&|| keep(&from_another_thread));
    });
}

#[test]
#[cfg_attr(panic = "abort", ignore = "needs unwinding")]
fn a_callee_written_by_hand_cannot_attach_an_argument_after_collecting() {
    use tenure::__call::{Argument, Call};

    fn late<'call>(word: Argument<'call, Text<'static>>, call: Call<'call>) {
        let word = call.receive(word);
        let m = call.open();
        m.collect_minor();
        word.attach(m);
    }

    let message = heap_with("").enter(|m| panic_message(|| call!(m, [], late(text(m, "")))));
    assert!(message.contains("out of the collector's sight"), "{message}");
}
