//! What the whole process is using, which shows what objects hold where tracing cannot see it.

/// One reading. It takes a few microseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProcessUsage {
    /// Bytes.
    pub resident: usize,
    /// How many files are open, or a lower bound on that.
    pub descriptors: usize,
    pub descriptor_limit: usize,
}

impl ProcessUsage {
    /// `None` where the system does not say.
    #[cfg(target_os = "linux")]
    pub fn read() -> Option<Self> {
        use std::io::Read;
        use std::os::fd::AsRawFd;

        let descriptor_limit =
            soft_limit(libc::RLIMIT_NOFILE as _).map_or(usize::MAX, |limit| limit as usize);
        let (mut file, mut text) = match std::fs::File::open("/proc/self/statm") {
            Err(error) if error.raw_os_error() == Some(libc::EMFILE) => {
                return Some(Self { resident: 0, descriptors: descriptor_limit, descriptor_limit });
            }
            opened => (opened.ok()?, [0; 128]),
        };
        let length = file.read(&mut text).ok()?;
        let pages: usize = str::from_utf8(&text[..length]).ok()?.split(' ').nth(1)?.parse().ok()?;
        // The size of this directory is the count, or zero before Linux 6.2. A new descriptor is the lowest free.
        let descriptors =
            (std::fs::metadata("/proc/self/fd").ok()?.len() as usize).max(file.as_raw_fd() as usize);
        Some(Self { resident: pages * super::page_size(), descriptors, descriptor_limit })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn read() -> Option<Self> {
        None
    }
}

/// The limit that is in force for one of the `RLIMIT_` resources, whose type differs between C libraries.
#[cfg(unix)]
pub fn soft_limit(resource: libc::c_int) -> Option<u64> {
    let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: libc::RLIM_INFINITY };
    // SAFETY: `limit` is writable. A failure leaves it unlimited.
    unsafe { libc::getrlimit(resource as _, &mut limit) };
    (limit.rlim_cur != libc::RLIM_INFINITY).then_some(limit.rlim_cur as _)
}

/// Makes the resident size show what has been freed. The GNU C library otherwise keeps those pages for good.
pub fn trim_malloc() {
    // SAFETY: it may be called at any time, and changes nothing that is in use.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::malloc_trim(0);
    }
}
