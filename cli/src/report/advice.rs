//! Causes that a log shows, and what to do about them.

use super::log::{Log, Pause};
use crate::text::{bytes, time};

pub struct Advice {
    pub title: &'static str,
    pub evidence: String,
    /// Code is between backticks.
    pub remedy: &'static str,
}

/// The gravest comes first.
pub fn advise(log: &Log) -> Vec<Advice> {
    let rules = [
        growing_heap,
        growing_metaspace,
        nearly_full,
        slow_thread,
        concurrent_mode_failures,
        explicit_collections,
        promotion_failures,
        survivor_overflow,
        off_heap_pressure,
        high_overhead,
        long_full_pauses,
    ];
    rules.into_iter().filter_map(|rule| rule(log)).collect()
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}

fn full_pauses(log: &Log) -> Vec<&Pause> {
    log.pauses.iter().filter(|pause| pause.is_full()).collect()
}

const FINDING_A_LEAK: &str = "If the program should have levelled off, this is a leak. \
    `tenure histo PID --over 10s` shows which types grow, and `tenure allocs PID` where they are made. \
    After `tenure dump PID FILE`, `tenure retained FILE` shows what holds them.";

/// An early `size` and the last one, if it rises from each quarter of the run to the next and is still rising at
/// the end. Lows are compared because garbage comes and goes, and the first quarter is left for warming up.
fn steady_rise(log: &Log, size: impl Fn(&Pause) -> Option<f64>) -> Option<(f64, f64)> {
    let low = |from: f64, to: f64| {
        let span = from * log.duration..=to * log.duration;
        log.pauses.iter().filter(|pause| span.contains(&pause.at)).filter_map(&size).reduce(f64::min)
    };
    let lows = [low(0.25, 0.5)?, low(0.5, 0.75)?, low(0.75, 1.0)?, low(0.875, 1.0)?];
    let rises = has_grown(lows[0], lows[1]) && has_grown(lows[1], lows[2]) && lows[3] > lows[2];
    let first = log.pauses.iter().filter_map(&size).next()?;
    (log.runs == 1 && rises).then_some((low(0.125, 0.25).unwrap_or(first), size(log.pauses.last()?)?))
}

/// By more than a log's rounding to whole MiB, and than the survivors of a steady program vary.
fn has_grown(from: f64, to: f64) -> bool {
    to - from >= (from * 0.02).max(f64::from(1 << 20))
}

fn growing_heap(log: &Log) -> Option<Advice> {
    let readings: Vec<_> = log.pauses.iter().filter(|pause| pause.shows_live_data).collect();
    let well_before = |later: &Pause| readings.iter().rfind(|pause| pause.at < later.at * 0.7).copied();
    let rise = steady_rise(log, |pause| Some(pause.held()));
    let (last, end) = (readings.last().copied(), log.pauses.last()?.held());
    let Some((middle, last)) = last.and_then(well_before).zip(last) else {
        // With too few readings to go by, a heap that is only refilling what one of them freed is in order.
        let (from, to) = rise.filter(|_| last.is_none_or(|last| end > peak_before(log, last)))?;
        return Some(Advice {
            title: "The heap keeps growing",
            evidence: format!(
                "What collections leave rose from {} to {}. The old generation was collected too seldom to \
                 tell how much of that is garbage.",
                bytes(from),
                bytes(to)
            ),
            remedy: FINDING_A_LEAK,
        });
    };
    // Garbage can hide the rise between the readings. They then have to show it alone, twice and clearly.
    let is_clear = |from: &Pause, to: &Pause| to.held() > from.held() * 1.15;
    let grew_twice = is_clear(middle, last) && well_before(middle).is_some_and(|it| is_clear(it, middle));
    let went_on = last.at > log.duration * 0.7 || end > last.held() * 1.3;
    let grew = grew_twice && went_on || rise.is_some() && has_grown(middle.held(), last.held());
    let (from, to, count) = (bytes(readings[0].held()), bytes(last.held()), readings.len());
    (log.runs == 1 && grew).then(|| Advice {
        title: "Live data keeps growing",
        evidence: format!(
            "In {count} collections of the old generation it rose from {from} to {to}, counting what objects own."
        ),
        remedy: FINDING_A_LEAK,
    })
}

fn peak_before(log: &Log, later: &Pause) -> f64 {
    log.pauses.iter().take_while(|pause| pause.at < later.at).map(Pause::held).fold(0.0, f64::max)
}

fn growing_metaspace(log: &Log) -> Option<Advice> {
    let (from, to) = steady_rise(log, |pause| Some(pause.metaspace?.after))?;
    Some(Advice {
        title: "Metaspace keeps growing",
        evidence: format!("It rose from {} to {}.", bytes(from), bytes(to)),
        remedy: "What `m.intern` and `m.constant` make lasts as long as the heap. Keep names that come from \
                 input in an `InternSet`, which lets go of them. On a JVM, look for classes loaded over and over.",
    })
}

fn nearly_full(log: &Log) -> Option<Advice> {
    let (live, max) = (full_pauses(log).last()?.heap.after, log.max_capacity?);
    (live > max * 0.85).then(|| Advice {
        title: "The heap is nearly full",
        evidence: format!("The last full collection left {} of at most {}.", bytes(live), bytes(max)),
        remedy: "Raise `-Xmx`, or keep less alive. Each collection frees little, so the next one comes soon.",
    })
}

