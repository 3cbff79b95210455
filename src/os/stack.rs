//! The current thread's native stack.

use std::cell::OnceCell;
use std::ops::Range;

/// The bytes left below the caller. `None` if the system does not tell, or on a coroutine's stack.
pub fn stack_left() -> Option<usize> {
    // For the main thread, glibc reads a file to answer.
    thread_local!(static EXTENT: OnceCell<Option<Range<usize>>> = const { OnceCell::new() });
    let extent = EXTENT.with(|known| known.get_or_init(extent).clone())?;
    let here = (&raw const extent).addr();
    extent.contains(&here).then(|| here - extent.start)
}

#[cfg(target_os = "linux")]
fn extent() -> Option<Range<usize>> {
    #[cfg(target_env = "musl")]
    // SAFETY: neither call takes an argument, and neither can fail.
    if unsafe { libc::gettid() == libc::getpid() } {
        // Of the main thread's stack, musl reports only what has been touched so far.
        return None;
    }
    let mut attributes = std::mem::MaybeUninit::uninit();
    let (mut start, mut size) = (std::ptr::null_mut(), 0);
    // SAFETY: the first call initialises the attributes, which are used only if it succeeds.
    unsafe {
        if libc::pthread_getattr_np(libc::pthread_self(), attributes.as_mut_ptr()) != 0 {
            return None;
        }
        let status = libc::pthread_attr_getstack(attributes.as_ptr(), &raw mut start, &raw mut size);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        (status == 0).then(|| start.addr()..start.addr() + size)
    }
}

#[cfg(target_os = "macos")]
fn extent() -> Option<Range<usize>> {
    // SAFETY: both calls only read the record of a thread that is running.
    unsafe {
        let end = libc::pthread_get_stackaddr_np(libc::pthread_self()).addr();
        Some(end - libc::pthread_get_stacksize_np(libc::pthread_self())..end)
    }
}

#[cfg(windows)]
fn extent() -> Option<Range<usize>> {
    use windows_sys::Win32::System::Threading::GetCurrentThreadStackLimits;

    /// The guard pages, and what Rust sets aside to report an overflow.
    const UNUSABLE: usize = 32 << 10;

    let (mut start, mut end) = (0, 0);
    // SAFETY: it writes the two numbers and nothing else.
    unsafe { GetCurrentThreadStackLimits(&raw mut start, &raw mut end) }
    Some(start + UNUSABLE..end)
}

#[cfg(not(any(target_os = "linux", target_os = "macos", windows)))]
fn extent() -> Option<Range<usize>> {
    None
}
