//! Where log lines go.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;

use crate::config::LogTarget;

/// Every log file that this process has opened, and whether a heap has it now.
static FILES: Mutex<BTreeMap<PathBuf, bool>> = Mutex::new(BTreeMap::new());

type Writer = Box<dyn Fn(&[u8]) -> io::Result<()> + Send + Sync>;

/// An unbuffered output, so that a crash loses nothing.
pub(super) struct Sink {
    write: Writer,
    path: Option<PathBuf>,
    process: Option<u32>,
    failing: AtomicBool,
}

impl Sink {
    pub fn open(target: &LogTarget) -> io::Result<Sink> {
        let (write, path) = match target {
            LogTarget::Stdout => (to_stream(io::stdout())?, None),
            LogTarget::Stderr => (to_stream(io::stderr())?, None),
            LogTarget::File(pattern) => {
                let (file, path) = claim(pattern).map_err(|error| naming(pattern, error))?;
                (to_file(file), Some(path))
            }
        };
        Ok(Sink { write, path, process: this_process(), failing: AtomicBool::new(false) })
    }

    /// Whether this is the file of a process that this one was forked from.
    pub fn is_inherited(&self) -> bool {
        self.path.is_some() && self.process != this_process()
    }

    /// Only the first of a run of failures is returned, so that a full disk is reported once.
    pub fn write(&self, text: &str) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        let result = (self.write)(text.as_bytes());
        if self.failing.swap(result.is_err(), Relaxed) {
            return Ok(());
        }
        result.map_err(|error| naming(self.path.as_deref().unwrap_or("the console".as_ref()), error))
    }
}

impl Drop for Sink {
    fn drop(&mut self) {
        if let Some(path) = self.path.take() {
            FILES.lock().insert(path, false);
        }
    }
}

/// Makes `ulimit -f` an error. Writing past it would kill the process with a signal.
pub(super) struct WithinLimit<'a>(pub &'a File);

impl Write for WithinLimit<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(unix)]
        if let Some(limit) = super::unix::file_size_limit()
            && self
                .0
                .metadata()
                .is_ok_and(|found| found.is_file() && found.len() + bytes.len() as u64 > limit)
        {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// `None` where there is no `fork`.
fn this_process() -> Option<u32> {
    cfg!(unix).then(std::process::id)
}

/// Replaces `%p` with the process id.
pub(super) fn with_pid(pattern: &Path) -> PathBuf {
    let pid = crate::os::process_id().to_string();
    pattern.to_str().map_or_else(|| pattern.to_owned(), |text| text.replace("%p", &pid).into())
}

/// Puts the path in an error's message.
pub(super) fn naming(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", path.display()))
}

pub(super) fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Opens `NAME`, or `NAME.pid123` in a forked child, and adds `.heap2` and so on while other heaps have that: mixed
/// together, their logs would mean nothing. As in HotSpot, what an earlier process left is kept as `NAME.0`.
fn claim(pattern: &Path) -> io::Result<(File, PathBuf)> {
    static FIRST_TO_LOG: OnceLock<Option<u32>> = OnceLock::new();
    let (mut files, wanted) = (FILES.lock(), with_pid(pattern));
    let is_forked = *FIRST_TO_LOG.get_or_init(this_process) != this_process();
    let mut path = std::path::absolute(&wanted)?;
    if fs::metadata(&path).is_ok_and(|found| !found.is_file()) {
        return Ok((File::options().append(true).open(&path)?, path));
    }
    if let Some(child) = this_process().filter(|_| is_forked && wanted == pattern) {
        path = with_suffix(&path, &format!(".pid{child}"));
    }
    let first = path.clone();
    for heap in 2.. {
        if files.get(&path) != Some(&true) {
            break;
        }
        path = with_suffix(&first, &format!(".heap{heap}"));
    }
    let is_left_over = |found: fs::Metadata| found.is_file() && found.len() > 0;
    if !files.contains_key(&path) && fs::symlink_metadata(&path).is_ok_and(is_left_over) {
        fs::rename(&path, with_suffix(&path, ".0"))?;
    }
    let file = File::options().create(true).append(true).open(&path)?;
    files.insert(path.clone(), true);
    Ok((file, path))
}

fn to_file(file: File) -> Writer {
    Box::new(move |bytes| WithinLimit(&file).write_all(bytes))
}

/// Bypasses the lock of a standard stream, which the program may hold while it waits for this thread.
#[cfg(unix)]
fn to_stream(stream: impl std::os::fd::AsFd) -> io::Result<Writer> {
    stream.as_fd().try_clone_to_owned().map(File::from).map(to_file)
}

#[cfg(windows)]
fn to_stream(stream: impl std::os::windows::io::AsHandle) -> io::Result<Writer> {
    stream.as_handle().try_clone_to_owned().map(File::from).map(to_file)
}

/// WASI cannot duplicate a stream, and has no other thread to hold its lock.
#[cfg(not(any(unix, windows)))]
fn to_stream<S: Send + Sync + 'static>(stream: S) -> io::Result<Writer>
where
    for<'a> &'a S: Write,
{
    Ok(Box::new(move |bytes| (&stream).write_all(bytes)))
}
