//! How the maximum heap size is shared out between the generations.

use crate::config::{GRAIN, Settings};

/// Eden and two survivors of one grain each.
pub const SMALLEST_YOUNG: usize = 3 * GRAIN;

/// Old space is not collected before it holds this much, unless the heap is smaller.
const FIRST_OLD_CAPACITY: usize = 12 << 20;
/// Half free, where HotSpot keeps 40%: one marking then pays for as many bytes as it traces.
const MIN_FREE: u8 = 50;
const MAX_FREE: u8 = 70;

/// The old capacity that keeps the free share between `MinHeapFreeRatio` and `MaxHeapFreeRatio`.
pub fn old_capacity(settings: &Settings, capacity: usize, used: usize) -> usize {
    let max_free = settings.max_heap_free_ratio.unwrap_or(MAX_FREE);
    let min_free = settings.min_heap_free_ratio.unwrap_or(MIN_FREE.min(max_free));
    let with_free = |percent: u8| (used * 100).checked_div(100 - usize::from(percent)).unwrap_or(usize::MAX);
    let capacity = capacity.min(with_free(max_free));
    // A small heap would otherwise be marked again and again on its way up.
    let headroom =
        if settings.min_heap_free_ratio.or(settings.max_heap_free_ratio).is_none() { 8 << 20 } else { 0 };
    let capacity = capacity.max(with_free(min_free.min(99)) + headroom);
    capacity.max(initial_old_capacity(settings)).min(settings.max_size)
}

pub fn initial_old_capacity(settings: &Settings) -> usize {
    settings
        .initial_size
        .map_or(FIRST_OLD_CAPACITY, |total| total.saturating_sub(initial_young_share(settings)))
}

/// The part of `-Xms` that is young, by HotSpot's rule.
pub fn initial_young_share(settings: &Settings) -> usize {
    let by_ratio = settings.initial_size.unwrap_or(0) / (settings.new_ratio.unwrap_or(2) + 1);
    settings.min_young_size.unwrap_or(by_ratio / GRAIN * GRAIN).min(settings.max_young_size)
}

/// The young size that the settings and the heap's limit allow, given what the policy would like.
pub fn young_size(settings: &Settings, wanted: usize, old_capacity: usize, old_used: usize) -> usize {
    let by_ratio = settings.new_ratio.map(|ratio| (old_capacity / ratio).next_multiple_of(GRAIN));
    let size =
        by_ratio.unwrap_or(wanted).max(settings.min_young_size.unwrap_or(0)).min(settings.max_young_size);

    // Old space borrows from young rather than fail; from a size that the user chose, only once it must.
    let free = settings.max_size.saturating_sub(old_used);
    let promised = settings.min_young_size.or(by_ratio).map_or(0, |least| least.min(size));
    let room = if promised <= free { (free / 2).max(promised) } else { free / 2 };
    in_grains(size.min(room))
}

pub fn in_grains(young: usize) -> usize {
    (young / GRAIN * GRAIN).max(SMALLEST_YOUNG)
}
