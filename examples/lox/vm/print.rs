//! What `print` shows.

use std::io::{self, Write};

use super::value::{Kind, Value};

pub fn write_value(out: &mut dyn Write, value: Value) -> io::Result<()> {
    match value.unpack() {
        Kind::Nil | Kind::Undefined => write!(out, "nil"),
        Kind::Bool(truth) => write!(out, "{truth}"),
        Kind::Number(number) => write_number(out, number),
        Kind::Text(text) => out.write_all(&text.slice),
        Kind::Native(_) => write!(out, "<native fn>"),
        Kind::Closure(closure) => write!(out, "<fn {}>", closure.header.name.escape_ascii()),
        Kind::Class(class) => write!(out, "{}", class.name.slice.escape_ascii()),
        Kind::Instance(instance) => write!(out, "{} instance", instance.class.name.slice.escape_ascii()),
        Kind::Bound(bound) => write_value(out, bound.method),
        Kind::List(list) => {
            write!(out, "[")?;
            for (index, item) in list.iter().enumerate() {
                write!(out, "{}", if index == 0 { "" } else { ", " })?;
                match item.unpack() {
                    // A list may hold itself.
                    Kind::List(_) => write!(out, "[...]")?,
                    _ => write_value(out, item)?,
                }
            }
            write!(out, "]")
        }
    }
}

/// C's `%g`: six significant digits, without trailing zeros, and with an exponent only if needed.
fn write_number(out: &mut dyn Write, number: f64) -> io::Result<()> {
    fn trimmed(digits: &str) -> &str {
        if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.') } else { digits }
    }

    if number.is_nan() {
        return write!(out, "{}nan", if number.is_sign_negative() { "-" } else { "" });
    }
    if number.is_infinite() || number.fract() == 0.0 && number.abs() < 1e6 {
        return write!(out, "{number}");
    }
    let scientific = format!("{number:.5e}");
    let (digits, exponent) = scientific.split_once('e').expect("it is finite");
    match exponent.parse::<isize>().expect("it is an integer") {
        exponent @ -4..=5 => write!(out, "{}", trimmed(&format!("{number:.*}", exponent.abs_diff(5)))),
        exponent => write!(out, "{}e{exponent:+03}", trimmed(digits)),
    }
}
