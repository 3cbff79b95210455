//! Growing a vector's buffer without the usual costs: where it lies, or without scanning it again.

use super::Mutator;
use crate::object::Object;
use crate::os::Span;
use crate::space::{LARGEST_SMALL_OBJECT, REGION};

impl Mutator {
    /// Makes `object` `size` bytes long, if it is the last in the TLAB and that has room, and says whether it did.
    #[inline]
    pub(crate) fn lengthen(&self, object: Span, size: usize) -> bool {
        let is_done = object.end == self.cursor.get()
            // Otherwise the TLAB merely starts where another region ends.
            && !object.end.get().is_multiple_of(REGION)
            && size <= LARGEST_SMALL_OBJECT.min(self.heap().allocator.pretenure_size - 1)
            && size - object.len() <= self.limit.get() - object.end;
        if is_done {
            self.cursor.set(object.start + size);
        }
        is_done
    }

    /// The next pause gives `to` the cards of `from`, in place of a barrier for each element, and frees `from`.
    ///
    /// # Safety
    ///
    /// Both are large and old. `to` is longer, and has taken over the contents of `from` at the same offsets.
    /// `from` is empty, and nothing points to it any more.
    pub(crate) unsafe fn outgrow(&self, from: Object, to: Object) {
        self.with_local(|local| local.logs.outgrown.push((from, to)));
    }
}
