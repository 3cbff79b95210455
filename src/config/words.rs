//! Splitting and quoting. A backslash is never an escape, so Windows paths need no doubling.

use super::error::excerpt;

const QUOTES: [char; 2] = ['"', '\''];

/// Byte-order marks and zero-width spaces come along with text from files and web pages.
fn is_space(c: char) -> bool {
    c.is_whitespace() || matches!(c, '\u{feff}' | '\u{200b}')
}

/// Each character with its offset, and whether quotes protect it.
fn scan(text: &str) -> impl Iterator<Item = (usize, char, Quoting)> {
    let mut open = None;
    text.char_indices().map(move |(at, c)| {
        let quoting = match open {
            None if QUOTES.contains(&c) => {
                open = Some(c);
                Quoting::Opens
            }
            None => Quoting::Bare,
            Some(quote) if quote == c => {
                open = None;
                Quoting::Closes
            }
            Some(_) => Quoting::Quoted,
        };
        (at, c, quoting)
    })
}

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Bare,
    Opens,
    Quoted,
    Closes,
}

/// The offset of the first character outside quotes that `wanted` accepts.
pub(super) fn find_bare(text: &str, wanted: impl Fn(usize, char) -> bool) -> Option<usize> {
    scan(text).find(|&(at, c, quoting)| quoting == Quoting::Bare && wanted(at, c)).map(|(at, ..)| at)
}

/// The flags in `text`, without `#` comments and the `\` that continues a line in a shell.
pub(super) fn split(mut text: &str) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        text = text.trim_start_matches(is_space);
        if text.starts_with('#') {
            text = text.trim_start_matches(|c| c != '\n' && c != '\r');
            continue;
        }
        let (word, rest) = text.split_at(find_bare(text, |_, c| is_space(c)).unwrap_or(text.len()));
        text = rest;
        match QUOTES.iter().find_map(|&quote| word.strip_prefix(quote)?.strip_suffix(quote)) {
            Some(inside) => words.extend(split_quoted(inside)),
            None if word.is_empty() => return words,
            None if word == "\\" => {}
            None => words.push(word),
        }
    }
}

/// Quotes may surround one flag with a space in its path, or a whole list, as `set` in `cmd.exe`
/// leaves them. So only a space before `-X` or `-v` separates flags here.
fn split_quoted(text: &str) -> Vec<&str> {
    let starts_flag =
        |at: usize| text[..at].ends_with(is_space) && text[at + 1..].starts_with(['X', 'x', 'v']);
    let mut bounds = vec![0];
    bounds.extend(text.match_indices('-').map(|(at, _)| at).filter(|&at| starts_flag(at)));
    bounds.push(text.len());
    let words = bounds.windows(2).map(|pair| text[pair[0]..pair[1]].trim_matches(is_space));
    words.filter(|word| !word.is_empty()).collect()
}

pub(super) fn unquote(text: &str) -> Result<String, String> {
    if scan(text).last().is_some_and(|(.., last)| matches!(last, Quoting::Opens | Quoting::Quoted)) {
        return Err(format!("a quote is not closed in `{}`", excerpt(text)));
    }
    let content = scan(text).filter(|(.., quoting)| matches!(quoting, Quoting::Bare | Quoting::Quoted));
    Ok(content.map(|(_, c, _)| c).collect())
}

/// The inverse of [`unquote`].
pub(super) fn quote(text: &str) -> String {
    if text.contains(|c| is_space(c) || c == ':' || QUOTES.contains(&c)) {
        format!("\"{}\"", text.replace('"', "\"'\"'\""))
    } else {
        text.to_owned()
    }
}

/// `str::strip_prefix` in any letter case.
pub(super) fn after<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let (head, tail) = text.split_at_checked(prefix.len())?;
    head.eq_ignore_ascii_case(prefix).then_some(tail)
}
