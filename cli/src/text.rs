//! Values as people read them.

/// Escapes control characters, so that another program's text cannot command the terminal.
pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

/// The largest binary unit that is not above `bytes`, and its size.
pub fn byte_unit(bytes: f64) -> (&'static str, f64) {
    let units =
        [("TiB", 40), ("GiB", 30), ("MiB", 20), ("KiB", 10)].map(|(name, bits)| (name, 2f64.powi(bits)));
    units.into_iter().find(|&(_, size)| bytes >= size).unwrap_or(("B", 1.0))
}

/// The largest unit of time that is not above `seconds`, and its size.
pub fn time_unit(seconds: f64) -> (&'static str, f64) {
    let units = [("h", 3600.0, 2.0), ("min", 60.0, 5.0), ("s", 1.0, 1.0), ("ms", 1e-3, 1.0)];
    let unit = units.into_iter().find(|&(_, size, least)| seconds >= size * least);
    unit.map_or(("µs", 1e-6), |(name, size, _)| (name, size))
}

pub fn bytes(bytes: f64) -> String {
    in_unit(bytes, byte_unit(bytes))
}

pub fn time(seconds: f64) -> String {
    in_unit(seconds, time_unit(seconds))
}

/// Three significant digits.
fn in_unit(value: f64, (name, size): (&str, f64)) -> String {
    let value = value / size;
    let decimals =
        if name == "B" || value == 0.0 { 0 } else { usize::from(value < 100.0) + usize::from(value < 10.0) };
    format!("{value:.decimals$} {name}")
}
