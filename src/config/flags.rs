//! Reads and prints HotSpot's command-line syntax.

use super::error::excerpt;
use super::log;
use super::table::{Flag, Options, YOUNG_SIZE};
use super::words::{self, after};

const OTHER_COLLECTORS: [&str; 3] = ["UseZGC", "UseShenandoahGC", "UseEpsilonGC"];

/// Those of G1's flags that this G1 lacks, apart from the ones whose names start with `G1`.
const OTHER_G1_FLAGS: [&str; 3] = ["ConcGCThreads", "GCPauseIntervalMillis", "UseStringDeduplication"];

/// HotSpot wants these before some flags. Here those flags are always available.
const UNLOCKS: [&str; 2] = ["UnlockDiagnosticVMOptions", "UnlockExperimentalVMOptions"];

/// HotSpot's flags that have a counterpart under another name.
const REPLACED: [(&str, &str); 8] = [
    ("PrintGC", "-Xlog:gc"),
    ("PrintGCDetails", "-Xlog:gc*"),
    ("PrintGCTimeStamps", "-Xlog:gc"),
    ("PrintGCDateStamps", "-Xlog:gc::time"),
    ("PrintHeapAtGC", "-Xlog:gc+heap"),
    ("PrintTenuringDistribution", "-Xlog:gc+age=trace"),
    ("UseParallelOldGC", "-XX:+UseParallelGC"),
    ("ThreadStackSize", "-Xss"),
];

pub(super) fn apply(options: &mut Options, text: &str) -> Result<(), String> {
    words::split(text).into_iter().try_for_each(|word| apply_word(options, word))
}

pub(super) fn print(options: &Options) -> String {
    let young_is_pinned = (YOUNG_SIZE.get)(options).is_some();
    let settings = Flag::all()
        .filter(|flag| !(young_is_pinned && matches!(flag.names, ["NewSize" | "MaxNewSize"])))
        .filter_map(|flag| Some(flag.spell(&(flag.get)(options)?)));
    settings.chain(options.logs.iter().map(log::print)).collect::<Vec<_>>().join(" ")
}

fn apply_word(options: &mut Options, word: &str) -> Result<(), String> {
    // Word processors and blogs turn a hyphen into a dash or a minus sign.
    let Some(body) = word.strip_prefix(['-', '\u{2010}', '\u{2011}', '\u{2013}', '\u{2014}', '\u{2212}'])
    else {
        return Err(format!("`{}` is not a flag: flags start with `-`, as in -Xmx512m", excerpt(word)));
    };
    if let Some(setting) = after(body, "XX:") {
        return apply_named(options, word, setting);
    }
    if let Some(description) = log_description(body) {
        return log::apply(&mut options.logs, &description)
            .map_err(|why| format!("{}: {why}", excerpt(word)));
    }
    for flag in Flag::all().filter(|flag| flag.names[0].starts_with('X')) {
        if let Some(value) = after(body, flag.names[0]) {
            return flag.assign(options, value.strip_prefix(['=', ':']).unwrap_or(value));
        }
    }
    let name = body.split(|c: char| c == '=' || c.is_ascii_digit()).next().unwrap_or(body);
    Err(unknown(word, name))
}

/// What would follow `-Xlog:`, for each way to ask for a log.
fn log_description(body: &str) -> Option<String> {
    if body.eq_ignore_ascii_case("verbose:gc") {
        Some("gc".to_owned())
    } else if body.eq_ignore_ascii_case("Xlog") {
        Some("all".to_owned())
    } else if let Some(file) = after(body, "Xloggc:") {
        Some(format!("gc:file={file}"))
    } else {
        after(body, "Xlog:").map(str::to_owned)
    }
}

/// `setting` is what follows `-XX:`.
fn apply_named(options: &mut Options, word: &str, setting: &str) -> Result<(), String> {
    let (sign, setting) = match setting.split_at_checked(1) {
        Some(("+", rest)) => (Some("true"), rest),
        Some(("-", rest)) => (Some("false"), rest),
        _ => (None, setting),
    };
    let (name, value) = setting.split_once('=').map_or((setting, None), |(name, value)| (name, Some(value)));
    let among = |names: &[&str]| names.iter().any(|known| known.eq_ignore_ascii_case(name));
    let Some(flag) = Flag::all().find(|flag| among(flag.names)) else {
        return match (sign, value) {
            (Some(_), None) if among(&UNLOCKS) => Ok(()),
            (Some("false"), None) if among(&OTHER_COLLECTORS) => Ok(()),
            _ if after(name, "G1").is_some() || among(&OTHER_G1_FLAGS) => Err(format!(
                "{}: this G1 has no such setting; it takes MaxGCPauseMillis, InitiatingHeapOccupancyPercent, \
                 G1MixedGCLiveThresholdPercent and G1HeapWastePercent",
                excerpt(word)
            )),
            _ if among(&OTHER_COLLECTORS) || after(name, "Shenandoah").is_some() => Err(format!(
                "{}: that collector is not available; remove the flag, or use \
                     -XX:+UseG1GC for short pauses",
                excerpt(word)
            )),
            _ => Err(unknown(word, name)),
        };
    };
    match (sign, value) {
        (Some(on), None) if flag.is_switch() => flag.assign(options, on),
        (None, Some(value)) => flag.assign(options, value),
        _ if flag.is_switch() => {
            Err(format!("{}: write {} or {}", excerpt(word), flag.spell("true"), flag.spell("false")))
        }
        _ => Err(format!("{}: write {}, with {}", excerpt(word), flag.spell("<value>"), (flag.expected)())),
    }
}

fn unknown(word: &str, name: &str) -> String {
    let word = excerpt(word);
    if let Some((_, instead)) = REPLACED.iter().find(|(old, _)| old.eq_ignore_ascii_case(name)) {
        return format!("{word} is not supported; use {instead}");
    }
    let typed = excerpt(name).to_ascii_lowercase();
    let likeness = |known: &str| strsim::normalized_damerau_levenshtein(&typed, &known.to_ascii_lowercase());
    let names = Flag::all().flat_map(|flag| flag.names).chain(&["Xlog", "verbose:gc"]);
    match names.map(|known| (likeness(known), known)).min_by(|a, b| b.0.total_cmp(&a.0)) {
        Some((likeness, nearest)) if likeness >= 0.5 => {
            let prefix = if nearest.starts_with(['X', 'v']) { "-" } else { "-XX:" };
            format!("unknown flag {word}; did you mean {prefix}{nearest}?")
        }
        _ => format!("unknown flag {word}; remove it, as it is not a setting of this heap"),
    }
}
