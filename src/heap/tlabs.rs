//! Where a thread's next TLAB comes from.
//!
//! When several threads allocate busily, each gets a *home*: about the same part of Eden after every
//! collection, which is then still in its own core's cache and not in another's.

use super::{Local, Shared};
use crate::config::Machine;
use crate::observe::Usage;
use crate::os::{Span, WORD};
use crate::sync::Ordering::Relaxed;
use crate::world::Stopped;

/// The rest of Eden is for whoever uses up its home first, and for the quiet threads.
const SHARE_IN_HOMES: f32 = 0.875;
/// Each TLAB cut from a home writes to a counter that all threads share, so they are few.
const TLABS_PER_HOME: usize = 4;

impl Shared {
    /// Room for `size` bytes, and for a new TLAB of `wanted` in all if that is given.
    pub(super) fn take_from_eden(
        &self,
        local: &mut Local,
        size: usize,
        wanted: Option<usize>,
    ) -> Option<Span> {
        let (eden, home) = (&self.spaces.eden, &mut local.home);
        let buffer = if size <= home.len() {
            let bytes = wanted.map_or(size, |_| (size + local.home_tlab_size).min(home.len()));
            self.left_in_homes.fetch_sub(bytes, Relaxed);
            Span::at(home.take(bytes)?, bytes)
        } else {
            eden.carve(&self.spaces.memory, size, wanted.unwrap_or(size))?
        };
        local.sizing.took(buffer.len());
        if buffer.end - eden.extent.span.start > eden.bump.capacity() {
            self.request_collection();
        }
        Some(buffer)
    }

    pub(super) fn eden_used(&self) -> usize {
        self.spaces.eden.bump.used().saturating_sub(self.left_in_homes.load(Relaxed))
    }

    /// After a collection that found Eden as `before`, takes every TLAB away and sizes the next ones.
    pub(super) fn reset_tlabs(&self, stopped: &mut Stopped<'_, Local>, before: Usage) {
        let (settings, eden) = (self.config.settings(), &self.spaces.eden);
        let resizes = settings.use_tlab && settings.resize_tlab;
        let least_share = 0.25 / Machine::this().processors as f32;
        let mut busy = Vec::new();
        for (_, local) in stopped.members() {
            (local.tlab, local.home, local.uncharged) = (Span::EMPTY, Span::EMPTY, 0);
            let has_taken = local.sizing.has_taken();
            local.sizing.end_period(before, resizes.then_some(eden.bump.capacity()));
            if has_taken && local.sizing.share() >= least_share {
                busy.push(local);
            }
        }
        if resizes && busy.len() > 1 && before.used > before.capacity / 2 {
            let total: f32 = busy.iter().map(|local| local.sizing.share()).sum();
            for local in busy {
                let share = local.sizing.share() / total.max(1.0) * SHARE_IN_HOMES;
                let bytes = (share * eden.bump.capacity() as f32) as usize / WORD * WORD;
                local.home = eden.carve(&self.spaces.memory, bytes, bytes).unwrap_or(Span::EMPTY);
                local.home_tlab_size = (bytes / TLABS_PER_HOME).next_multiple_of(WORD);
            }
        }
        self.left_in_homes.store(eden.bump.used(), Relaxed);
    }
}
