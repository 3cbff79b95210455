//! Splitting and quoting. A backslash is never an escape, so Windows paths need no doubling.

use super::error::excerpt;

const QUOTES: [char; 2] = ['"', '\''];
const LINE_ENDS: [char; 2] = ['\n', '\r'];

/// Word processors and blogs turn a hyphen into a dash or a minus sign.
pub(super) const DASHES: [char; 6] = ['-', '\u{2010}', '\u{2011}', '\u{2013}', '\u{2014}', '\u{2212}'];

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

/// The flags in `text`, without `#` comments and the `\` that continues a line in a shell or a Dockerfile.
///
/// Quotes may surround one flag with a space in its path, or a whole list, as `set` in `cmd.exe` leaves them.
pub(super) fn split(text: &str) -> Vec<&str> {
    let words = split_where(text, |_| true).into_iter().flat_map(|word| {
        match QUOTES.iter().find_map(|&quote| word.strip_prefix(quote)?.strip_suffix(quote)) {
            Some(inside) => split_where(inside, ends_quoted_flag),
            None => vec![word],
        }
    });
    words.collect()
}

/// Splits at each unquoted run of spaces that `separates` accepts. It is shown the text from there on.
fn split_where(mut text: &str, separates: fn(&str) -> bool) -> Vec<&str> {
    let mut words = Vec::new();
    loop {
        text = text.trim_start_matches(is_space);
        if text.starts_with('#') {
            text = text.trim_start_matches(|c| !LINE_ENDS.contains(&c));
            continue;
        }
        let is_end = |at: usize, c| is_space(c) && !text[..at].ends_with(is_space) && separates(&text[at..]);
        let word;
        (word, text) = text.split_at(find_bare(text, is_end).unwrap_or(text.len()));
        match word.strip_suffix('\\') {
            Some("") => {}
            // In `C:\` it belongs to the path. Any other directory means the same without it.
            Some(word) if is_line_end(text) && !word.ends_with(':') => words.push(word),
            _ if word.is_empty() => return words,
            _ => words.push(word),
        }
    }
}

/// Whether the spaces that `rest` starts with include a line end.
fn is_line_end(rest: &str) -> bool {
    rest.chars().take_while(|&c| is_space(c)).any(|c| LINE_ENDS.contains(&c))
}

/// Inside quotes, a space belongs to a path unless what follows it looks like another argument to `java`.
fn ends_quoted_flag(rest: &str) -> bool {
    let next = rest.trim_start_matches(is_space).split(is_space).next().unwrap_or_default();
    let is_option = next.trim_start_matches(QUOTES).strip_prefix(DASHES).is_some_and(|name| !name.is_empty());
    is_line_end(rest) || is_option || matches!(next, "" | "\\") || next.starts_with(['#', '@'])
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
