//! The table of strings that ends a dump. Nodes and edges refer to it by position.

use std::collections::HashMap;
use std::io::{self, Write};

use foldhash::fast::RandomState;

#[derive(Default)]
pub(super) struct Strings {
    texts: Vec<String>,
    /// A name is a path of one step.
    by_path: HashMap<Vec<&'static str>, usize, RandomState>,
}

impl Strings {
    pub fn add(&mut self, text: String) -> usize {
        self.texts.push(text);
        self.texts.len() - 1
    }

    /// The steps of `path` joined by dots, added unless they have been already.
    pub fn intern(&mut self, path: &[&'static str]) -> usize {
        self.by_path.get(path).copied().unwrap_or_else(|| {
            self.by_path.insert(path.to_vec(), self.texts.len());
            self.add(path.join("."))
        })
    }

    pub fn write(&self, out: &mut impl Write) -> io::Result<()> {
        write!(out, "{}", self.texts.iter().map(|text| json_string(text)).collect::<Vec<_>>().join(",\n"))
    }
}

/// In plain ASCII, because readers decode the file in pieces.
fn json_string(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("\"{}\"", text.encode_utf16().map(escape).collect::<String>())
}
