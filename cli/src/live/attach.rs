//! The client of the library's attach listener, for `tenure histo`, `allocs` and `dump`.
//!
//! The listener greets with `tenure 1 COMMAND`. The request is a verb, a heap id or nothing, and a path or
//! nothing, separated by zero bytes. Each line of the reply is `busy`, `out TEXT`, `error TEXT` or `done`.

use std::fs;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::Shutdown;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};

use crate::progress::Progress;
use crate::text::{bytes, printable};

/// A listener that is working says so several times a second.
const PATIENCE: Duration = Duration::from_secs(5);
const MAX_LINE: u64 = 1 << 20;

#[derive(clap::Args)]
pub struct Target {
    /// A process of yours, started with -XX:+StartAttachListener
    pid: u32,
    /// Which heap, if the process has several
    #[arg(long, value_name = "ID")]
    heap: Option<u64>,
}

/// The table that the library prints, or one for each heap.
pub fn histogram(target: &Target) -> Result<String> {
    let mut progress = Progress::new();
    request(target, "histo", "".as_ref(), || progress.show("Collecting"))
}

pub fn allocs(target: &Target, pprof: Option<&Path>) -> Result<()> {
    let path = pprof.map(new_file).transpose()?.unwrap_or_default();
    let mut progress = Progress::new();
    let table = request(target, "allocs", &path, move || progress.show("Collecting"))?;
    Ok(io::stdout().write_all(table.as_bytes())?)
}

pub fn dump(target: &Target, file: &Path) -> Result<()> {
    let path = new_file(file)?;
    let mut progress = Progress::new();
    let summary = request(target, "dump", &path, || match fs::metadata(&path).map_or(0, |file| file.len()) {
        0 => progress.show("Collecting"),
        size => progress.show(&format!("Writing, {} so far", bytes(size as f64))),
    });
    drop(progress);
    let is_partial = fs::symlink_metadata(&path).is_ok();
    let summary = summary.map_err(|error| {
        if is_partial { error.context(format!("{} is incomplete", file.display())) } else { error }
    })?;
    Ok(io::stdout().write_all(summary.as_bytes())?)
}

/// A path that means the same in the other process.
fn new_file(file: &Path) -> Result<PathBuf> {
    let path = std::path::absolute(file)?;
    ensure!(fs::symlink_metadata(&path).is_err(), "{} already exists", file.display());
    Ok(path)
}

/// This user's processes that listen, with their command lines.
pub fn listeners() -> impl Iterator<Item = (u32, String)> {
    super::entries_by_pid(directory()).filter_map(|(pid, _)| {
        let greeting = Connection::open(pid, Duration::from_millis(500)).ok()?.greeting();
        Some((pid, greeting.unwrap_or_else(|_| "(not answering)".to_owned())))
    })
}

fn directory() -> PathBuf {
    format!("/tmp/tenure_{}", rustix::process::geteuid().as_raw()).into()
}

fn request(target: &Target, verb: &str, path: &Path, mut on_busy: impl FnMut()) -> Result<String> {
    let mut connection = Connection::open(target.pid, PATIENCE)?;
    connection.greeting()?;
    let heap = target.heap.map(|id| id.to_string()).unwrap_or_default();
    let request = [verb.as_bytes(), heap.as_bytes(), path.as_os_str().as_bytes()].join(&0);
    let mut socket = connection.socket.get_ref();
    let sent = socket.write_all(&request).and_then(|()| socket.shutdown(Shutdown::Write));
    sent.with_context(|| format!("process {} has gone", target.pid))?;

    let mut output = String::new();
    loop {
        let line = connection.line()?;
        match line.split_once(' ').unwrap_or((&line, "")) {
            ("busy", _) => on_busy(),
            ("out", text) => output += &(printable(text) + "\n"),
            ("done", _) => return Ok(output),
            ("error", text) => bail!("{text}"),
            _ => bail!("process {} sent a reply that this version does not know", target.pid),
        }
    }
}

struct Connection {
    pid: u32,
    socket: BufReader<UnixStream>,
}

impl Connection {
    fn open(pid: u32, patience: Duration) -> Result<Connection> {
        let missing = || super::missing(pid, "-XX:+StartAttachListener");
        let directory = directory();
        let found = fs::symlink_metadata(&directory).map_err(|_| missing())?;
        let is_private = found.uid() == rustix::process::geteuid().as_raw() && found.mode() & 0o077 == 0;
        ensure!(found.is_dir() && is_private, "{} is not a private directory of yours", directory.display());

        // `connect` takes no timeout, and waits for ever once a stopped listener's queue is full.
        let (sender, connected) = mpsc::channel();
        std::thread::spawn(move || sender.send(UnixStream::connect(directory.join(pid.to_string()))));
        let socket = connected.recv_timeout(patience).map_err(|_| silent(pid))?.map_err(|_| missing())?;
        socket.set_read_timeout(Some(patience))?;
        Ok(Connection { pid, socket: BufReader::new(socket) })
    }

    /// Returns the process's command line.
    fn greeting(&mut self) -> Result<String> {
        let command = self.line()?.strip_prefix("tenure 1 ").map(str::to_owned);
        command.with_context(|| format!("process {} uses another version of tenure", self.pid))
    }

    fn line(&mut self) -> Result<String> {
        let mut line = Vec::new();
        match (&mut self.socket).take(MAX_LINE).read_until(b'\n', &mut line) {
            Ok(_) if line.pop() == Some(b'\n') => Ok(String::from_utf8_lossy(&line).into_owned()),
            Err(error) if error.kind() == io::ErrorKind::WouldBlock => Err(silent(self.pid)),
            _ => bail!("process {} exited before it had answered", self.pid),
        }
    }
}

fn silent(pid: u32) -> anyhow::Error {
    anyhow!("process {pid} does not answer; is it stopped, or in a debugger?")
}
