//! Sixteen-bit names for static tables, so that one fits beside a hash or an address in one word.

use std::ptr;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};

static ENTRIES: [AtomicPtr<()>; 1 << u16::BITS] = [const { AtomicPtr::new(ptr::null_mut()) }; 1 << u16::BITS];

/// The name of `table`, which is not null. It never changes.
#[inline]
pub fn intern(table: *const ()) -> u16 {
    let home = ((table.addr() as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48) as u16;
    if lookup(home) == table { home } else { insert(table.cast_mut(), home) }
}

#[cold]
fn insert(table: *mut (), home: u16) -> u16 {
    let claim = |&name: &u16| {
        let entry = &ENTRIES[usize::from(name)];
        entry.compare_exchange(ptr::null_mut(), table, AcqRel, Acquire).err().is_none_or(|held| held == table)
    };
    let found = (0..=u16::MAX).map(|step| home.wrapping_add(step)).find(claim);
    found.expect("more than 65,536 types have an identity hash or are trait objects")
}

#[inline(always)]
pub fn lookup(name: u16) -> *const () {
    // Acquire: pairs with `insert`, for a name that another thread took first.
    ENTRIES[usize::from(name)].load(Acquire)
}
