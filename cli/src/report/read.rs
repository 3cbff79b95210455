//! Puts a log's lines together into collections.

use std::io::{BufRead, BufReader, Read};
use std::mem::{replace, take};

use anyhow::{Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::line::{self, Change, Detail, Line, Summary};
use super::log::{CalledOff, Log, Pause};

/// Longer lines are the program's own, and are read in pieces.
const MAX_LINE: u64 = 16 << 20;

pub fn read(input: impl Read) -> Result<Log> {
    let mut input = BufReader::new(DecodeReaderBytesBuilder::new().strip_bom(true).build(input));
    let mut reader = Reader::default();
    let (mut bytes, mut number) = (Vec::new(), 0);
    while (&mut input).take(MAX_LINE).read_until(b'\n', &mut bytes)? > 0 {
        for text in String::from_utf8_lossy(&bytes).trim_end().split('\r') {
            number += 1;
            let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
            if let Some(line) = line::parse(&text) {
                reader.add(line, number)?;
            }
        }
        bytes.clear();
    }
    reader.finish()
}

#[derive(Default)]
struct Reader {
    log: Log,
    run: Vec<Pause>,
    called_off: Vec<CalledOff>,
    /// The timestamp of the run's opening line. If that was seen, the heap is known to have started empty.
    run_opened: Option<f64>,
    /// Gathers details until its summary comes.
    next: Pause,
    last_timestamp: f64,
}

impl Reader {
    fn add(&mut self, line: Line<'_>, number: usize) -> Result<()> {
        match line {
            Line::Start { collector, at } => {
                self.end_run();
                self.run_opened = Some(at.unwrap_or(0.0));
                self.log.collector = Some(collector.to_owned());
            }
            Line::Unsupported(collector) => bail!(
                "it is a log of {collector}, which is not supported; \
                 the report reads logs of tenure, and of a JVM's Serial, Parallel, CMS and G1 collectors"
            ),
            Line::MaxCapacity(bytes) => self.log.max_capacity = Some(bytes),
            Line::CalledOff { threads, places, seconds, at } => {
                let culprits =
                    places.map_or(threads.to_owned(), |places| format!("{threads}, entered at {places}"));
                self.called_off.push(CalledOff { culprits, at: at.unwrap_or(self.last_timestamp), seconds });
            }
            Line::Damaged => self.log.damaged.push(number),
            Line::Detail(id, detail) => self.add_detail(id, detail),
            Line::Summary(id, summary) => self.add_summary(id, &summary),
        }
        Ok(())
    }

    fn turn_to(&mut self, id: u64) {
        if self.next.id != id {
            self.next = Pause { id, ..Pause::default() };
        }
    }

    fn add_detail(&mut self, id: u64, detail: Detail<'_>) {
        self.turn_to(id);
        let Reader { next, log, .. } = self;
        match detail {
            Detail::Young { young, survivor } => (next.young, next.survivor) = (Some(young), survivor),
            Detail::Old(old) => next.old = Some(old),
            Detail::OffHeap(owned) => next.off_heap = Some(owned),
            Detail::Metaspace(metaspace) => next.metaspace = Some(metaspace),
            Detail::Promoted { bytes, overflow } => {
                (next.promoted, next.survivor_overflow) = (Some(bytes), Some(overflow))
            }
            Detail::PromotionFailed => next.promotion_failed = true,
            Detail::CycleStep(step) => next.cycle_step = Some(step.to_owned()),
            Detail::Safepoint { thread, seconds } => {
                if log.slowest_safepoint.as_ref().is_none_or(|slowest| seconds > slowest.0) {
                    log.slowest_safepoint = Some((seconds, thread.to_owned()));
                }
                add_phase(log, "Reaching safepoint", seconds);
            }
            Detail::Phase { name, seconds } => add_phase(log, name, seconds),
        }
    }

    fn add_summary(&mut self, id: u64, summary: &Summary<'_>) {
        self.turn_to(id);
        self.log.is_timed |= summary.at.is_some();
        self.last_timestamp = summary.at.unwrap_or(self.last_timestamp);
        let mut pause = Pause {
            id,
            at: self.last_timestamp,
            kind: summary.kind.to_owned(),
            cause: summary.cause.to_owned(),
            seconds: summary.seconds,
            heap: summary.heap,
            ..take(&mut self.next)
        };
        // The same lines come twice when two outputs end up in one file.
        if self
            .run
            .last()
            .is_some_and(|last| (last.id, last.at, last.seconds) == (id, pause.at, pause.seconds))
        {
            return;
        }
        if id == 0 && self.run.iter().any(|earlier| earlier.id == 0) {
            self.end_run();
        }
        if let Some(full) = self.run.last_mut().filter(|last| encloses(&pause, last)) {
            separate(&mut pause, full);
        } else if let (Some(young), Some(old)) = (pause.young, pause.old) {
            let capacity = young.capacity + old.capacity;
            pause.heap =
                Change { before: young.before + old.before, after: young.after + old.after, capacity };
            match self.run.last_mut() {
                // A JVM's young collection that turns into a full one has its sizes logged with the latter.
                Some(attempt) if pause.is_full() && !attempt.is_full() && attempt.old.is_none() => {
                    attempt.heap.before = pause.heap.before;
                    pause.heap.before = attempt.heap.after;
                }
                _ if pause.is_full() => {}
                _ => _ = pause.promoted.get_or_insert((old.after - old.before).max(0.0)),
            }
        }
        self.run.push(pause);
    }

    /// Appends the run to the log's timeline.
    fn end_run(&mut self) {
        let (mut run, opened) = (take(&mut self.run), self.run_opened.take());
        // Threads can write their collections out of order.
        run.sort_by(|a, b| a.at.total_cmp(&b.at).then(a.id.cmp(&b.id)));
        find_live_data(&mut run);
        let Some(first) = run.first() else { return };
        let log = &mut self.log;
        log.runs += 1;
        let mut ids: Vec<_> = run.iter().map(|pause| (pause.id, &pause.kind)).collect();
        ids.sort();
        log.has_repeated_ids |= ids.windows(2).any(|pair| pair[0] == pair[1]);

        let start = match opened {
            // An uptime, which counts the moment that the process took to start too.
            Some(at) if log.runs == 1 && at < 1.0 => 0.0,
            // Other clocks count from anywhere, and the heaps of one process share its uptime.
            Some(at) => at.min(first.at),
            None => first.at - first.seconds,
        };
        let mut used = if opened.is_some() { 0.0 } else { first.heap.before };
        let shift = log.duration - start;
        for mut pause in run {
            pause.at += shift;
            pause.allocated = (pause.heap.before - used).max(0.0);
            used = pause.heap.after;
            log.duration = pause.at;
            log.pauses.push(pause);
        }
        for stop in take(&mut self.called_off) {
            let at = (stop.at + shift).max(0.0);
            log.duration = log.duration.max(at);
            log.called_off.push(CalledOff { at, ..stop });
        }
    }

    fn finish(mut self) -> Result<Log> {
        self.end_run();
        let mut log = self.log;
        if log.pauses.is_empty() {
            if let Some(number) = log.damaged.first() {
                bail!("line {number} is truncated or damaged, and no collection is whole");
            }
            ensure!(log.collector.is_none(), "the program ran no collections");
            bail!(
                "it has no lines like `GC(0) Pause Young (…) 8M->3M(29M) 2.7ms`; \
                 write a log with -Xlog:gc*:file=gc.log, and unpack it if it is compressed"
            );
        }
        if !log.is_timed {
            log.pauses.iter_mut().zip(1..).for_each(|(pause, position)| pause.at = f64::from(position));
            log.duration = log.pauses.len() as f64;
        }
        Ok(log)
    }
}

/// Up to JDK 11, a young collection that turns into a full one is logged after it, and includes its time.
fn encloses(young: &Pause, full: &Pause) -> bool {
    (young.kind == "Young" && full.is_full() && young.id.checked_add(1) == Some(full.id))
        && (young.at >= full.at && young.seconds >= full.seconds)
}

/// Leaves `young` with only what it did before `full` began.
fn separate(young: &mut Pause, full: &mut Pause) {
    young.seconds -= full.seconds;
    young.at = full.at - full.seconds;
    young.heap.after = full.heap.before;
    // These were measured when both were over.
    full.young = young.young.take().or(full.young);
    full.old = young.old.take().or(full.old);
    full.metaspace = young.metaspace.take().or(full.metaspace);
    young.survivor = None;
}

/// A cycle's garbage is still counted at its remark. It is gone only with the last step that follows from that,
/// which is known to be the last once the log goes on without a full collection.
fn find_live_data(run: &mut [Pause]) {
    let mut latest_step: Option<usize> = None;
    for index in 0..run.len() {
        let step = run[index].cycle_step.as_deref();
        // A cycle that is cancelled before its remark has a `Sweep` too, which only clears its marks.
        let is_reclaiming = latest_step.is_some() && matches!(step, Some("Sweep" | "Rebuild" | "Mixed"));
        let earlier = replace(&mut latest_step, (is_reclaiming || step == Some("Remark")).then_some(index));
        if run[index].is_full() {
            run[index].shows_live_data = true;
        } else if let Some(last) = earlier.filter(|_| !is_reclaiming) {
            run[last].shows_live_data = true;
        }
    }
}

fn add_phase(log: &mut Log, name: &str, seconds: f64) {
    let (count, total) = log.phases.entry(name.to_owned()).or_default();
    *count += 1;
    *total += seconds;
}
