//! The errors of making a heap, of allocating and of rooting.

use std::error::Error;
use std::sync::Arc;
use std::{fmt, io};

/// Why an allocation failed. The message says what to change.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OutOfMemory(Box<(OutOfMemoryKind, String)>);

/// The limit that an allocation ran into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum OutOfMemoryKind {
    /// Live data does not fit the maximum heap size.
    HeapSpace,
    /// One request is larger than the maximum heap size.
    RequestTooLarge,
    /// The overflow allowance ran out while a collection waited for a thread to reach a safepoint.
    NoSafepoint,
    /// The heap is so full that nearly all time goes to collections that free nearly nothing.
    GcOverheadLimit,
    /// Constants and symbols have filled the metaspace.
    Metaspace,
    /// The operating system refused more memory, although the maximum heap size allows it.
    System,
}

impl OutOfMemory {
    /// The limit that was reached.
    #[must_use]
    pub fn kind(&self) -> OutOfMemoryKind {
        self.0.0
    }

    pub(crate) fn new(kind: OutOfMemoryKind, message: String) -> Self {
        Self(Box::new((kind, message)))
    }

    pub(crate) fn heap_space(needed: usize, max_size: usize) -> Self {
        let message = format!(
            "heap space: {needed} bytes of live data do not fit the maximum of {max_size}; \
             drop some roots and reach a safepoint, or raise -Xmx"
        );
        Self::new(OutOfMemoryKind::HeapSpace, message)
    }

    #[cold]
    pub(crate) fn too_large(bytes: u128, max_size: usize) -> Self {
        let message = format!(
            "request too large: {bytes} bytes in one object, but the whole heap has at most {max_size}; \
             ask for less, or raise -Xmx"
        );
        Self::new(OutOfMemoryKind::RequestTooLarge, message)
    }

    #[cold]
    pub(crate) fn too_many_entries(most: usize) -> Self {
        let message =
            format!("request too large: this collection holds at most {most} entries; ask for less");
        Self::new(OutOfMemoryKind::RequestTooLarge, message)
    }

    pub(crate) fn no_safepoint(threads: &[Arc<str>], allowance: usize) -> Self {
        let message = format!(
            "no safepoint reached by thread {threads:?} while a collection was due, and the overflow \
             allowance of {allowance} bytes is used up; call `safepoint` in long loops and wrap waits in \
             `blocking`, or raise -XX:OverflowAllowance"
        );
        Self::new(OutOfMemoryKind::NoSafepoint, message)
    }

    pub(crate) fn needs_collection(bytes: usize, allowance: usize) -> Self {
        let message = format!(
            "no safepoint reached: {bytes} bytes in one object do not fit without a collection, within the overflow \
             allowance of {allowance}; call `reserve` first, or raise -Xmx or -XX:OverflowAllowance"
        );
        Self::new(OutOfMemoryKind::NoSafepoint, message)
    }

    /// Without a `limit`, it was the system that refused.
    pub(crate) fn metaspace(needed: usize, limit: Option<usize>) -> Self {
        let remedy = limit.map_or_else(
            || "which the system refuses; make fewer".to_owned(),
            |limit| format!("but may take at most {limit}; make fewer, or raise -XX:MaxMetaspaceSize"),
        );
        let message = format!("metaspace: constants and symbols need {needed} bytes, {remedy}");
        Self::new(OutOfMemoryKind::Metaspace, message)
    }

    pub(crate) fn system(bytes: usize, error: &io::Error) -> Self {
        let message = format!(
            "the system refuses {bytes} more bytes: {error}; drop some roots and reach a safepoint, \
             or raise the process's limit, such as `ulimit -v` or `ulimit -d`"
        );
        Self::new(OutOfMemoryKind::System, message)
    }

    pub(crate) fn overhead(live: usize, max_size: usize) -> Self {
        let message = format!(
            "GC overhead limit exceeded: {live} of {max_size} bytes are live and collections take over 98% \
             of the time; drop some roots, raise -Xmx, or pass -XX:-UseGCOverheadLimit"
        );
        Self::new(OutOfMemoryKind::GcOverheadLimit, message)
    }
}

impl fmt::Display for OutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "out of memory: {}", self.0.1)
    }
}

impl Error for OutOfMemory {}

/// A thread has more roots than its shadow stack may hold.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct StackOverflow {
    pub(crate) limit: usize,
}

impl fmt::Display for StackOverflow {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let limit = self.limit;
        write!(f, "shadow stack overflow: this thread's roots fill {limit} bytes; keep fewer, or raise -Xss")
    }
}

impl Error for StackOverflow {}

/// Why a heap could not be created.
#[derive(Debug)]
#[non_exhaustive]
pub enum HeapError {
    /// `TENURE_OPTIONS` holds a bad flag.
    Config(crate::ConfigError),
    /// The system refused the memory for `-XX:MetaspaceSize`.
    Reservation {
        /// The size of the request.
        bytes: usize,
        /// The system's answer.
        source: io::Error,
    },
}

impl fmt::Display for HeapError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Config(error) => error.fmt(f),
            Self::Reservation { bytes, source } => {
                write!(f, "cannot reserve {bytes} bytes: {source}; lower it, or raise `ulimit -v`")
            }
        }
    }
}

impl Error for HeapError {}

impl From<crate::ConfigError> for HeapError {
    fn from(error: crate::ConfigError) -> Self {
        Self::Config(error)
    }
}

/// The panicking form of a fallible operation.
#[inline(always)]
#[track_caller]
pub(crate) fn or_panic<T, E: fmt::Display>(result: Result<T, E>) -> T {
    #[cold]
    #[inline(never)]
    #[track_caller]
    fn fail(error: impl fmt::Display) -> ! {
        panic!("{error}")
    }
    match result {
        Ok(value) => value,
        Err(error) => fail(error),
    }
}
