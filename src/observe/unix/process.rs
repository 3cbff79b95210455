//! This process as the system knows it, and the files in `/tmp` that stand for it until it exits.

use std::ffi::CStr;
use std::fs::{self, DirBuilder, File};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::AsRawFd;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Once;

use parking_lot::Mutex;

/// Each path with the process that made it: a forked child must not remove its parent's.
static REMOVE_AT_EXIT: Mutex<Vec<(u32, PathBuf)>> = Mutex::new(Vec::new());

pub(super) fn command_line() -> String {
    std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>().join(" ")
}

pub(in crate::observe) fn file_size_limit() -> Option<u64> {
    crate::os::soft_limit(libc::RLIMIT_FSIZE as _)
}

pub(super) fn user_id() -> u32 {
    // SAFETY: `geteuid` has no preconditions.
    unsafe { libc::geteuid() }
}

/// The effective user's name, or their number if they have none, as is common in containers.
pub(super) fn user_name() -> String {
    let (mut entry, mut text, mut found) = (MaybeUninit::uninit(), [0; 4096], std::ptr::null_mut());
    // SAFETY: the three outputs are writable, and the length is that of `text`.
    unsafe { libc::getpwuid_r(user_id(), entry.as_mut_ptr(), text.as_mut_ptr(), text.len(), &mut found) };
    if found.is_null() {
        return user_id().to_string();
    }
    // SAFETY: `found` points to `entry`, whose name is a C string in `text`.
    unsafe { CStr::from_ptr((*found).pw_name) }.to_string_lossy().into_owned()
}

/// Makes `directory`, or checks that it is ours and allows no more than `mode`. Then removes what killed
/// processes left there, and returns this process's path in it.
pub(super) fn path_in(directory: &Path, mode: u32) -> io::Result<PathBuf> {
    match DirBuilder::new().mode(mode).create(directory) {
        Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
        _ => {}
    }
    let found = fs::symlink_metadata(directory)?;
    if !found.is_dir() || found.uid() != user_id() || found.mode() & 0o777 & !mode != 0 {
        return Err(io::Error::other(format!("not a directory of this user with mode {mode:o}")));
    }
    for entry in fs::read_dir(directory)?.flatten() {
        let pid = entry.file_name().to_str().and_then(|name| name.parse().ok());
        if pid.is_some_and(is_dead) && !is_in_use(&entry) {
            let _ = fs::remove_file(entry.path());
        }
    }
    Ok(directory.join(std::process::id().to_string()))
}

fn is_dead(pid: libc::pid_t) -> bool {
    // SAFETY: signal 0 only asks whether the process exists.
    let failed = pid > 0 && unsafe { libc::kill(pid, 0) } != 0;
    failed && io::Error::last_os_error().raw_os_error() == Some(libc::ESRCH)
}

/// A process in another container may share `/tmp`, and look dead from here.
fn is_in_use(entry: &fs::DirEntry) -> bool {
    if entry.file_type().is_ok_and(|kind| kind.is_file()) {
        File::open(entry.path()).and_then(|file| lock(&file)).is_err()
    } else {
        std::os::unix::net::UnixStream::connect(entry.path()).is_ok()
    }
}

/// Takes the lock that HotSpot holds on a live counter file, until the file is closed.
pub(super) fn lock(file: &File) -> io::Result<()> {
    // SAFETY: the descriptor is open.
    match unsafe { libc::flock(file.as_raw_fd(), libc::LOCK_EX | libc::LOCK_NB) } {
        0 => Ok(()),
        _ => Err(io::Error::last_os_error()),
    }
}

pub(super) fn remove_at_exit(path: &Path) {
    extern "C" fn remove() {
        let paths = REMOVE_AT_EXIT.try_lock().map(|paths| paths.clone()).unwrap_or_default();
        for (_, path) in paths.iter().filter(|(owner, _)| *owner == std::process::id()) {
            let _ = fs::remove_file(path);
        }
    }
    static REGISTER: Once = Once::new();
    // SAFETY: `remove` lives as long as the code that registers it, and does not unwind.
    REGISTER.call_once(|| _ = unsafe { libc::atexit(remove) });
    REMOVE_AT_EXIT.lock().push((std::process::id(), path.to_owned()));
}
