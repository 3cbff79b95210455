//! Reserved addresses, of which only the committed part is charged to the system's limit.
//!
//! Large pages need a privilege and can never be given back, so none are asked for.

use std::io;
use std::ptr::{self, NonNull};

use windows_sys::Win32::System::Memory::{
    MEM_COMMIT, MEM_DECOMMIT, MEM_RELEASE, MEM_RESERVE, MEM_RESET, PAGE_READWRITE, VirtualAlloc, VirtualFree,
    VirtualUnlock,
};

use crate::os::Address;

/// The same on every processor that Windows runs on.
pub fn page_size() -> usize {
    4096
}

pub struct Map(Address);

impl super::System for Map {
    fn new(bytes: usize) -> io::Result<Self> {
        // SAFETY: reserving at an address of the system's choice touches no existing memory.
        let start = unsafe { VirtualAlloc(ptr::null(), bytes, MEM_RESERVE, PAGE_READWRITE) };
        Ok(Self(Address::new(NonNull::new(start.cast()).ok_or_else(io::Error::last_os_error)?)))
    }

    fn start(&self) -> *mut u8 {
        self.0.cast()
    }

    fn commit(&self, offset: usize, bytes: usize) -> io::Result<()> {
        // SAFETY: the range is reserved, and pages that are committed already keep their bytes.
        let start = unsafe { VirtualAlloc((self.0 + offset).cast(), bytes, MEM_COMMIT, PAGE_READWRITE) };
        if start.is_null() { Err(io::Error::last_os_error()) } else { Ok(()) }
    }

    unsafe fn decommit(&self, offset: usize, bytes: usize) {
        // SAFETY: the range is reserved, and the caller does not touch it until it is committed again.
        unsafe { VirtualFree((self.0 + offset).cast(), bytes, MEM_DECOMMIT) };
    }

    unsafe fn discard(&self, offset: usize, bytes: usize) {
        let start = (self.0 + offset).cast();
        // SAFETY: the range is committed, and the caller has no use for the contents. Unlocking pages
        // that are not locked takes them out of the working set.
        unsafe {
            VirtualAlloc(start, bytes, MEM_RESET, PAGE_READWRITE);
            VirtualUnlock(start, bytes);
        }
    }
}

impl Drop for Map {
    fn drop(&mut self) {
        // SAFETY: this is the start of an allocation that nothing uses any more.
        unsafe { VirtualFree(self.0.cast(), 0, MEM_RELEASE) };
    }
}
