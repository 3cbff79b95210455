//! The error for a setting that cannot be honoured.

use std::fmt;

/// A flag or setting that is unknown, out of range or in conflict with another.
///
/// The message names the settings and says what to change.
///
/// ```
/// let error = "-XX:SurviverRatio=6".parse::<tenure::HeapConfig>().unwrap_err();
/// assert!(error.to_string().contains("did you mean -XX:SurvivorRatio?"));
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ConfigError {
    message: String,
}

impl ConfigError {
    /// Escapes what a terminal would act on or hide, since messages quote the user's text.
    pub(super) fn new(text: impl AsRef<str>) -> Self {
        let mut message = String::new();
        for c in text.as_ref().chars() {
            match c {
                '\\' | '"' | '\'' => message.push(c),
                _ => message.extend(c.escape_debug()),
            }
        }
        Self { message }
    }
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ConfigError {}

/// As much of the user's text as is worth quoting.
pub(super) fn excerpt(text: &str) -> String {
    match text.char_indices().nth(120) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
