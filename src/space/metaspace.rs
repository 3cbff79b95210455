//! The arena for constants and symbols. Nothing in it moves, is scanned, or dies before the heap.

use std::alloc::Layout;
use std::borrow::Borrow;
use std::collections::HashSet;
use std::ptr::NonNull;
use std::{io, mem, slice, str};

use bumpalo::Bump;

use crate::config::Settings;
use crate::error::{HeapError, OutOfMemory};
use crate::os::WORD;
use crate::sync::Mutex;
use crate::unwind::destroy_each;

/// A symbol's text, behind a second pointer so that a handle needs only a thin one. The lifetimes are
/// really the arena's.
pub(crate) type Text = &'static str;

/// A symbol's share of a table that may be half empty.
const TABLE_SHARE: usize = 2 * size_of::<Interned>();

/// The lock is never held while user code runs.
pub(crate) struct Metaspace(Mutex<Arena>);

struct Arena {
    symbols: HashSet<Interned>,
    destructors: Vec<Destructor>,
    /// Bytes charged against `limit`.
    used: usize,
    limit: usize,
    bump: Bump,
}

// SAFETY: the pointers lead into `bump`, to values that are `Send`.
unsafe impl Send for Arena {}

#[derive(PartialEq, Eq, Hash)]
struct Interned(&'static Text);

impl Borrow<str> for Interned {
    fn borrow(&self) -> &str {
        self.0
    }
}

struct Destructor {
    value: NonNull<u8>,
    run: unsafe fn(NonNull<u8>),
}

/// # Safety
///
/// `value` is a `T` that is never used again.
unsafe fn drop_as<T>(value: NonNull<u8>) {
    // SAFETY: the caller's promise.
    unsafe { value.cast::<T>().drop_in_place() }
}

impl Metaspace {
    pub fn new(settings: &Settings) -> Result<Self, HeapError> {
        let bytes = settings.metaspace_size;
        let bump = Bump::try_with_capacity(bytes).map_err(|_| {
            let source = io::Error::new(io::ErrorKind::OutOfMemory, "-XX:MetaspaceSize is too large");
            HeapError::Reservation { bytes, source }
        })?;
        let limit = settings.max_metaspace_size.unwrap_or(usize::MAX);
        Ok(Self(Mutex::new(Arena { symbols: HashSet::new(), destructors: Vec::new(), used: 0, limit, bump })))
    }

    /// The result stays valid until `self` is dropped.
    pub fn constant<T: Send + 'static>(&self, value: T) -> Result<NonNull<T>, OutOfMemory> {
        // A refused `value` is dropped after the guard, since parameters outlive locals.
        let mut arena = self.0.lock();
        let overhead = if mem::needs_drop::<T>() { size_of::<Destructor>() } else { 0 };
        let place = arena.allocate(Layout::new::<T>(), overhead)?;
        // SAFETY: the memory is new, and fits a `T`.
        unsafe { place.cast().write(value) }
        if mem::needs_drop::<T>() {
            arena.destructors.push(Destructor { value: place, run: drop_as::<T> });
        }
        Ok(place.cast())
    }

    /// Equal texts give the same pointer, which stays valid until `self` is dropped.
    pub fn intern(&self, text: &str) -> Result<NonNull<Text>, OutOfMemory> {
        let mut arena = self.0.lock();
        if let Some(known) = arena.symbols.get(text) {
            return Ok(NonNull::from(known.0));
        }
        let (layout, offset) =
            Layout::new::<Text>().extend(Layout::for_value(text)).expect("it is in memory");
        let place = arena.allocate(layout, TABLE_SHARE)?;
        // SAFETY: the memory is new, and fits a `Text` followed by the bytes, which are UTF-8. The
        // references last as long as the table that holds them.
        let interned = unsafe {
            let bytes = place.add(offset).as_ptr();
            bytes.copy_from_nonoverlapping(text.as_ptr(), text.len());
            place.cast().write(str::from_utf8_unchecked(slice::from_raw_parts(bytes, text.len())));
            place.cast::<Text>().as_ref()
        };
        arena.symbols.insert(Interned(interned));
        Ok(place.cast())
    }

    /// Keeps every value where it is, for good.
    pub fn leak(&self) {
        let arena = &mut *self.0.lock();
        arena.destructors.clear();
        mem::forget(mem::take(&mut arena.bump));
    }

    /// The bytes in use, and those available before the arena must grow.
    pub fn used_and_capacity(&self) -> (usize, usize) {
        let arena = self.0.lock();
        (arena.used, (arena.used + arena.bump.chunk_capacity()).min(arena.limit))
    }
}

impl Arena {
    /// `overhead` is what the tables will spend on the value.
    fn allocate(&mut self, layout: Layout, overhead: usize) -> Result<NonNull<u8>, OutOfMemory> {
        let needed = self.used + layout.size().next_multiple_of(WORD) + overhead;
        if needed > self.limit {
            return Err(OutOfMemory::metaspace(needed, Some(self.limit)));
        }
        let place = self.bump.try_alloc_layout(layout).map_err(|_| OutOfMemory::metaspace(needed, None))?;
        self.used = needed;
        Ok(place)
    }
}

impl Drop for Arena {
    fn drop(&mut self) {
        // SAFETY: each value is listed once, and reading one needs a mutator of this heap, which is gone.
        destroy_each(self.destructors.drain(..), |Destructor { value, run }| unsafe { run(value) });
    }
}
