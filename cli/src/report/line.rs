//! One line of HotSpot's unified log format. Sizes are in bytes and times in seconds.

use std::time::UNIX_EPOCH;

/// A line that the report has a use for.
#[derive(Debug, PartialEq)]
pub enum Line<'a> {
    /// `Using Serial`, which starts every log.
    Start {
        collector: &'a str,
        at: Option<f64>,
    },
    /// A line that only this collector writes. Most of its work is concurrent, and its pauses have no sizes.
    Unsupported(&'static str),
    MaxCapacity(f64),
    CalledOff {
        threads: &'a str,
        /// Where they had entered the heap, if the log says.
        places: Option<&'a str>,
        seconds: f64,
        at: Option<f64>,
    },
    /// Comes before the summary with the same id.
    Detail(u64, Detail<'a>),
    Summary(u64, Summary<'a>),
    /// Began as one of the above, and was cut short or run into by other output.
    Damaged,
}

#[derive(Debug, PartialEq)]
pub struct Summary<'a> {
    /// When the pause ended.
    pub at: Option<f64>,
    pub kind: &'a str,
    pub cause: &'a str,
    pub heap: Change,
    pub seconds: f64,
}

#[derive(Debug, PartialEq)]
pub enum Detail<'a> {
    Young { young: Change, survivor: Option<Change> },
    Old(Change),
    OffHeap(Change),
    Metaspace(Change),
    Promoted { bytes: f64, overflow: f64 },
    PromotionFailed,
    CycleStep(&'a str),
    Safepoint { thread: &'a str, seconds: f64 },
    Phase { name: &'a str, seconds: f64 },
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Change {
    pub before: f64,
    pub after: f64,
    /// Afterwards; zero if the log does not say.
    pub capacity: f64,
}

/// How the messages of unsupported collectors start. A rotated log has no other line that names its collector.
const FOREIGN_MESSAGES: [(&str, &str); 10] = [
    ("Garbage Collection (", "ZGC"),
    ("Major Collection (", "ZGC"),
    ("Minor Collection (", "ZGC"),
    ("Pause Mark ", "ZGC"),
    ("Pause Relocate ", "ZGC"),
    ("Pause Init ", "Shenandoah"),
    ("Pause Final ", "Shenandoah"),
    ("Pause Degenerated ", "Shenandoah"),
    ("Concurrent reset", "Shenandoah"),
    ("Concurrent evacuation", "Shenandoah"),
];

/// `text` has single spaces only. The program's own output may precede the log's on the same line.
pub fn parse(text: &str) -> Option<Line<'_>> {
    let numbered = text.match_indices("GC(").find_map(|(start, _)| {
        let (digits, message) =
            text[start + 3..].split_at(text[start + 3..].find(|c: char| !c.is_ascii_digit())?);
        Some((&text[..start], digits.parse().ok()?, message.strip_prefix(')')?.trim()))
    });
    let Some((decorations, id, message)) = numbered else { return parse_unnumbered(text) };
    if let Some(&(_, collector)) = FOREIGN_MESSAGES.iter().find(|(start, _)| message.starts_with(start)) {
        return Some(Line::Unsupported(collector));
    }
    if let Some(pause) = message.strip_prefix("Pause ") {
        // `gc+start` announces a pause with its name alone.
        let is_announcement =
            !pause.contains(|c: char| c.is_ascii_digit()) || !pause.contains("->") && pause.ends_with(')');
        let summary = parse_summary(decorations, pause).map(|summary| Line::Summary(id, summary));
        return summary.or((!is_announcement).then_some(Line::Damaged));
    }
    parse_detail(decorations, message).map(|detail| Line::Detail(id, detail))
}

fn parse_unnumbered(text: &str) -> Option<Line<'_>> {
    if let Some((decorations, collector)) = text.rsplit_once("Using ") {
        return match collector {
            "Serial" | "Concurrent Mark Sweep" | "Parallel" | "G1" => {
                Some(Line::Start { collector, at: timestamp(decorations) })
            }
            "The Z Garbage Collector" => Some(Line::Unsupported("ZGC")),
            "Shenandoah" => Some(Line::Unsupported("Shenandoah")),
            "Epsilon" => Some(Line::Unsupported("Epsilon")),
            _ => None,
        };
    }
    if let Some((_, capacity)) = text.split_once("Heap Max Capacity: ") {
        return size(capacity).map(Line::MaxCapacity);
    }
    let (decorations, warning) = text.split_once("collection called off: no safepoint reached in ")?;
    let (waited, rest) = warning.split_once(" by [")?;
    let (threads, rest) = rest.rsplit_once("];")?;
    let places = rest.strip_prefix(" entered at ").and_then(|places| places.split(';').next());
    let units = [("ns", 1e-9), ("µs", 1e-6), ("ms", 1e-3), ("s", 1.0)];
    let seconds =
        units.iter().find_map(|(unit, seconds)| Some(number(waited.strip_suffix(unit)?)? * seconds))?;
    Some(Line::CalledOff { threads, places, seconds, at: timestamp(decorations) })
}

/// `Young (Allocation Failure) 8M->3M(29M) 2.734ms`
fn parse_summary<'a>(decorations: &str, text: &'a str) -> Option<Summary<'a>> {
    let (name, figures) = text.split_at(text[..text.find("->")?].rfind(' ')?);
    let (heap, pause) = figures.trim_start().split_once(' ')?;
    let (kind, cause) = name.split_once(" (").map_or((name, ""), |(kind, causes)| {
        // G1 puts the cause last of several.
        let cause = causes.rsplit_once(") (").map_or(causes, |(_, last)| last);
        (kind, cause.strip_suffix(')').unwrap_or(cause))
    });
    let seconds = number(pause.split_once("ms")?.0)? / 1e3;
    Some(Summary { at: timestamp(decorations), kind, cause, heap: change(heap)?, seconds })
}

