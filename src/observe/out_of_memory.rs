//! `-XX:+HeapDumpOnOutOfMemoryError`.

use std::io;
use std::path::{Path, PathBuf};

use super::sink::with_pid;
use super::{NewFile, write_dump};
use crate::collect::Live;

/// As in HotSpot, only a heap's first failure is dumped.
pub(super) enum OutOfMemoryDump {
    /// `HeapDumpPath`: a file or a directory.
    Wanted(PathBuf),
    /// What to tell the user, once the world has restarted.
    Attempted(Option<String>),
}

impl OutOfMemoryDump {
    pub fn new(path: Option<&Path>) -> OutOfMemoryDump {
        OutOfMemoryDump::Wanted(with_pid(path.unwrap_or(".".as_ref())))
    }

    pub fn attempt(&mut self, live: &Live<'_>) {
        let OutOfMemoryDump::Wanted(wanted) = self else { return };
        let message = match create(wanted).and_then(|mut file| write_dump(&mut file, live).map(|_| file)) {
            Ok(file) => format!("out of memory: dumped the heap to {}", file.path().display()),
            Err(error) => format!("out of memory, and cannot dump the heap to {error}"),
        };
        *self = OutOfMemoryDump::Attempted(Some(message));
    }

    pub fn take_message(&mut self) -> Option<String> {
        match self {
            OutOfMemoryDump::Wanted(_) => None,
            OutOfMemoryDump::Attempted(message) => message.take(),
        }
    }
}

/// A name that is taken gets a number.
fn create(wanted: &Path) -> io::Result<NewFile> {
    let mut first = wanted.to_owned();
    if first.is_dir() {
        first.push(format!("tenure_pid{}.heapsnapshot", crate::os::process_id()));
    }
    let (mut path, mut number) = (first.clone(), 1);
    loop {
        match NewFile::create(&path) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => number += 1,
            result => return result,
        }
        path = first.with_extension(format!("{number}.heapsnapshot"));
    }
}
