//! Telling the user that long work is going on.

use std::io::{self, IsTerminal};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

use crate::text::time;

/// Work that is quicker than this shows nothing.
const TICK: Duration = Duration::from_millis(200);

/// One line that is rewritten on a terminal, and an occasional line elsewhere.
pub struct Progress {
    started: Instant,
    lines: u64,
}

impl Progress {
    const CLEAR_LINE: &str = "\r\x1b[K";

    pub fn new() -> Progress {
        Progress { started: Instant::now(), lines: 0 }
    }

    pub fn show(&mut self, state: &str) {
        let elapsed = self.started.elapsed();
        let line = format!("{state} ({})", time(elapsed.as_secs_f64()));
        if io::stderr().is_terminal() {
            eprint!("{}{line}", Self::CLEAR_LINE);
        } else if elapsed.as_secs() > self.lines {
            self.lines = elapsed.as_secs();
            eprintln!("{line}");
        }
    }

    /// Shows `state` for as long as `work` takes.
    pub fn during<T>(&mut self, state: &str, work: impl FnOnce() -> T) -> T {
        thread::scope(|scope| {
            let (_working, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                while ended.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                    self.show(state);
                }
            });
            work()
        })
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if io::stderr().is_terminal() {
            eprint!("{}", Self::CLEAR_LINE);
        }
    }
}
