//! Reserving, committing and releasing memory.

use std::io;
use std::ptr::NonNull;

use super::{Address, Span};

/// A multiple of every supported page size.
pub const PAGE: usize = 64 << 10;
pub const HUGE_PAGE: usize = 2 << 20;
/// Pointers carry tags above this many bits.
pub const ADDRESS_BITS: u32 = 48;

/// Address space that costs nothing until it is committed and touched. It starts out zero.
pub struct Reservation {
    map: system::Map,
    span: Span,
}

impl Reservation {
    /// Whether [`Self::populate`] does anything.
    pub const CAN_POPULATE: bool = cfg!(all(target_os = "linux", target_arch = "x86_64"));

    /// The result is aligned to a huge page.
    pub fn new(bytes: usize) -> io::Result<Self> {
        let map = system::Map::new(bytes + HUGE_PAGE)?;
        let start = Address::new(NonNull::new(map.start()).ok_or(io::ErrorKind::OutOfMemory)?);
        let span = Span::at(start.align_up(HUGE_PAGE), bytes);
        if span.end.get() >> ADDRESS_BITS != 0 {
            return Err(io::Error::other("the system placed it above 48 bits"));
        }
        Ok(Self { map, span })
    }

    pub fn span(&self) -> Span {
        self.span
    }

    /// Makes `span` usable. Doing so again changes nothing.
    pub fn commit(&self, span: Span) {
        if !span.is_empty() {
            self.map.commit(self.offset(span), span.len());
        }
    }

    /// Lets the system take back the whole pages in `span`. They stay usable, and afterwards hold
    /// either their old bytes or zeros.
    ///
    /// # Safety
    ///
    /// Nothing depends on the old bytes, unless they are zero.
    pub unsafe fn release(&self, span: Span) {
        let pages = Span { start: span.start.align_up(PAGE), end: span.end.align_down(PAGE) };
        if !pages.is_empty() {
            // SAFETY: the caller has no use for the contents.
            unsafe { self.map.release(self.offset(pages), pages.len()) }
        }
    }

    /// A hint that `span` is about to be used densely.
    pub fn prefer_huge_pages(&self, span: Span) {
        if !span.is_empty() {
            self.map.prefer_huge_pages(self.offset(span), span.len());
        }
    }

    /// Faults `span` in, leaving its contents as they are.
    pub fn populate(&self, span: Span) {
        self.expect_inside(span);
        // `MADV_POPULATE_WRITE` would hold up the whole process's `mmap` calls, and so its `malloc`.
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        for page in (0..span.len()).step_by(4 << 10).map(|offset| (span.start + offset).cast::<u8>()) {
            // SAFETY: the byte is mapped, and a locked `or` of zero cannot change what any thread sees.
            unsafe { std::arch::asm!("lock or byte ptr [{}], 0", in(reg) page, options(nostack)) }
        }
    }

    fn expect_inside(&self, span: Span) {
        assert!(self.span.start <= span.start && span.end <= self.span.end);
    }

    fn offset(&self, span: Span) -> usize {
        self.expect_inside(span);
        span.start.get() - self.map.start().addr()
    }
}

#[cfg(unix)]
mod system {
    use std::io;

    use memmap2::{MmapOptions, MmapRaw, UncheckedAdvice};

    pub struct Map(MmapRaw);

    // Advice that the system declines costs only memory or speed, so its result is not checked.
    impl Map {
        pub fn new(bytes: usize) -> io::Result<Self> {
            let map = MmapRaw::from(MmapOptions::new().len(bytes).no_reserve_swap().map_anon()?);
            // Where huge pages are the default, each small space would start at 2 MiB.
            #[cfg(target_os = "linux")]
            let _ = map.advise(memmap2::Advice::NoHugePage);
            Ok(Self(map))
        }

        pub fn start(&self) -> *mut u8 {
            self.0.as_mut_ptr()
        }

        /// The first touch commits.
        pub fn commit(&self, _offset: usize, _bytes: usize) {}

        pub unsafe fn release(&self, offset: usize, bytes: usize) {
            // Apple's `MADV_DONTNEED` only lowers the pages' priority.
            #[cfg(target_vendor = "apple")]
            let advice = UncheckedAdvice::Free;
            #[cfg(not(target_vendor = "apple"))]
            let advice = UncheckedAdvice::DontNeed;
            // SAFETY: the caller has no use for the contents.
            let _ = unsafe { self.0.unchecked_advise_range(advice, offset, bytes) };
        }

        pub fn prefer_huge_pages(&self, _offset: usize, _bytes: usize) {
            // With larger base pages a huge one is 32 or 512 MiB, and would dwarf the space that asked.
            #[cfg(target_os = "linux")]
            // SAFETY: `sysconf` takes no pointers.
            if unsafe { libc::sysconf(libc::_SC_PAGESIZE) } == 4096 {
                let _ = self.0.advise_range(memmap2::Advice::HugePage, _offset, _bytes);
            }
        }
    }
}

/// `memmap2` commits a whole anonymous map on Windows, so this asks the system directly.
#[cfg(windows)]
mod system {
    use std::alloc::{Layout, handle_alloc_error};
    use std::io;
    use std::ptr::{self, NonNull};

    use windows_sys::Win32::System::Memory::{
        MEM_COMMIT, MEM_DECOMMIT, MEM_RELEASE, MEM_RESERVE, PAGE_NOACCESS, PAGE_READWRITE, VirtualAlloc,
        VirtualFree,
    };

    use crate::os::Address;

    pub struct Map(Address);

    impl Map {
        pub fn new(bytes: usize) -> io::Result<Self> {
            // SAFETY: reserving at an address of the system's choice touches no existing memory.
            let start = unsafe { VirtualAlloc(ptr::null(), bytes, MEM_RESERVE, PAGE_NOACCESS) };
            Ok(Self(Address::new(NonNull::new(start.cast()).ok_or_else(io::Error::last_os_error)?)))
        }

        pub fn start(&self) -> *mut u8 {
            self.0.cast()
        }

        pub fn commit(&self, offset: usize, bytes: usize) {
            // SAFETY: the range is reserved, and committing keeps the contents of committed pages.
            if unsafe { VirtualAlloc((self.0 + offset).cast(), bytes, MEM_COMMIT, PAGE_READWRITE) }.is_null()
            {
                handle_alloc_error(Layout::array::<u8>(bytes).expect("it was reserved"));
            }
        }

        pub unsafe fn release(&self, offset: usize, bytes: usize) {
            // SAFETY: the range is reserved, and the caller has no use for the contents.
            unsafe { VirtualFree((self.0 + offset).cast(), bytes, MEM_DECOMMIT) };
            self.commit(offset, bytes);
        }

        /// Large pages need a privilege, and must be committed up front.
        pub fn prefer_huge_pages(&self, _offset: usize, _bytes: usize) {}
    }

    impl Drop for Map {
        fn drop(&mut self) {
            // SAFETY: this is the start of a reservation that nothing uses any more.
            unsafe { VirtualFree(self.0.cast(), 0, MEM_RELEASE) };
        }
    }
}
