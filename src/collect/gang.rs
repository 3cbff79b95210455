//! One heap's use of the helpers that the process has for pauses.

use crate::background::COLLECTORS;

#[derive(Default)]
pub(crate) struct Gang {
    /// The leader spent most of the last shared trace waiting, as it does when the cores are taken.
    pub was_late: bool,
}

impl Gang {
    /// Runs `lead` here, and `job` on as many of `helpers` threads as arrive before it returns. There may be
    /// none, so the work must be complete whoever takes part.
    pub fn run(&mut self, helpers: usize, job: &(dyn Fn() + Sync), lead: impl FnOnce()) {
        COLLECTORS.run(helpers, job, lead);
    }
}
