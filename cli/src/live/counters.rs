//! Finds and reads a process's `hsperfdata` file. Nothing in it is trusted.

use std::collections::HashMap;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rustix::fs::{FlockOperation, Mode, OFlags};

/// HotSpot's own limit.
const MAX_FILE_SIZE: u64 = 2 << 20;
const ENTRY_HEADER_SIZE: usize = 20;

/// Every counter file, living or left over, with its process id.
pub fn all_files() -> impl Iterator<Item = (u32, PathBuf)> {
    let tmp = if cfg!(target_os = "macos") { std::env::temp_dir() } else { PathBuf::from("/tmp") };
    let entries = fs::read_dir(tmp).into_iter().flatten().flatten();
    entries
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"hsperfdata_"))
        .flat_map(|directory| super::entries_by_pid(directory.path()))
}

pub struct CounterFile {
    file: File,
    path: PathBuf,
}

impl CounterFile {
    pub fn of(pid: u32) -> Result<CounterFile> {
        let files = all_files().filter(|file| file.0 == pid).filter_map(|(_, path)| Self::open(&path).ok());
        files.into_iter().find(Self::is_alive).ok_or_else(|| super::missing(pid, "-XX:+UsePerfData"))
    }

    pub fn open(path: &Path) -> Result<CounterFile> {
        // Without `NONBLOCK`, opening a pipe would wait for a writer.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        Ok(CounterFile { file: rustix::fs::open(path, flags, Mode::empty())?.into(), path: path.to_owned() })
    }

    /// The publisher holds a lock for life, which unlike its id cannot pass to another process.
    pub fn is_alive(&self) -> bool {
        let is_locked = rustix::fs::flock(&self.file, FlockOperation::NonBlockingLockShared).is_err();
        let _ = rustix::fs::flock(&self.file, FlockOperation::Unlock);
        is_locked
    }

    /// Copies the file, since a mapping would fault if it were truncated.
    pub fn read(&self) -> Result<Counters> {
        let read = || {
            let size = self.file.metadata()?.len();
            ensure!(size <= MAX_FILE_SIZE, "it is too large");
            let mut bytes = vec![0; size as usize];
            self.file.read_exact_at(&mut bytes, 0)?;
            Counters::parse(&bytes)
        };
        read().with_context(|| format!("cannot read the counter file {}", self.path.display()))
    }
}

/// One reading of every counter.
#[derive(Default)]
pub struct Counters {
    numbers: HashMap<String, u64>,
    texts: HashMap<String, String>,
}

#[derive(Clone, Copy)]
pub struct Space {
    pub used: u64,
    pub capacity: u64,
}

impl Space {
    pub fn fraction(self) -> Option<f64> {
        (self.capacity > 0).then(|| self.used as f64 / self.capacity as f64)
    }
}

#[derive(Clone, Copy)]
pub struct Collector {
    pub count: u64,
    pub seconds: f64,
}

impl Counters {
    fn parse(bytes: &[u8]) -> Result<Counters> {
        let Some(&[magic @ .., order, major, _minor, accessible]) = bytes.first_chunk::<8>() else {
            anyhow::bail!("it is truncated");
        };
        ensure!(magic == [0xCA, 0xFE, 0xC0, 0xC0], "it is not in HotSpot's format");
        ensure!(major == 2 && order == u8::from(cfg!(target_endian = "little")), "its version is unknown");
        ensure!(accessible != 0, "the process is still starting");
        Self::parse_entries(bytes).context("it is truncated or damaged")
    }

    fn parse_entries(bytes: &[u8]) -> Option<Counters> {
        let mut counters = Counters::default();
        let mut rest = bytes.get(word(bytes, 24)?..)?;
        for _ in 0..word(bytes, 28)? {
            let length = word(rest, 0).filter(|&length| length >= ENTRY_HEADER_SIZE)?;
            let entry;
            (entry, rest) = rest.split_at_checked(length)?;
            let name = c_string(entry.get(word(entry, 4)?..)?);
            let value = entry.get(word(entry, 16)?..)?;
            match entry[12] {
                b'J' => _ = counters.numbers.insert(name, u64::from_ne_bytes(*value.first_chunk()?)),
                b'B' => _ = counters.texts.insert(name, c_string(value)),
                _ => return None,
            }
        }
        Some(counters)
    }

    /// Zero if there is no such counter.
    pub fn number(&self, name: &str) -> u64 {
        self.numbers.get(name).copied().unwrap_or(0)
    }

    pub fn seconds(&self, name: &str) -> f64 {
        self.number(name) as f64 / self.number("sun.os.hrt.frequency").max(1) as f64
    }

    /// Empty if there is no such counter.
    pub fn text(&self, name: &str) -> &str {
        self.texts.get(name).map_or("", String::as_str)
    }

