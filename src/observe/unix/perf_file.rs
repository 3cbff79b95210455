//! HotSpot's `hsperfdata` file: a header, then named counters that readers map and watch.

use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use memmap2::MmapRaw;

use super::process;
use crate::observe::sink::{WithinLimit, naming};

const HEADER_SIZE: usize = 32;
const NAME_OFFSET: usize = 20;
/// The JDK wants whole pages, and this is a multiple of every page size.
const FILE_SIZE: usize = 64 << 10;
const MAX_TEXT_SIZE: usize = 1024;

#[derive(Clone, Copy)]
pub(super) enum Units {
    None = 1,
    Bytes = 2,
    Ticks = 3,
    Events = 4,
    Text = 5,
    Hertz = 6,
}

/// Where a counter's value is in the file.
#[derive(Clone, Copy)]
pub(super) struct Slot {
    offset: usize,
    size: usize,
}

/// The counters of a file that does not exist yet.
#[derive(Default)]
pub(super) struct Layout {
    entries: Vec<u8>,
    count: u32,
}

impl Layout {
    pub fn number(&mut self, name: &str, units: Units, value: u64) -> Slot {
        self.add(name, units, &value.to_ne_bytes())
    }

    /// Leaves room for later values of at least `room` bytes.
    pub fn text(&mut self, name: &str, value: &str, room: usize) -> Slot {
        let size = (value.len().max(room) + 1).next_multiple_of(8).min(MAX_TEXT_SIZE);
        self.add(name, Units::Text, &padded(value, size))
    }

    fn add(&mut self, name: &str, units: Units, value: &[u8]) -> Slot {
        const VARIABLE: u8 = 3;
        let start = self.entries.len();
        let value_offset = (NAME_OFFSET + name.len() + 1).next_multiple_of(8);
        let (kind, length) = if matches!(units, Units::Text) { (b'B', value.len()) } else { (b'J', 0) };
        for word in [value_offset + value.len(), NAME_OFFSET, length] {
            self.entries.extend((word as u32).to_ne_bytes());
        }
        self.entries.extend([kind, 0, units as u8, VARIABLE]);
        self.entries.extend((value_offset as u32).to_ne_bytes());
        self.entries.extend(padded(name, value_offset - NAME_OFFSET));
        self.entries.extend(value);
        self.count += 1;
        Slot { offset: HEADER_SIZE + start + value_offset, size: value.len() }
    }

    fn image(&self) -> Vec<u8> {
        let mut image = identification(false).to_vec();
        let used = HEADER_SIZE + self.entries.len();
        for word in [used as u32, 0, 0, 0, HEADER_SIZE as u32, self.count] {
            image.extend(word.to_ne_bytes());
        }
        image.extend(&self.entries);
        image.resize(used.next_multiple_of(FILE_SIZE), 0);
        image
    }
}

/// Magic number, byte order, version, and whether readers may start.
fn identification(accessible: bool) -> [u8; 8] {
    [0xCA, 0xFE, 0xC0, 0xC0, cfg!(target_endian = "little").into(), 2, 0, accessible.into()]
}

/// `size` bytes, of which at least the last is zero.
fn padded(text: &str, size: usize) -> Vec<u8> {
    let mut bytes: Vec<u8> = text.bytes().take(size - 1).collect();
    bytes.resize(size, 0);
    bytes
}

/// This process's counter file.
pub(super) struct PerfFile {
    map: MmapRaw,
    /// Its lock tells readers that the process is alive.
    _file: File,
}

impl PerfFile {
    pub fn create(layout: &Layout) -> io::Result<PerfFile> {
        // The JDK's tools look in `/tmp` whatever `TMPDIR` says, except on macOS.
        let tmp = if cfg!(target_os = "macos") { std::env::temp_dir() } else { PathBuf::from("/tmp") };
        let directory = tmp.join(format!("hsperfdata_{}", process::user_name()));
        let path = process::path_in(&directory, 0o755).map_err(|error| naming(&directory, error))?;
        let create = || {
            let mut options = File::options();
            options.read(true).write(true).create(true).mode(0o600).custom_flags(libc::O_NOFOLLOW);
            let file = options.open(&path)?;
            let found = file.metadata()?;
            if !found.is_file() || found.nlink() != 1 {
                return Err(io::Error::other("not a regular file with one link"));
            }
            process::lock(&file)
                .map_err(|_| io::Error::other("in use by another process with the same id"))?;
            process::remove_at_exit(&path);
            file.set_len(0)?;
            // Writing every page makes a full disk an error now, and not a signal later.
            WithinLimit(&file).write_all(&layout.image())?;
            Ok(PerfFile { map: MmapRaw::map_raw(&file)?, _file: file })
        };
        let file = create().map_err(|error| naming(&path, error))?;
        file.word(0).store(u64::from_ne_bytes(identification(true)), Ordering::Release);
        Ok(file)
    }

    pub fn set(&self, slot: Slot, value: u64) {
        self.word(slot.offset).store(value, Ordering::Relaxed);
    }

    pub fn set_text(&self, slot: Slot, text: &str) {
        for (index, word) in padded(text, slot.size).as_chunks().0.iter().enumerate() {
            self.word(slot.offset + index * 8).store(u64::from_ne_bytes(*word), Ordering::Relaxed);
        }
    }

    fn word(&self, offset: usize) -> &AtomicU64 {
        assert!(offset.is_multiple_of(8) && offset < self.map.len());
        // SAFETY: the word is aligned and inside the mapping, which this process touches only through here.
        unsafe { AtomicU64::from_ptr(self.map.as_mut_ptr().add(offset).cast()) }
    }
}