fn parse_detail<'a>(decorations: &str, message: &'a str) -> Option<Detail<'a>> {
    let after = |label: &str| message.split_once(label)?.1.split([' ', ',']).next();
    let (first, rest) = message.split_once(' ')?;
    let timed = || {
        let (name, time) = message.rsplit_once(' ')?;
        Some((name, number(time.strip_suffix("ms")?)? / 1e3))
    };
    Some(match first {
        "DefNew:" | "PSYoungGen:" => {
            Detail::Young { young: change(after(": ")?)?, survivor: after("From: ").and_then(change) }
        }
        "Tenured:" | "ParOldGen:" => Detail::Old(change(after(": ")?)?),
        "Off-heap:" => Detail::OffHeap(change(after(": ")?)?),
        "Metaspace:" => Detail::Metaspace(change(after(": ")?)?),
        "Promoted" => {
            Detail::Promoted { bytes: size(after("Promoted ")?)?, overflow: size(after("overflow ")?)? }
        }
        "Promotion" if rest == "failed" => Detail::PromotionFailed,
        // Version 0.1 wrote the second.
        "Cycle" | "Mark-sweep" if rest.starts_with("step: ") => Detail::CycleStep(rest.split_once(' ')?.1),
        "Reaching" => {
            let (name, seconds) = timed()?;
            Detail::Safepoint { thread: name.split_once("slowest ")?.1, seconds }
        }
        _ if decorations.contains("gc,phases") => {
            timed().map(|(name, seconds)| Detail::Phase { name, seconds })?
        }
        _ => return None,
    })
}

/// `8192K(9216K)->1023K(9216K)`, with or without the capacities.
fn change(text: &str) -> Option<Change> {
    let used_and_capacity = |text: &str| match text.split_once('(') {
        Some((used, capacity)) => Some((size(used)?, size(capacity.strip_suffix(')')?)?)),
        None => Some((size(text)?, 0.0)),
    };
    let (from, to) = text.split_once("->")?;
    let ((before, _), (after, capacity)) = (used_and_capacity(from)?, used_and_capacity(to)?);
    Some(Change { before, after, capacity })
}

fn size(text: &str) -> Option<f64> {
    let mut units = ['B', 'K', 'M', 'G', 'T'].into_iter().zip(0..);
    units.find_map(|(unit, power)| Some(number(text.strip_suffix(unit)?)? * 1024f64.powi(power)))
}

/// Digits with at most one decimal mark, which is a comma in some locales. A JVM never groups thousands.
fn number(text: &str) -> Option<f64> {
    let is_plain = text.len() <= 20 && text.bytes().all(|c| matches!(c, b'0'..=b'9' | b'.' | b','));
    text.replace(',', ".").parse().ok().filter(|_| is_plain)
}

