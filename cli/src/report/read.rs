//! Puts a log's lines together into collections.

use std::io::{BufRead, BufReader, Read};
use std::mem::take;

use anyhow::{Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::line::{self, Change, Detail, Line, Summary};
use super::log::{Log, Pause};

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
                reader.add(line, number);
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
    /// The run's opening line was seen, so its heap is known to have started empty.
    run_is_whole: bool,
    /// Gathers details until its summary comes.
    next: Pause,
    last_timestamp: f64,
}

impl Reader {
    fn add(&mut self, line: Line<'_>, number: usize) {
        match line {
            Line::Start { collector } => {
                self.end_run();
                self.run_is_whole = true;
                self.log.collector = Some(collector.to_owned());
            }
            Line::MaxCapacity(bytes) => self.log.max_capacity = Some(bytes),
            Line::CalledOff { threads } => self.log.called_off.push(threads.to_owned()),
            Line::Damaged => self.log.damaged.push(number),
            Line::Detail(id, detail) => self.add_detail(id, detail),
            Line::Summary(id, summary) => self.add_summary(id, &summary),
        }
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
        if let (Some(young), Some(old)) = (pause.young, pause.old) {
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
        let (mut run, is_whole) = (take(&mut self.run), take(&mut self.run_is_whole));
        // Threads can write their collections out of order.
        run.sort_by(|a, b| a.at.total_cmp(&b.at).then(a.id.cmp(&b.id)));
        let Some(first) = run.first() else { return };
        let log = &mut self.log;
        log.runs += 1;
        let mut ids: Vec<_> = run.iter().map(|pause| (pause.id, &pause.kind)).collect();
        ids.sort();
        log.has_repeated_ids |= ids.windows(2).any(|pair| pair[0] == pair[1]);

        // A wall clock does not tell when the run began. No uptime is as large as one of its readings.
        let knows_start = is_whole && first.at < 1e8;
        let start = if !knows_start {
            first.at - first.seconds
        } else if log.runs > 1 && first.at >= log.duration {
            // The heaps of one process share its uptime.
            log.duration
        } else {
            0.0
        };
        let mut used = if knows_start { 0.0 } else { first.heap.before };
        let shift = log.duration - start;
        for mut pause in run {
            pause.at += shift;
            pause.allocated = (pause.heap.before - used).max(0.0);
            used = pause.heap.after;
            log.duration = pause.at;
            log.pauses.push(pause);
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

fn add_phase(log: &mut Log, name: &str, seconds: f64) {
    let (count, total) = log.phases.entry(name.to_owned()).or_default();
    *count += 1;
    *total += seconds;
}
