//! Hearing of `fork`, and telling which threads have come through it.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// Has the thread that forks call `before`, and then `after` in both processes. Call it once.
pub fn on_fork(before: extern "C" fn(), after: extern "C" fn()) {
    #[cfg(unix)]
    {
        extern "C" fn note_survivor() {
            SURVIVOR.store(ThreadMark::current().0, Relaxed);
            LAST_BEFORE_FORK.store(LAST.load(Relaxed), Relaxed);
        }
        // SAFETY: the functions live as long as the code that registers them, and cannot unwind.
        unsafe {
            libc::pthread_atfork(None, None, Some(note_survivor));
            libc::pthread_atfork(Some(before), Some(after), Some(after));
        }
    }
    #[cfg(not(unix))]
    let _ = (before, after);
}

static LAST: AtomicUsize = AtomicUsize::new(0);
/// These two change only while the process has one thread.
static LAST_BEFORE_FORK: AtomicUsize = AtomicUsize::new(0);
static SURVIVOR: AtomicUsize = AtomicUsize::new(0);

/// Names a thread.
#[derive(Clone, Copy)]
pub struct ThreadMark(usize);

impl ThreadMark {
    #[inline]
    pub fn current() -> Self {
        thread_local!(static MARK: Cell<usize> = const { Cell::new(0) });
        if MARK.get() == 0 {
            MARK.set(LAST.fetch_add(1, Relaxed) + 1);
        }
        Self(MARK.get())
    }

    /// Whether the thread stayed behind in a parent process. Its stack may then be given to a new thread.
    pub fn was_left_behind(self) -> bool {
        self.0 <= LAST_BEFORE_FORK.load(Relaxed) && self.0 != SURVIVOR.load(Relaxed)
    }
}
