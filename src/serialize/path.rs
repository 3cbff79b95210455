//! The objects that a thread is in the middle of serializing. A cycle comes back to one of them.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::mem::ManuallyDrop;

use crate::os::stack_left;

/// Most data is no deeper than this, and pays only for a counter. A cycle goes deeper in any case.
const UNWATCHED_LEVELS: usize = 16;

/// A `Serialize` impl that handles cycles itself enters an object a second time, to write a reference.
const MOST_VISITS: u8 = 2;

/// Room for the frames between two objects in a debug build. It is less than the 64 KiB at which
/// `serde_stacker` moves to a new stack.
const STACK_RESERVE: usize = 48 << 10;

thread_local! {
    static LEVEL: Cell<usize> = const { Cell::new(0) };
    /// By address, which a borrowed `Gc` keeps stable. It has no destructor, so that it also serves
    /// those of other thread-locals.
    static VISITS: ManuallyDrop<RefCell<BTreeMap<usize, u8>>> =
        const { ManuallyDrop::new(RefCell::new(BTreeMap::new())) };
}

/// Keeps an object on the path.
pub(super) struct Visit {
    watched: Option<usize>,
}

impl Visit {
    #[inline]
    pub fn begin(object: usize) -> Result<Self, &'static str> {
        let level = LEVEL.replace(LEVEL.get() + 1);
        let visit = Self { watched: (level >= UNWATCHED_LEVELS).then_some(object) };
        visit.watched.map_or(Ok(()), watch)?;
        Ok(visit)
    }
}

impl Drop for Visit {
    #[inline]
    fn drop(&mut self) {
        LEVEL.set(LEVEL.get() - 1);
        if let Some(object) = self.watched {
            release(object);
        }
    }
}

/// Records a visit, even if it fails.
fn watch(object: usize) -> Result<(), &'static str> {
    let visits =
        VISITS.with(|visits| *visits.borrow_mut().entry(object).and_modify(|count| *count += 1).or_insert(1));
    if visits > MOST_VISITS {
        return Err("cannot serialize a cycle: an object leads back to itself");
    }
    // A long cycle would overflow the stack before it came round.
    if stack_left().is_some_and(|left| left < STACK_RESERVE) {
        return Err("cannot serialize a cycle, or a chain of objects too long for this thread's stack");
    }
    Ok(())
}

fn release(object: usize) {
    VISITS.with(|visits| {
        let mut visits = visits.borrow_mut();
        match visits.get_mut(&object) {
            Some(count) if *count > 1 => *count -= 1,
            _ => _ = visits.remove(&object),
        }
        if visits.is_empty() {
            // An emptied map keeps a node, which nothing would free.
            *visits = BTreeMap::new();
        }
    });
}