    pub fn command(&self) -> &str {
        self.text("sun.rt.javaCommand")
    }

    pub fn uptime(&self) -> f64 {
        self.seconds("sun.os.hrt.ticks")
    }

    /// Eden, the two survivor spaces, and the old generation.
    pub fn spaces(&self) -> [Space; 4] {
        ["0.space.0", "0.space.1", "0.space.2", "1.space.0"]
            .map(|place| self.space(&format!("generation.{place}")))
    }

    pub fn space(&self, name: &str) -> Space {
        let [used, capacity] = ["used", "capacity"].map(|part| self.number(&format!("sun.gc.{name}.{part}")));
        Space { used, capacity }
    }

    pub fn used(&self) -> f64 {
        self.spaces().iter().map(|space| space.used as f64).sum()
    }

    /// Young collections, full ones, and the slices of cycles, whose time is not in that of the young ones.
    pub fn collectors(&self) -> [Collector; 3] {
        [0, 1, 2].map(|index| Collector {
            count: self.number(&format!("sun.gc.collector.{index}.invocations")),
            seconds: self.seconds(&format!("sun.gc.collector.{index}.time")),
        })
    }

    pub fn paused_seconds(&self) -> f64 {
        self.collectors().iter().map(|collector| collector.seconds).sum()
    }

    pub fn ages(&self) -> [u64; 16] {
        std::array::from_fn(|age| self.number(&format!("sun.gc.generation.0.agetable.bytes.{age:02}")))
    }
}

fn word(bytes: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_ne_bytes(*bytes.get(offset..)?.first_chunk()?) as usize)
}

fn c_string(bytes: &[u8]) -> String {
    let end = bytes.iter().position(|&byte| byte == 0).unwrap_or(bytes.len());
    String::from_utf8_lossy(&bytes[..end]).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Counters {
        /// Counters as a damaged file might give them.
        pub fn extreme(command: &str) -> Counters {
            let names = [
                "sun.gc.generation.0.space.0.used",
                "sun.gc.generation.0.agetable.bytes.01",
                "sun.gc.collector.0.time",
            ];
            Counters {
                numbers: names.map(|name| (name.to_owned(), u64::MAX)).into(),
                texts: [("sun.rt.javaCommand".to_owned(), command.to_owned())].into(),
            }
        }

        /// Counters whose values all take as much room as they plausibly can.
        pub fn wordy() -> Counters {
            let sizes = ["generation.1.space.0.used", "generation.0.agetable.bytes.01", "metaspace.used"];
            let sizes = sizes.map(|name| format!("sun.gc.{name}")).into_iter();
            let sizes = sizes.chain(["maxSize", "offHeap"].map(|name| format!("tenure.{name}")));
            let others = ["pause.p50", "pause.p99", "pause.max", "markSweep.cycles", "markSweep.failures"];
            let others = others.map(|name| (format!("tenure.{name}"), 12_345));
            let frequency = ("sun.os.hrt.frequency".to_owned(), 1_000_000);
            let texts = [
                ("sun.gc.lastCause", "Heap Inspection Initiated GC"),
                ("tenure.markSweep.step", "Initial Mark"),
            ];
            Counters {
                numbers: sizes.map(|name| (name, 1023 << 20)).chain(others).chain([frequency]).collect(),
                texts: texts.map(|(name, text)| (name.to_owned(), text.to_owned())).into(),
            }
        }
    }

    /// A file whose one counter, `n`, is 7.
    fn sample() -> Vec<u8> {
        let mut file = vec![0xCA, 0xFE, 0xC0, 0xC0, cfg!(target_endian = "little").into(), 2, 0, 1];
        file.extend([64u32, 0, 0, 0, 32, 1, 32, 20, 0].into_iter().flat_map(u32::to_ne_bytes));
        file.extend(b"J\0\x01\x03");
        file.extend(24u32.to_ne_bytes());
        file.extend(b"n\0\0\0");
        file.extend(7u64.to_ne_bytes());
        file
    }

    #[test]
    fn every_truncation_is_an_error() {
        let file = sample();
        assert_eq!(Counters::parse(&file).unwrap().number("n"), 7);
        for length in 0..file.len() {
            assert!(Counters::parse(&file[..length]).is_err(), "{length} bytes were accepted");
        }
    }

    #[test]
    fn offsets_and_counts_past_the_end_are_errors() {
        for field in [24, 28, 32, 36, 48] {
            for value in [65, i32::MAX as u32, u32::MAX] {
                let mut file = sample();
                file[field..field + 4].copy_from_slice(&value.to_ne_bytes());
                assert!(Counters::parse(&file).is_err(), "{value} at {field} was accepted");
            }
        }
    }
}
