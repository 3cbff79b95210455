//! Page faults on a spare core. A growing heap has its next few huge pages touched ahead of need, which
//! takes the faults out of allocation and out of pauses.

use std::collections::VecDeque;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};

use super::Pool;
use crate::os::{Span, page_size, sanitizer, stay_in_background};

/// The thread ends when no heap has grown for this long. Starting it again costs a thousandth of that.
const IDLE: Duration = Duration::from_millis(100);

/// One thread serves every heap of the process.
struct Requests {
    pools: VecDeque<Weak<Pool>>,
    has_thread: bool,
}

static REQUESTS: Mutex<Requests> = Mutex::new(Requests { pools: VecDeque::new(), has_thread: false });
static ARRIVED: Condvar = Condvar::new();

/// Returns false if the system refuses a thread. Whoever touches the pages then takes the faults.
pub(super) fn request(pool: &Arc<Pool>) -> bool {
    let mut requests = REQUESTS.lock();
    if !requests.has_thread {
        let builder = thread::Builder::new().name("tenure-pages".into());
        requests.has_thread = builder.spawn(serve).is_ok();
    }
    if requests.has_thread {
        requests.pools.push_back(Arc::downgrade(pool));
        ARRIVED.notify_one();
    }
    requests.has_thread
}

fn serve() {
    stay_in_background();
    while let Some(pool) = next_request() {
        while pool.upgrade().is_some_and(|pool| pool.prefault_next(touch)) {}
    }
}

fn next_request() -> Option<Weak<Pool>> {
    let mut requests = REQUESTS.lock();
    ARRIVED.wait_while_for(&mut requests, |requests| requests.pools.is_empty(), IDLE);
    requests.has_thread = !requests.pools.is_empty();
    requests.pools.pop_front()
}

fn touch(span: Span) {
    sanitizer::permit(span);
    for offset in (0..span.len()).step_by(page_size()) {
        // SAFETY: the memory is that of free regions, or of their records, which this thread has to itself.
        // All zeros are the record of a free region.
        unsafe { (span.start + offset).cast::<u8>().write_volatile(0) }
    }
}
