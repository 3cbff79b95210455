//! What the whole process is using, which shows what objects hold where tracing cannot see it.

/// One reading. It takes a few microseconds.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProcessUsage {
    /// Bytes.
    pub resident: usize,
    /// The lowest file descriptor that is free, and so at most the number that are open.
    pub descriptors: usize,
    pub descriptor_limit: usize,
}

impl ProcessUsage {
    /// `None` where the system does not say.
    #[cfg(target_os = "linux")]
    pub fn read() -> Option<Self> {
        use std::io::Read;
        use std::os::fd::AsRawFd;

        let (mut file, mut text) = (std::fs::File::open("/proc/self/statm").ok()?, [0; 128]);
        let length = file.read(&mut text).ok()?;
        let pages: usize = str::from_utf8(&text[..length]).ok()?.split(' ').nth(1)?.parse().ok()?;
        let mut limit = libc::rlimit { rlim_cur: libc::RLIM_INFINITY, rlim_max: 0 };
        // SAFETY: `limit` is writable. A failure leaves it unlimited.
        unsafe { libc::getrlimit(libc::RLIMIT_NOFILE, &mut limit) };
        Some(Self {
            resident: pages * super::page_size(),
            descriptors: file.as_raw_fd() as usize,
            descriptor_limit: limit.rlim_cur.try_into().unwrap_or(usize::MAX),
        })
    }

    #[cfg(not(target_os = "linux"))]
    pub fn read() -> Option<Self> {
        None
    }
}
