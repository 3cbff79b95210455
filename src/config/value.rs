//! The kinds of value that flags take.

use std::path::PathBuf;
use std::time::Duration;

use super::words::{after, quote, unquote};

/// Larger sizes are refused, so that sums of sizes cannot overflow.
pub(super) const LARGEST_SIZE: usize = 16 << 40;

const UNITS: [(&str, usize); 4] = [("t", 1 << 40), ("g", 1 << 30), ("m", 1 << 20), ("k", 1 << 10)];

pub(super) trait Kind {
    type Value;

    /// `None` if the text is malformed or out of range.
    fn parse(&self, text: &str) -> Option<Self::Value>;

    /// Text that parses back to `value`, if that is in range.
    fn print(&self, value: &Self::Value) -> String;

    /// What `parse` accepts, to follow "expected".
    fn expected(&self) -> String;
}

pub(super) struct Switch;

impl Kind for Switch {
    type Value = bool;

    fn parse(&self, text: &str) -> Option<bool> {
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

    fn parse(&self, text: &str) -> Option<usize> {
        integer(text).filter(|size| (self.0..=LARGEST_SIZE).contains(size))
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

    fn parse(&self, text: &str) -> Option<usize> {
        Size(0).parse(text).filter(|&size| size == 0 || size >= self.0)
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

    fn parse(&self, text: &str) -> Option<usize> {
        integer(text).filter(|count| (self.0..=self.1).contains(count))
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

    fn parse(&self, text: &str) -> Option<usize> {
        Count(0, 100).parse(text.strip_suffix('%').unwrap_or(text))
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

    fn parse(&self, text: &str) -> Option<f64> {
        let percent = text.strip_suffix('%').unwrap_or(text).parse().ok()?;
        (0.0..=100.0).contains(&percent).then_some(percent)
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

    fn parse(&self, text: &str) -> Option<Duration> {
        const DAY: Duration = Duration::from_secs(24 * 60 * 60);
        let text = text.to_ascii_lowercase();
        let nanos = scaled(text.strip_suffix("ms").unwrap_or(&text), 1_000_000)?;
        Some(Duration::from_nanos(nanos as u64)).filter(|time| !time.is_zero() && *time <= DAY)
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

    fn parse(&self, text: &str) -> Option<PathBuf> {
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
    match UNITS.iter().find(|(_, unit)| bytes != 0 && bytes.is_multiple_of(*unit)) {
        Some((suffix, unit)) => format!("{}{suffix}", bytes / unit),
        None => bytes.to_string(),
    }
}

/// A decimal or `0x` number with an optional binary unit. A fraction needs a unit.
fn integer(text: &str) -> Option<usize> {
    let text = text.to_ascii_lowercase();
    let in_unit = |&(letter, unit): &(&str, usize)| {
        let number = ["ib", "b", "i", ""].iter().find_map(|end| text.strip_suffix(end)?.strip_suffix(letter));
        Some((number?, unit))
    };
    let (number, unit) = UNITS.iter().find_map(in_unit).unwrap_or((&text, 1));
    match after(number, "0x") {
        Some(hex) => usize::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+'))?.checked_mul(unit),
        None if unit > 1 => scaled(number, unit),
        None if number.contains('.') => None,
        None => scaled(number.strip_suffix('b').unwrap_or(number), 1),
    }
}

/// A decimal number times `unit`, rounded down.
fn scaled(number: &str, unit: usize) -> Option<usize> {
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let digits = format!("{whole}{fraction}");
    let mantissa: u128 = digits.parse().ok().filter(|_| !digits.starts_with('+'))?;
    let divisor = 10_u128.checked_pow(fraction.len().try_into().ok()?)?;
    (mantissa.checked_mul(unit as u128)? / divisor).try_into().ok()
}
