//! Page faults on a spare core. A growing heap has its next few huge pages touched ahead of need, which
//! takes the faults out of allocation and out of pauses.

use std::sync::Arc;

use super::Pool;
use crate::background::PAGER;
use crate::os::{HAS_THREADS, Span, page_size, sanitizer};

/// Returns false if there is no thread for it. Whoever touches the pages then takes the faults.
pub(super) fn request(pool: &Arc<Pool>) -> bool {
    let pool = Arc::downgrade(pool);
    HAS_THREADS
        && PAGER.hand_over(move || while pool.upgrade().is_some_and(|pool| pool.prefault_next(touch)) {})
}

fn touch(span: Span) {
    sanitizer::permit(span);
    for offset in (0..span.len()).step_by(page_size()) {
        // SAFETY: the memory is that of free regions, or of their records, which this thread has to itself.
        // All zeros are the record of a free region.
        unsafe { (span.start + offset).cast::<u8>().write_volatile(0) }
    }
}
