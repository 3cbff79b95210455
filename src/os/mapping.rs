//! Mapping memory, and giving its pages back.

use std::io;
use std::ptr::NonNull;

pub use self::system::page_size;
use super::{Address, Span};

pub const HUGE_PAGE: usize = 2 << 20;
/// Pointers carry tags above this many bits.
pub const ADDRESS_BITS: u32 = 48;

/// Memory that starts out zero, and is not resident until it is touched.
pub struct Mapping {
    map: system::Map,
    span: Span,
}

impl Mapping {
    pub fn new(bytes: usize) -> io::Result<Self> {
        let map = system::Map::new(bytes)?;
        let start = Address::new(NonNull::new(map.start()).ok_or(io::ErrorKind::OutOfMemory)?);
        let span = Span::at(start, bytes);
        if span.end.get() >> ADDRESS_BITS != 0 {
            return Err(io::Error::other("the system placed it above 48 bits"));
        }
        Ok(Self { map, span })
    }

    pub fn span(&self) -> Span {
        self.span
    }

    /// Lets the system take back the whole pages in `span`. They stay usable, and afterwards hold
    /// either their old bytes or zeros.
    ///
    /// # Safety
    ///
    /// Nothing depends on the old bytes, unless they are zero.
    pub unsafe fn discard(&self, span: Span) {
        let pages = Span { start: span.start.align_up(page_size()), end: span.end.align_down(page_size()) };
        if !pages.is_empty() {
            // SAFETY: the caller has no use for the contents.
            unsafe { self.map.discard(self.offset(pages), pages.len()) }
        }
    }

    /// A hint that the first touch of each huge page in `span` should, or should not, bring in all of it.
    pub fn use_huge_pages(&self, span: Span, are_wanted: bool) {
        self.map.use_huge_pages(self.offset(span), span.len(), are_wanted);
    }

    fn offset(&self, span: Span) -> usize {
        assert!(self.span.start <= span.start && span.end <= self.span.end);
        span.start - self.span.start
    }
}

#[cfg(unix)]
mod system {
    use std::io;

    use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};

    pub fn page_size() -> usize {
        // SAFETY: `sysconf` takes no pointers.
        unsafe { libc::sysconf(libc::_SC_PAGESIZE) as usize }
    }

    pub struct Map(MmapRaw);

    // Advice that the system declines costs only memory or speed, so its result is not checked.
    impl Map {
        pub fn new(bytes: usize) -> io::Result<Self> {
            let map = Self(MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?.into());
            // Where huge pages are the default, neighbouring small heaps would fill each other's.
            map.use_huge_pages(0, bytes, false);
            Ok(map)
        }

        pub fn start(&self) -> *mut u8 {
            self.0.as_mut_ptr()
        }

        /// # Safety
        ///
        /// As for [`super::Mapping::discard`].
        pub unsafe fn discard(&self, offset: usize, bytes: usize) {
            // Apple's `MADV_DONTNEED` only lowers the pages' priority.
            #[cfg(target_vendor = "apple")]
            let advice = UncheckedAdvice::Free;
            #[cfg(not(target_vendor = "apple"))]
            let advice = UncheckedAdvice::DontNeed;
            // SAFETY: the caller has no use for the contents.
            let _ = unsafe { self.0.unchecked_advise_range(advice, offset, bytes) };
        }

        pub fn use_huge_pages(&self, _offset: usize, _bytes: usize, _are_wanted: bool) {
            #[cfg(target_os = "linux")]
            {
                use memmap2::Advice::{HugePage, NoHugePage};
                // With larger base pages a huge one is 32 or 512 MiB, and would dwarf the chunk that asked.
                let advice = if _are_wanted && page_size() == 4096 { HugePage } else { NoHugePage };
                let _ = self.0.advise_range(advice, _offset, _bytes);
            }
        }
    }
}

/// `memmap2` cannot discard pages on Windows, so this asks the system directly.
#[cfg(windows)]
mod system {
    use std::io;
    use std::ptr::{self, NonNull};

    use windows_sys::Win32::System::Memory::{
        MEM_COMMIT, MEM_RELEASE, MEM_RESERVE, MEM_RESET, PAGE_READWRITE, VirtualAlloc, VirtualFree,
        VirtualUnlock,
    };

    use crate::os::Address;

    /// The same on every processor that Windows runs on.
    pub fn page_size() -> usize {
        4096
    }

    pub struct Map(Address);

    impl Map {
        pub fn new(bytes: usize) -> io::Result<Self> {
            // SAFETY: allocating at an address of the system's choice touches no existing memory.
            let start = unsafe { VirtualAlloc(ptr::null(), bytes, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE) };
            Ok(Self(Address::new(NonNull::new(start.cast()).ok_or_else(io::Error::last_os_error)?)))
        }

        pub fn start(&self) -> *mut u8 {
            self.0.cast()
        }

        /// # Safety
        ///
        /// As for [`super::Mapping::discard`].
        pub unsafe fn discard(&self, offset: usize, bytes: usize) {
            let start = (self.0 + offset).cast();
            // SAFETY: the range is committed, and the caller has no use for the contents. Unlocking pages
            // that are not locked takes them out of the working set.
            unsafe {
                VirtualAlloc(start, bytes, MEM_RESET, PAGE_READWRITE);
                VirtualUnlock(start, bytes);
            }
        }

        /// Large pages need a privilege, and can never be discarded.
        pub fn use_huge_pages(&self, _offset: usize, _bytes: usize, _are_wanted: bool) {}
    }

    impl Drop for Map {
        fn drop(&mut self) {
            // SAFETY: this is the start of an allocation that nothing uses any more.
            unsafe { VirtualFree(self.0.cast(), 0, MEM_RELEASE) };
        }
    }
}
