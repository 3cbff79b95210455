//! Anonymous mappings. Advice that the system declines costs only memory or speed, so its result is not checked.

use std::io;

use memmap2::{MmapOptions, MmapRaw};

/// Linux drops the pages at once. On the other systems `MADV_DONTNEED` only lowers their priority.
#[cfg(any(target_os = "linux", target_os = "android"))]
const DISCARD: libc::c_int = libc::MADV_DONTNEED;
#[cfg(not(any(target_os = "linux", target_os = "android")))]
const DISCARD: libc::c_int = libc::MADV_FREE;

/// Apple's systems go on counting a page in the process's footprint unless it is marked as reusable. It must
/// then be marked again before use, or it stays uncounted.
#[cfg(target_vendor = "apple")]
const DECOMMIT: libc::c_int = libc::MADV_FREE_REUSABLE;
#[cfg(not(target_vendor = "apple"))]
const DECOMMIT: libc::c_int = DISCARD;

pub fn page_size() -> usize {
    // SAFETY: `sysconf` takes no pointers.
    unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
}

pub struct Map(MmapRaw);

impl super::System for Map {
    fn new(bytes: usize) -> io::Result<Self> {
        let map = Self(MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?.into());
        // Where huge pages are the default, neighbouring small heaps would fill each other's.
        map.use_huge_pages(0, bytes, false);
        Ok(map)
    }

    fn start(&self) -> *mut u8 {
        self.0.as_mut_ptr()
    }

    #[cfg(target_vendor = "apple")]
    fn commit(&self, offset: usize, bytes: usize) -> io::Result<()> {
        // SAFETY: the range is mapped, and this advice changes none of its bytes.
        unsafe { libc::madvise(self.start().add(offset).cast(), bytes, libc::MADV_FREE_REUSE) };
        Ok(())
    }

    unsafe fn decommit(&self, offset: usize, bytes: usize) {
        // SAFETY: the range is mapped, and the caller has no use for the contents.
        unsafe { libc::madvise(self.start().add(offset).cast(), bytes, DECOMMIT) };
    }

    unsafe fn discard(&self, offset: usize, bytes: usize) {
        // SAFETY: as above.
        unsafe { libc::madvise(self.start().add(offset).cast(), bytes, DISCARD) };
    }

    #[cfg(target_os = "linux")]
    fn use_huge_pages(&self, offset: usize, bytes: usize, are_wanted: bool) {
        use memmap2::Advice::{HugePage, NoHugePage};
        // With larger base pages a huge one is 32 or 512 MiB, and would dwarf the chunk that asked.
        let advice = if are_wanted && page_size() == 4096 { HugePage } else { NoHugePage };
        let _ = self.0.advise_range(advice, offset, bytes);
    }
}
