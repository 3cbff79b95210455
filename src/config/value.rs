//! The kinds of value that flags take.

use std::path::PathBuf;
use std::time::Duration;

use super::words::{after, quote, unquote};
use crate::os::capped;

/// No machine is taken to have more memory than this, or than it can address.
pub(super) const MOST_MEMORY: usize = capped(16 << 40);
/// Larger sizes are refused. No Rust value may take more than half of the address space.
pub(super) const LARGEST_SIZE: usize = if usize::BITS > 32 { MOST_MEMORY } else { 2 << 30 };

const UNITS: [(&str, u64); 4] = [("t", 1 << 40), ("g", 1 << 30), ("m", 1 << 20), ("k", 1 << 10)];

pub(super) trait Kind {
    type Value;

    /// Whether `value` is in range.
    fn admits(&self, value: &Self::Value) -> bool;

    /// `None` if the text is malformed.
    fn read(&self, text: &str) -> Option<Self::Value>;

    /// `None` if the text is malformed or out of range.
    fn parse(&self, text: &str) -> Option<Self::Value> {
        self.read(text).filter(|value| self.admits(value))
    }

    /// Text that parses back to `value`, if that is in range.
    fn print(&self, value: &Self::Value) -> String;

    /// What `parse` accepts, to follow "expected".
    fn expected(&self) -> String;
}

pub(super) struct Switch;

impl Kind for Switch {
    type Value = bool;

    fn admits(&self, _value: &bool) -> bool {
        true
    }

    fn read(&self, text: &str) -> Option<bool> {
        text.to_ascii_lowercase().parse().ok()
    }

    fn print(&self, value: &bool) -> String {
        value.to_string()
    }

    fn expected(&self) -> String {
        "`+` or `-` before the name".to_owned()
    }
}

/// Bytes, from the given minimum up.
pub(super) struct Size(pub usize);

impl Kind for Size {
    type Value = usize;

    fn admits(&self, value: &usize) -> bool {
        (self.0..=LARGEST_SIZE).contains(value)
    }

    fn read(&self, text: &str) -> Option<usize> {
        integer(text)
    }

    fn print(&self, value: &usize) -> String {
        print_size(*value)
    }

    fn expected(&self) -> String {
        format!("a size from {} to {}", print_size(self.0), print_size(LARGEST_SIZE))
    }
}

/// A [`Size`], or 0 to ask for the default.
pub(super) struct SizeOrZero(pub usize);

impl Kind for SizeOrZero {
    type Value = usize;

    fn admits(&self, value: &usize) -> bool {
        *value == 0 || Size(self.0).admits(value)
    }

    fn read(&self, text: &str) -> Option<usize> {
        integer(text)
    }

    fn print(&self, value: &usize) -> String {
        print_size(*value)
    }

    fn expected(&self) -> String {
        format!("0, or {}", Size(self.0).expected())
    }
}

/// A whole number between two bounds, inclusive.
pub(super) struct Count(pub usize, pub usize);

impl Kind for Count {
    type Value = usize;

    fn admits(&self, value: &usize) -> bool {
        (self.0..=self.1).contains(value)
    }

    fn read(&self, text: &str) -> Option<usize> {
        integer(text)
    }

    fn print(&self, value: &usize) -> String {
        value.to_string()
    }

    fn expected(&self) -> String {
        format!("a whole number from {} to {}", self.0, self.1)
    }
}

pub(super) struct Percent;

impl Kind for Percent {
    type Value = usize;

    fn admits(&self, value: &usize) -> bool {
        *value <= 100
    }

    fn read(&self, text: &str) -> Option<usize> {
        integer(text.strip_suffix('%').unwrap_or(text))
    }

    fn print(&self, value: &usize) -> String {
        value.to_string()
    }

    fn expected(&self) -> String {
        "a whole percentage from 0 to 100".to_owned()
    }
}

/// A percentage that may have a fraction.
pub(super) struct Share;

impl Kind for Share {
    type Value = f64;

    fn admits(&self, value: &f64) -> bool {
        (0.0..=100.0).contains(value)
    }

    fn read(&self, text: &str) -> Option<f64> {
        text.strip_suffix('%').unwrap_or(text).parse().ok()
    }

    fn print(&self, value: &f64) -> String {
        value.to_string()
    }

    fn expected(&self) -> String {
        "a percentage from 0 to 100".to_owned()
    }
}

pub(super) struct Millis;

impl Kind for Millis {
    type Value = Duration;

    fn admits(&self, value: &Duration) -> bool {
        const DAY: Duration = Duration::from_secs(24 * 60 * 60);
        !value.is_zero() && *value <= DAY
    }

    fn read(&self, text: &str) -> Option<Duration> {
        let text = text.to_ascii_lowercase();
        scaled(text.strip_suffix("ms").unwrap_or(&text), 1_000_000).map(Duration::from_nanos)
    }

    fn print(&self, value: &Duration) -> String {
        (value.as_nanos() as f64 / 1e6).to_string()
    }

    fn expected(&self) -> String {
        "milliseconds, above 0 and up to a day".to_owned()
    }
}

pub(super) struct FilePath;

impl Kind for FilePath {
    type Value = PathBuf;

    /// It must be possible to write it as a flag.
    fn admits(&self, value: &PathBuf) -> bool {
        self.read(&self.print(value)).as_ref() == Some(value)
    }

    fn read(&self, text: &str) -> Option<PathBuf> {
        let path = unquote(text).ok()?;
        let was_unicode = !path.contains(char::REPLACEMENT_CHARACTER);
        (was_unicode && !path.is_empty() && !path.contains('\0')).then(|| path.into())
    }

    fn print(&self, value: &PathBuf) -> String {
        quote(&value.to_string_lossy())
    }

    fn expected(&self) -> String {
        "a Unicode path, in matching quotes if it has a space or a quote".to_owned()
    }
}

pub(super) fn print_size(bytes: usize) -> String {
    let bytes = bytes as u64;
    match UNITS.iter().find(|(_, unit)| bytes != 0 && bytes.is_multiple_of(*unit)) {
        Some((suffix, unit)) => format!("{}{suffix}", bytes / unit),
        None => bytes.to_string(),
    }
}

/// A decimal or `0x` number with an optional binary unit. A fraction needs a unit.
fn integer(text: &str) -> Option<usize> {
    let text = text.to_ascii_lowercase();
    let in_unit = |&(letter, unit): &(&str, u64)| {
        let number = ["ib", "b", "i", ""].iter().find_map(|end| text.strip_suffix(end)?.strip_suffix(letter));
        Some((number?, unit))
    };
    let (number, unit) = UNITS.iter().find_map(in_unit).unwrap_or((&text, 1));
    let value = match after(number, "0x") {
        Some(hex) => u64::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+'))?.checked_mul(unit),
        None if unit > 1 => scaled(number, unit),
        None if number.contains('.') => None,
        None => scaled(number.strip_suffix('b').unwrap_or(number), 1),
    };
    value?.try_into().ok()
}

/// A decimal number times `unit`, rounded down.
fn scaled(number: &str, unit: u64) -> Option<u64> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = format!("{whole}{fraction}");
    let mantissa: u128 = digits.parse().ok().filter(|_| !digits.starts_with('+'))?;
    let divisor = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
    (mantissa.checked_mul(unit.into())? / divisor).try_into().ok()
}
