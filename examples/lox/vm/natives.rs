//! Functions written in Rust: `clock`, and lists.
//!
//! | Lox | Result |
//! | --- | --- |
//! | `List(a, b, …)` | a new list |
//! | `list.length()`, `list.get(index)`, `list.pop()` | as they say |
//! | `list.push(item)`, `list.set(index, item)` | `nil` |
//! | `list.map(function)`, `list.filter(function)` | a new list |
//! | `list.sort(isLess)` | a new list, in which equal items keep their order |

use std::sync::LazyLock;
use std::time::Instant;

use tenure::{Gc, Mutator, Pack, Root};

use super::value::{Kind, List, Value, is_true};
use super::{Fault, Vm, fault};

pub struct Native {
    pub name: &'static str,
    /// `None` if any number of arguments will do.
    pub arity: Option<usize>,
    pub body: Body,
}

pub enum Body {
    /// It cannot collect, so it runs within a burst. It gets the receiver, and then the arguments.
    Plain(for<'gc> fn(&'gc Mutator, &[Value<'gc>]) -> Result<Value<'gc>, Fault>),
    Callback(Callback),
}

/// A list method that calls a function. Collections happen under it, so it works with roots.
pub type Callback =
    fn(&mut Vm, &mut Mutator, &RootedList, &Root<Value<'static>>) -> Result<RootedList, Fault>;

type RootedList = Root<Gc<'static, List<'static>>>;

pub static NATIVES: [Native; 10] = [
    Native { name: "clock", arity: None, body: Body::Plain(clock) },
    Native { name: "List", arity: None, body: Body::Plain(new_list) },
    Native { name: "List.length", arity: Some(0), body: Body::Plain(length) },
    Native { name: "List.get", arity: Some(1), body: Body::Plain(get) },
    Native { name: "List.set", arity: Some(2), body: Body::Plain(set) },
    Native { name: "List.push", arity: Some(1), body: Body::Plain(push) },
    Native { name: "List.pop", arity: Some(0), body: Body::Plain(pop) },
    Native { name: "List.map", arity: Some(1), body: Body::Callback(map) },
    Native { name: "List.filter", arity: Some(1), body: Body::Callback(filter) },
    Native { name: "List.sort", arity: Some(1), body: Body::Callback(sort) },
];

/// When the first interpreter was made.
pub static START: LazyLock<Instant> = LazyLock::new(Instant::now);

fn clock<'gc>(_: &'gc Mutator, _: &[Value<'gc>]) -> Result<Value<'gc>, Fault> {
    Ok(Kind::Number(START.elapsed().as_secs_f64()).pack())
}

fn new_list<'gc>(m: &'gc Mutator, slots: &[Value<'gc>]) -> Result<Value<'gc>, Fault> {
    Ok(Kind::List(Gc::try_new(m, List::try_from_iter(m, slots[1..].iter().copied())?)?).pack())
}

fn length<'gc>(_: &'gc Mutator, slots: &[Value<'gc>]) -> Result<Value<'gc>, Fault> {
    Ok(Kind::Number(receiver(slots[0]).len() as f64).pack())
}

fn get<'gc>(_: &'gc Mutator, slots: &[Value<'gc>]) -> Result<Value<'gc>, Fault> {
    let list = receiver(slots[0]);
    Ok(list.borrow()[index(&list, slots[1])?])
}

fn set<'gc>(m: &'gc Mutator, slots: &[Value<'gc>]) -> Result<Value<'gc>, Fault> {
    let list = receiver(slots[0]);
    list.set(m, index(&list, slots[1])?, slots[2]);
    Ok(Kind::Nil.pack())
}

fn push<'gc>(m: &'gc Mutator, slots: &[Value<'gc>]) -> Result<Value<'gc>, Fault> {
    receiver(slots[0]).try_push(m, slots[1])?;
    Ok(Kind::Nil.pack())
}

fn pop<'gc>(_: &'gc Mutator, slots: &[Value<'gc>]) -> Result<Value<'gc>, Fault> {
    receiver(slots[0]).pop().ok_or_else(|| fault("Can't pop from an empty list."))
}

pub fn receiver(value: Value<'_>) -> Gc<'_, List<'_>> {
    let Kind::List(list) = value.unpack() else { unreachable!("only lists have these methods") };
    list
}

fn index(list: &List, value: Value) -> Result<usize, Fault> {
    match value.unpack() {
        Kind::Number(index) if (index as usize) as f64 == index && (index as usize) < list.len() => {
            Ok(index as usize)
        }
        _ => Err(fault(format_args!("Index must be a whole number below {}.", list.len()))),
    }
}

/// The items as they are now. The function that a native calls may change the list.
fn snapshot(m: &Mutator, list: &RootedList) -> Result<Root<Gc<'static, [Value<'static>]>>, Fault> {
    Ok(m.root(Gc::try_from_slice(m, &list.get(m).borrow())?))
}

fn map(
    vm: &mut Vm,
    m: &mut Mutator,
    list: &RootedList,
    function: &Root<Value<'static>>,
) -> Result<RootedList, Fault> {
    let items = snapshot(m, list)?;
    let results = m.root(Gc::try_new(m, List::new())?);
    for index in 0..items.get(m).len() {
        let (m, result) = vm.call(m, function, |m| [items.get(m)[index]])?;
        results.get(m).try_push(m, result)?;
    }
    Ok(results)
}

fn filter(
    vm: &mut Vm,
    m: &mut Mutator,
    list: &RootedList,
    test: &Root<Value<'static>>,
) -> Result<RootedList, Fault> {
    let items = snapshot(m, list)?;
    let verdicts = map(vm, m, list, test)?.get(m);
    let kept = verdicts.iter().enumerate().filter(|&(_, verdict)| is_true(verdict));
    Ok(m.root(Gc::try_new(m, List::try_from_iter(m, kept.map(|(index, _)| items.get(m)[index]))?)?))
}

fn sort(
    vm: &mut Vm,
    m: &mut Mutator,
    list: &RootedList,
    is_less: &Root<Value<'static>>,
) -> Result<RootedList, Fault> {
    let items = snapshot(m, list)?;
    let mut order: Vec<_> = (0..items.get(m).len()).collect();
    merge_sort(&mut order, &mut |a, b| {
        Ok(is_true(vm.call(m, is_less, |m| [items.get(m)[a], items.get(m)[b]])?.1))
    })?;
    Ok(m.root(Gc::try_new(m, List::try_from_iter(m, order.iter().map(|&index| items.get(m)[index]))?)?))
}

/// The standard sort cannot stop at an error, and may panic if the script's order is inconsistent.
fn merge_sort(
    order: &mut [usize],
    is_less: &mut impl FnMut(usize, usize) -> Result<bool, Fault>,
) -> Result<(), Fault> {
    if order.len() < 2 {
        return Ok(());
    }
    let mut right = order.len() / 2;
    merge_sort(&mut order[..right], is_less)?;
    merge_sort(&mut order[right..], is_less)?;
    let mut merged = 0;
    let lefts = order[..right].to_vec();
    for left in lefts {
        while right < order.len() && is_less(order[right], left)? {
            order[merged] = order[right];
            (merged, right) = (merged + 1, right + 1);
        }
        order[merged] = left;
        merged += 1;
    }
    Ok(())
}