/// The run of brackets nearest the message wins: any further left may be a log collector's or the program's.
fn timestamp(decorations: &str) -> Option<f64> {
    let mut run = Vec::new();
    for (value, between) in decorations.rsplit('[').filter_map(|piece| piece.split_once(']')) {
        if !between.is_empty() && !run.is_empty() {
            break;
        }
        run.extend(clock(value.trim()));
    }
    // HotSpot puts `uptimemillis` after `timemillis`, and `uptimenanos` after `timenanos`.
    run.into_iter().min_by_key(|&(rank, _)| rank).map(|(_, seconds)| seconds)
}

/// A decoration's reading, after a rank that is lower the surer it is to count from the start of the run.
fn clock(value: &str) -> Option<(u8, f64)> {
    let units = [(2, "ns", 1e9), (1, "ms", 1e3), (0, "s", 1.0)];
    let read = |(rank, unit, per_second)| Some((rank, number(value.strip_suffix(unit)?)? / per_second));
    units.into_iter().find_map(read).or_else(|| Some((3, date(value)?)))
}

/// `2027-01-02T15:52:15.356+0100`
fn date(text: &str) -> Option<f64> {
    let (local, zone) = text.split_at_checked(text.len().checked_sub(5)?)?;
    let local = humantime::parse_rfc3339_weak(local).ok()?.duration_since(UNIX_EPOCH).ok()?;
    let zone: i32 = zone.parse().ok()?;
    Some(local.as_secs_f64() - f64::from(zone / 100 * 3600 + zone % 100 * 60))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(text: &str) -> Summary<'_> {
        match parse(text) {
            Some(Line::Summary(_, summary)) => summary,
            other => panic!("{text} gave {other:?}"),
        }
    }

    #[test]
    fn every_kind_of_timestamp_is_read() {
        let at =
            |decorations: &str| summary(&format!("{decorations} GC(1) Pause Full (x) 2M->1M(4M) 1ms")).at;
        assert_eq!(at("[1.500s][info][gc ]"), Some(1.5));
        assert_eq!(at("[1,500s]"), Some(1.5));
        assert_eq!(at("[9s] seconds=[1500ms][42][gc]"), Some(1.5));
        assert_eq!(at("[1500000000ns]"), Some(1.5));
        assert_eq!(at("[1970-01-01T01:30:01.500+0130][info]"), Some(1.5));
        assert_eq!(at("[1.500s][1700000001500ms][1500ms][9001500000000ns][info]"), Some(1.5));
        assert_eq!(at("[1700000001500ms][1500ms][9001500000000ns]"), Some(1.5));
        assert_eq!(at("[9001500000000ns][1500000000ns][gc]"), Some(1.5));
        assert_eq!(at("[info][gc]"), None);
    }

    #[test]
    fn causes_keep_their_own_brackets() {
        assert_eq!(summary("GC(1) Pause Full (System.gc()) 2M->1M(4M) 1ms").cause, "System.gc()");
        assert_eq!(
            summary("GC(1) Pause Young (Normal) (G1 Evacuation) 2M->1M(4M) 1ms").cause,
            "G1 Evacuation"
        );
        assert_eq!(summary("GC(1) Pause Remark 2M->1M(4M) 1ms").kind, "Remark");
    }

    #[test]
    fn a_summary_cut_anywhere_is_never_misread() {
        let whole = "[0.1s] GC(7) Pause Young (Allocation Failure) 18M->13M(29M) 12.734ms";
        for end in 0..whole.len() {
            assert!(matches!(parse(&whole[..end]), None | Some(Line::Damaged)), "{}", &whole[..end]);
        }
        assert_eq!(summary(whole).seconds, 0.012734);
    }

    #[test]
    fn numbers_that_no_log_holds_are_damage() {
        for figures in ["2M->1M(4M) NaNms", "2M->1M(4M) 1e999ms", "-2M->1M(4M) 1ms", "2M->1M(4M) 1.2.3ms"] {
            assert_eq!(parse(&format!("GC(1) Pause Full (x) {figures}")), Some(Line::Damaged), "{figures}");
        }
    }
}