fn slow_thread(log: &Log) -> Option<Advice> {
    let evidence = match (log.called_off.last(), &log.slowest_safepoint) {
        (Some(last), _) => {
            format!("Stops called off: {}, the last because of {}.", log.called_off.len(), last.culprits)
        }
        (None, Some((seconds, thread))) if *seconds > 0.02 => {
            format!("The others waited {} for {thread}.", time(*seconds))
        }
        _ => return None,
    };
    Some(Advice {
        title: "A thread is slow to reach a safepoint",
        evidence,
        remedy: "Call `m.safepoint()` in its long loops, and wrap I/O, locks and joins in `m.blocking`. \
                 More busy threads than cores can also cause this.",
    })
}

fn concurrent_mode_failures(log: &Log) -> Option<Advice> {
    let count = log.count(|pause| pause.cause == "Concurrent Mode Failure");
    (count > 0).then(|| Advice {
        title: "Concurrent mode failure",
        evidence: format!("Cycles that fell back to a full collection: {count}."),
        remedy: "Raise `-Xmx`, or start cycles earlier with a lower `-XX:InitiatingHeapOccupancyPercent` for G1 or \
                 `-XX:CMSInitiatingOccupancyFraction` for mark-sweep.",
    })
}

fn explicit_collections(log: &Log) -> Option<Advice> {
    let is_explicit = |pause: &Pause| pause.is_full() && pause.cause == "System.gc()";
    let share = log.sum(|pause| if is_explicit(pause) { pause.seconds } else { 0.0 }) / log.paused();
    let count = log.count(is_explicit);
    (count >= 3 && share > 0.25).then(|| Advice {
        title: "The program asks for full collections",
        evidence: format!("{count} of them took {} of all pause time.", percent(share)),
        remedy: "Remove the calls to `collect_full` (on a JVM, `System.gc()`) and let the heap decide.",
    })
}

fn promotion_failures(log: &Log) -> Option<Advice> {
    let count =
        log.count(|pause| pause.promotion_failed).max(log.count(|pause| pause.cause == "Promotion Failure"));
    (count >= 2).then(|| Advice {
        title: "Promotion failure",
        evidence: format!("{count} young collections overfilled the old generation."),
        remedy: "Leave the old generation more room, with a larger `-Xms` and `-Xmx` or a smaller `-Xmn`.",
    })
}

fn survivor_overflow(log: &Log) -> Option<Advice> {
    // A JVM does not log the overflow, but leaves the survivor space full to the brim.
    let overflowed = |pause: &Pause| match (pause.survivor_overflow, pause.survivor) {
        (Some(overflow), _) => overflow > 0.0,
        (None, Some(survivor)) => survivor.after >= survivor.capacity * 0.99 && pause.promoted > Some(0.0),
        (None, None) => false,
    };
    let (count, young) = (log.count(overflowed), log.count(|pause| pause.promoted.is_some()));
    (count >= 2 && count * 4 >= young).then(|| Advice {
        title: "Survivor overflow",
        evidence: format!(
            "In {count} of {young} young collections the survivors did not fit; those promoted {}.",
            bytes(log.sum(|pause| pause.promoted.filter(|_| overflowed(pause)).unwrap_or(0.0)))
        ),
        remedy: "Objects promoted early stay until the old generation is collected. If they die soon after, \
                 enlarge the survivor spaces with a lower `-XX:SurvivorRatio` or a larger `-Xmn`.",
    })
}

fn off_heap_pressure(log: &Log) -> Option<Advice> {
    let count = log.count(|pause| pause.cause.replace('-', " ") == "Off Heap Pressure");
    (count >= 10 && count * 2 > log.pauses.len()).then(|| Advice {
        title: "Memory outside the heap drives the collections",
        evidence: format!("It caused {count} of {}.", log.pauses.len()),
        remedy: "Objects that own a `Vec`, `String` or `Box` need a destructor each. `Gc<[T]>` and `Gc<str>` \
                 keep the data in the heap, where dying young is free.",
    })
}

fn high_overhead(log: &Log) -> Option<Advice> {
    let share = log.paused_share().filter(|&share| share > 0.25 && log.pauses.len() >= 5)?;
    let is_mostly_full = full_pauses(log).iter().map(|pause| pause.seconds).sum::<f64>() > log.paused() / 2.0;
    Some(Advice {
        title: if is_mostly_full {
            "Full collections take much of the time"
        } else {
            "Young collections take much of the time"
        },
        evidence: format!("The program was paused for {} of the run.", percent(share)),
        remedy: if is_mostly_full {
            "Make them rarer with a larger `-Xms` and `-Xmx`, or a higher `-XX:MinHeapFreeRatio`."
        } else {
            "Their cost is in what survives. A larger `-Xmn` gives objects longer to die; if they are \
             long-lived anyway, `-XX:MaxTenuringThreshold=0` saves copying them more than once."
        },
    })
}

fn long_full_pauses(log: &Log) -> Option<Advice> {
    let unasked = full_pauses(log)
        .into_iter()
        .filter(|pause| !matches!(&*pause.cause, "System.gc()" | "Heap Inspection Initiated GC"));
    let longest = unasked.map(|pause| pause.seconds).fold(0.0, f64::max);
    (longest > 0.1 && matches!(log.collector.as_deref(), Some("Serial" | "Parallel"))).then(|| Advice {
        title: "Long pauses",
        evidence: format!("A full collection took {}.", time(longest)),
        remedy: "If that matters more than throughput, collect the old generation in short steps with \
                 `-XX:+UseG1GC`.",
    })
}
