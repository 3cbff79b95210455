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

/// HotSpot's flags that this heap lacks, and that are spelled so much like one of ours as to pass for a slip.
const LOOKALIKES: [&str; 9] = [
    "MinHeapSize",
    "MinRAMPercentage",
    "PLABSize",
    "ResizePLAB",
    "SafepointTimeout",
    "Xmnx",
    "Xmo",
    "Xmso",
    "Xrs",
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
    let Some(body) = word.strip_prefix(words::DASHES) else {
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
    match intended(&excerpt(name)) {
        Some(known) => {
            let prefix = if known.starts_with(['X', 'v']) { "-" } else { "-XX:" };
            format!("unknown flag {word}; did you mean {prefix}{known}?")
        }
        None => format!("unknown flag {word}; remove it, as it is not a setting of this heap"),
    }
}

/// The flag that `name` is a slip for. HotSpot has a thousand more, made of the same few words, so a name that is
/// merely similar is most likely one of those, and means something else.
fn intended(name: &str) -> Option<&'static str> {
    if LOOKALIKES.iter().any(|other| other.eq_ignore_ascii_case(name)) {
        return None;
    }
    let typed = name.to_ascii_lowercase();
    let slips = |known: &str| {
        let known = known.to_ascii_lowercase();
        let edits = strsim::damerau_levenshtein(&typed, &known);
        // Two edits would turn any short name into any other.
        let is_misspelled = edits <= if typed.len() < 8 { 1 } else { 2 };
        let is_cut_short = typed.len() * 3 >= known.len() * 2 && known.starts_with(&typed);
        (is_misspelled || is_cut_short).then_some(edits)
    };
    let names = Flag::all().flat_map(|flag| flag.names).chain(&["Xlog", "verbose:gc"]);
    names.filter_map(|&known| Some((slips(known)?, known))).min_by_key(|&(edits, _)| edits).map(|(_, it)| it)
}
