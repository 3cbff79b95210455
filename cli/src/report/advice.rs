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
        growing_live_data,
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

/// Growth that ended early in the run was just warming up.
fn growing_live_data(log: &Log) -> Option<Advice> {
    let held = |pause: &Pause| pause.heap.after + pause.off_heap.map_or(0.0, |owned| owned.after);
    let readings: Vec<_> = log.pauses.iter().filter(|pause| pause.shows_live_data()).collect();
    let well_before = |later: &Pause| readings.iter().rfind(|pause| pause.at < later.at * 0.7).copied();
    let (first, last) = (*readings.first()?, *readings.last()?);
    let middle = well_before(last)?;
    let grew = held(middle) > held(well_before(middle)?) * 1.15 && held(last) > held(middle) * 1.15;
    let went_on = last.at > log.duration * 0.7 || held(log.pauses.last()?) > held(last) * 1.3;
    let (from, to, count) = (bytes(held(first)), bytes(held(last)), readings.len());
    (log.runs == 1 && grew && went_on).then(|| Advice {
        title: "Live data keeps growing",
        evidence: format!("In {count} collections it rose from {from} to {to}, counting what objects own."),
        remedy: "If the program should have levelled off, this is a leak. Compare two runs of \
                 `tenure histo PID` to see which types grow, then find what holds them with \
                 `tenure dump PID FILE`.",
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
        (Some(threads), _) => {
            format!("Stops called off: {}, the last because of {threads}.", log.called_off.len())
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
    let count = log.count(|pause| pause.cause == "Off-Heap Pressure");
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
    (longest > 0.1 && log.collector.as_deref() == Some("Serial")).then(|| Advice {
        title: "Long pauses",
        evidence: format!("A full collection took {}.", time(longest)),
        remedy: "If that matters more than throughput, collect the old generation in short steps with \
                 `-XX:+UseG1GC`.",
    })
}
