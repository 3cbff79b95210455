//! The syntax of `-Xlog:selectors:output:decorators:options`.

use super::error::excerpt;
use super::value::{FilePath, Kind};
use super::words::{after, find_bare};
use super::{LogDecorator, LogLevel, LogOutput, LogTags, LogTarget};

const TAG_SETS: [(&str, LogTags); 8] = [
    ("gc", LogTags::Gc),
    ("gc+start", LogTags::Start),
    ("gc+heap", LogTags::Heap),
    ("gc+age", LogTags::Age),
    ("gc+phases", LogTags::Phases),
    ("gc+promotion", LogTags::Promotion),
    ("gc+metaspace", LogTags::Metaspace),
    ("gc+cpu", LogTags::Cpu),
];

const LEVELS: [(&str, Option<LogLevel>); 6] = [
    ("off", None),
    ("error", Some(LogLevel::Error)),
    ("warning", Some(LogLevel::Warning)),
    ("info", Some(LogLevel::Info)),
    ("debug", Some(LogLevel::Debug)),
    ("trace", Some(LogLevel::Trace)),
];

const DECORATORS: [(&str, LogDecorator); 12] = [
    ("time", LogDecorator::Time),
    ("utctime", LogDecorator::Time),
    ("uptime", LogDecorator::Uptime),
    ("pid", LogDecorator::Pid),
    ("level", LogDecorator::Level),
    ("tags", LogDecorator::Tags),
    ("t", LogDecorator::Time),
    ("utc", LogDecorator::Time),
    ("u", LogDecorator::Uptime),
    ("p", LogDecorator::Pid),
    ("l", LogDecorator::Level),
    ("tg", LogDecorator::Tags),
];

/// Lays one description over `logs`. As in HotSpot, levels add up for each output, and the last
/// description of an output gives its decorators.
pub(super) fn apply(logs: &mut Vec<LogOutput>, description: &str) -> Result<(), String> {
    if description.eq_ignore_ascii_case("disable") {
        logs.clear();
        return Ok(());
    }
    let (selectors, rest) = description.split_once(':').unwrap_or((description, ""));
    let (output, rest) = split_output(rest);
    let (decorators, options) = rest.split_once(':').unwrap_or((rest, ""));
    let (target, decorators) = (parse_target(output)?, parse_decorators(decorators)?);
    if !options.is_empty() && !options.eq_ignore_ascii_case("filecount=0") {
        return Err(format!("logs are not rotated, so remove `{}`", excerpt(options)));
    }

    let index = logs.iter().position(|log| log.target == target).unwrap_or_else(|| {
        logs.push(LogOutput { target, levels: Vec::new(), decorators: Vec::new() });
        logs.len() - 1
    });
    logs[index].decorators = decorators;
    for selector in if selectors.is_empty() { "all" } else { selectors }.split(',') {
        select(&mut logs[index].levels, selector)?;
    }
    logs.retain(|log| !log.levels.is_empty());
    Ok(())
}

pub(super) fn print(log: &LogOutput) -> String {
    let selector = |&(tags, level)| format!("{}={}", name_of(&TAG_SETS, tags), name_of(&LEVELS, Some(level)));
    let selectors: Vec<_> = log.levels.iter().map(selector).collect();
    let target = match &log.target {
        LogTarget::Stdout => "stdout".to_owned(),
        LogTarget::Stderr => "stderr".to_owned(),
        LogTarget::File(path) => format!("file={}", FilePath.print(path)),
    };
    let decorators: Vec<_> =
        log.decorators.iter().map(|&decorator| name_of(&DECORATORS, decorator)).collect();
    let decorators = if decorators.is_empty() { "none".to_owned() } else { decorators.join(",") };
    format!("-Xlog:{}:{target}:{decorators}", selectors.join(","))
}

/// Splits at the first colon that is neither quoted nor part of a drive, as in `C:\gc.log`.
fn split_output(text: &str) -> (&str, &str) {
    let path_start = text.len() - after(text, "file=").unwrap_or(text).len();
    let is_drive = |at: usize| at == path_start + 1 && text[at + 1..].starts_with(['\\', '/']);
    match find_bare(text, |at, c| c == ':' && !is_drive(at)) {
        Some(at) => (&text[..at], &text[at + 1..]),
        None => (text, ""),
    }
}

fn parse_target(output: &str) -> Result<LogTarget, String> {
    match output.to_ascii_lowercase().as_str() {
        "" | "stdout" => Ok(LogTarget::Stdout),
        "stderr" => Ok(LogTarget::Stderr),
        _ => match FilePath.parse(after(output, "file=").unwrap_or(output)) {
            Some(path) if path.to_string_lossy().contains("%t") => {
                Err("`%t` is not supported in a file name; use `%p`".to_owned())
            }
            Some(path) => Ok(LogTarget::File(path)),
            None => Err(format!("expected stdout, stderr or {}", FilePath.expected())),
        },
    }
}

fn parse_decorators(list: &str) -> Result<Vec<LogDecorator>, String> {
    let mut decorators = match list.to_ascii_lowercase().as_str() {
        "" => vec![LogDecorator::Uptime, LogDecorator::Level, LogDecorator::Tags],
        "none" => Vec::new(),
        list => {
            list.split(',').map(|name| look_up(&DECORATORS, "decorator", name)).collect::<Result<_, _>>()?
        }
    };
    decorators.sort();
    decorators.dedup();
    Ok(decorators)
}

/// Applies one `tag+tag*=level`. Without the `*`, a tag set must have exactly those tags.
fn select(levels: &mut Vec<(LogTags, LogLevel)>, selector: &str) -> Result<(), String> {
    let selector = selector.to_ascii_lowercase();
    let (pattern, level) = selector.split_once('=').unwrap_or((&selector, "info"));
    let level = look_up(&LEVELS, "level", level)?;
    let wanted = pattern.strip_suffix('*').unwrap_or(pattern);
    let within = |some: &str, all: &str| some.split('+').all(|tag| all.split('+').any(|other| other == tag));
    let matches =
        |set| wanted == "all" || within(wanted, set) && (pattern.ends_with('*') || within(set, wanted));
    if !TAG_SETS.iter().any(|(set, _)| matches(set)) {
        return Err(unsupported(&TAG_SETS, "tag set", pattern));
    }
    let level_of = |&(set, tags): &(&'static str, LogTags)| match matches(set) {
        true => Some((tags, level?)),
        false => levels.iter().copied().find(|&(other, _)| other == tags),
    };
    *levels = TAG_SETS.iter().filter_map(level_of).collect();
    Ok(())
}

fn look_up<T: Copy>(table: &[(&str, T)], what: &str, name: &str) -> Result<T, String> {
    let entry = table.iter().find(|(known, _)| *known == name);
    entry.map(|&(_, value)| value).ok_or_else(|| unsupported(table, what, name))
}

fn name_of<T: PartialEq>(table: &[(&'static str, T)], value: T) -> &'static str {
    table.iter().find(|(_, known)| *known == value).expect("every value has a name").0
}

fn unsupported<T>(table: &[(&str, T)], what: &str, name: &str) -> String {
    let names: Vec<_> = table.iter().map(|(name, _)| *name).collect();
    format!("the {what} `{}` is not supported; choose from {}", excerpt(name), names.join(", "))
}
