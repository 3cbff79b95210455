//! The memory and processors that this process may use.

use std::fs;
use std::num::NonZero;
use std::path::Path;
use std::sync::OnceLock;
use std::thread;

use crate::os::capped;

#[derive(Clone, Copy)]
pub(crate) struct Machine {
    pub memory: usize,
    pub processors: usize,
}

impl Machine {
    /// Measured once, since it reads several files and creating a heap must be quick.
    pub fn this() -> Self {
        static THIS: OnceLock<Machine> = OnceLock::new();
        *THIS.get_or_init(|| {
            let groups = cfg!(unix).then(|| fs::read_to_string("/proc/self/cgroup").unwrap_or_default());
            let limit = groups.and_then(|groups| cgroup_limit(&groups, |file| fs::read_to_string(file).ok()));
            Machine {
                memory: physical_memory().into_iter().chain(limit).min().unwrap_or(capped(4 << 30)),
                processors: thread::available_parallelism().map_or(1, NonZero::get).min(affordable_threads()),
            }
        })
    }
}

/// The C library may reserve 64 MiB of address space for each thread that calls `malloc`. Under `ulimit -v`,
/// helpers may take a quarter of the limit in that way.
#[cfg(unix)]
fn affordable_threads() -> usize {
    crate::os::soft_limit(libc::RLIMIT_AS as _)
        .map_or(usize::MAX, |limit| (limit as usize / (256 << 20)).max(1))
}

#[cfg(not(unix))]
fn affordable_threads() -> usize {
    if crate::os::HAS_THREADS { usize::MAX } else { 1 }
}

/// The tightest memory limit on the control groups listed in `groups`, or on any group above them.
///
/// A container may see its own group mounted as the root, so missing directories are skipped.
fn cgroup_limit(groups: &str, read: impl Fn(&Path) -> Option<String>) -> Option<usize> {
    let limit_of = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, file) = match controllers {
            "" => ("/sys/fs/cgroup", "memory.max"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("/sys/fs/cgroup/memory", "memory.limit_in_bytes")
            }
            _ => return None,
        };
        let ancestors = Path::new(group.trim_start_matches('/')).ancestors();
        ancestors
            .filter_map(|group| read(&Path::new(mount).join(group).join(file))?.trim().parse().ok())
            .min()
    };
    groups.lines().filter_map(limit_of).min()
}

#[cfg(unix)]
fn physical_memory() -> Option<usize> {
    // SAFETY: `sysconf` takes no pointers, and reports a name it does not know as -1.
    let query = |name| usize::try_from(unsafe { libc::sysconf(name) }).ok();
    Some(query(libc::_SC_PHYS_PAGES)?.saturating_mul(query(libc::_SC_PAGESIZE)?))
}

#[cfg(windows)]
fn physical_memory() -> Option<usize> {
    use windows_sys::Win32::System::SystemInformation::{GlobalMemoryStatusEx, MEMORYSTATUSEX};

    let mut status = MEMORYSTATUSEX { dwLength: size_of::<MEMORYSTATUSEX>() as u32, ..Default::default() };
    // SAFETY: `status` is writable, and `dwLength` holds its size as the call requires.
    let succeeded = unsafe { GlobalMemoryStatusEx(&mut status) } != 0;
    succeeded.then_some(capped(status.ullTotalPhys.min(status.ullTotalVirtual)))
}

/// Linear memory may grow to fill the address space.
#[cfg(not(any(unix, windows)))]
fn physical_memory() -> Option<usize> {
    Some(usize::MAX)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn limit(groups: &str, files: &[(&str, &str)]) -> Option<usize> {
        let root = Path::new("/sys/fs/cgroup");
        cgroup_limit(groups, |path| {
            files.iter().find(|(name, _)| root.join(name) == path).map(|(_, text)| text.to_string())
        })
    }

    #[test]
    fn the_tightest_of_nested_limits_counts() {
        let files = [("a/b/c/memory.max", "max\n"), ("a/b/memory.max", "900\n"), ("a/memory.max", "500\n")];
        assert_eq!(limit("0::/a/b/c\n", &files), Some(500));
        assert_eq!(limit("0::/elsewhere\n", &files), None);
    }

    #[test]
    fn a_container_finds_its_limit_at_the_root_of_the_mount() {
        assert_eq!(limit("0::/\n", &[("memory.max", "700\n")]), Some(700));
        let version_1 = "5:cpu,cpuacct:/docker/f00\n4:memory:/docker/f00\n0::/\n";
        assert_eq!(limit(version_1, &[("memory/memory.limit_in_bytes", "300\n")]), Some(300));
    }

    #[test]
    fn the_system_reports_its_memory() {
        assert!(physical_memory().unwrap() >= 64 << 20);
    }
}
