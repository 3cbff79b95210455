//! The `tenure` command: watches and inspects a running heap, and reads GC logs and heap dumps.

#![forbid(unsafe_code)]

#[cfg(unix)]
mod live;
mod progress;
mod report;
mod snapshot;
mod text;

use std::io;
use std::process::ExitCode;

use clap::Parser;

/// See inside the heap of a program that uses tenure.
///
/// The program opts in through TENURE_OPTIONS: -XX:+UsePerfData for stat and watch,
/// -XX:+StartAttachListener for histo and dump, that and -XX:+ProfileAllocations for allocs,
/// and '-Xlog:gc*:file=gc.log' for report.
#[derive(Parser)]
#[command(name = "tenure", version)]
enum Command {
    #[cfg(unix)]
    #[command(flatten)]
    Live(live::Command),
    #[command(flatten)]
    Snapshot(snapshot::Command),
    /// Turn a GC log into one HTML page, with plots and advice
    Report(report::Options),
}

fn main() -> ExitCode {
    let result = match Command::parse() {
        #[cfg(unix)]
        Command::Live(command) => command.run(),
        Command::Snapshot(command) => command.run(),
        Command::Report(options) => report::run(&options),
    };
    match result {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) if is_closed_output(&error) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("tenure: {}", text::printable(&format!("{error:#}")));
            ExitCode::FAILURE
        }
    }
}

/// As when piped into `head`. Errors on files and sockets have a context, so their chain is longer.
fn is_closed_output(error: &anyhow::Error) -> bool {
    let is_broken_pipe = |error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe;
    error.chain().len() == 1 && error.downcast_ref().is_some_and(is_broken_pipe)
}
