//! `tenure report`: a GC log as one HTML page.

mod advice;
mod line;
mod log;
mod page;
mod plot;
mod read;

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::text::printable;

#[derive(clap::Args)]
pub struct Options {
    /// A log written by -Xlog:gc or, better, '-Xlog:gc*', from tenure or a JVM; - for standard input
    log: PathBuf,
    /// Where to write the page; - for standard output [default: LOG.html]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
}

pub fn run(Options { log: input, output }: &Options) -> Result<()> {
    let is_stream = |path: &Path| path == Path::new("-");
    let log = if is_stream(input) {
        read::read(io::stdin())
    } else {
        File::open(input).map_err(Into::into).and_then(read::read)
    };
    let log = log.with_context(|| format!("cannot read {}", input.display()))?;
    for caveat in log.caveats() {
        eprintln!("Note: {caveat}");
    }
    let advice = advice::advise(&log);
    let name = if is_stream(input) {
        "standard input".into()
    } else {
        input.file_name().unwrap_or_default().to_string_lossy()
    };
    let page = page::render(&name, &log, &advice)?;

    let output = output.clone().unwrap_or_else(|| {
        let mut beside = input.clone();
        beside.as_mut_os_string().push(if is_stream(input) { "" } else { ".html" });
        beside
    });
    let mut out = io::stdout().lock();
    if is_stream(&output) {
        return Ok(out.write_all(page.as_bytes())?);
    }
    let is_the_log =
        fs::canonicalize(&output).is_ok_and(|output| fs::canonicalize(input).is_ok_and(|log| log == output));
    ensure!(!is_the_log, "the page would overwrite the log");
    fs::write(&output, page).with_context(|| format!("cannot write {}", output.display()))?;
    writeln!(out, "Wrote {} ({} collections)", printable(&output.to_string_lossy()), log.pauses.len())?;
    for advice in &advice {
        writeln!(out, "- {}: {}", advice.title, printable(&advice.evidence))?;
    }
    Ok(())
}
