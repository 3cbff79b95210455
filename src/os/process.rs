//! What the whole process is using, which shows what objects hold where tracing cannot see it.

use std::time::Duration;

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

/// What all threads of the process have used so far.
#[derive(Clone, Copy, Debug, Default)]
pub struct ProcessorTime {
    pub user: Duration,
    pub system: Duration,
}

impl ProcessorTime {
    #[cfg(unix)]
    pub fn read() -> Self {
        // SAFETY: the structure holds only integers, and is writable. A failure leaves it zero.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        let [user, system] = [usage.ru_utime, usage.ru_stime]
            .map(|time| Duration::from_secs(time.tv_sec as u64) + Duration::from_micros(time.tv_usec as u64));
        Self { user, system }
    }

    #[cfg(windows)]
    pub fn read() -> Self {
        use windows_sys::Win32::System::Threading::{GetCurrentProcess, GetProcessTimes};

        let [mut created, mut exited, mut system, mut user] = Default::default();
        // SAFETY: the handle is always valid, and the four outputs are writable. A failure leaves them zero.
        unsafe { GetProcessTimes(GetCurrentProcess(), &mut created, &mut exited, &mut system, &mut user) };
        let [user, system] = [user, system].map(|time| {
            Duration::from_nanos(100 * (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)))
        });
        Self { user, system }
    }

    /// WASI does not tell, so its one thread is taken to have been busy all the time.
    #[cfg(not(any(unix, windows)))]
    pub fn read() -> Self {
        static START: std::sync::LazyLock<super::Instant> = std::sync::LazyLock::new(super::Instant::now);
        Self { user: START.elapsed(), system: Duration::ZERO }
    }

    pub fn since(self, earlier: Self) -> Self {
        Self {
            user: self.user.saturating_sub(earlier.user),
            system: self.system.saturating_sub(earlier.system),
        }
    }
}

/// WebAssembly has no process ids, and the standard function panics there.
pub fn process_id() -> u32 {
    if cfg!(target_family = "wasm") { 1 } else { std::process::id() }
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
