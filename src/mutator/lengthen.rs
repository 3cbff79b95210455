//! Growing an object where it lies, which spares a vector a copy and leaves no garbage.

use super::Mutator;
use crate::os::Span;

impl Mutator {
    /// Makes `object` `size` bytes long, if it is in Eden with nothing after it, and says whether it did.
    #[inline]
    pub(crate) fn lengthen(&self, object: Span, size: usize) -> bool {
        let eden = &self.heap().spaces.eden;
        if !eden.extent.span.contains(object.start.get()) || size >= self.heap().pretenure_size {
            return false;
        }
        let more = size - object.len();
        if object.end == self.cursor.get() {
            if more <= self.limit.get() - object.end {
                self.cursor.set(object.end + more);
                return true;
            }
            self.return_tlab();
        }
        // If another thread gets in between, the bytes are merely wasted.
        object.end == eden.filled().end && self.allocate_slowly(more) == Ok(object.end)
    }

    /// Gives the rest of the TLAB back, if it is at the top of Eden.
    #[cold]
    fn return_tlab(&self) {
        let eden = &self.heap().spaces.eden;
        self.with_local(|local| {
            if local.tlab.end == eden.filled().end {
                eden.give_back(Span { start: self.cursor.get(), end: local.tlab.end });
                local.tlab = Span::EMPTY;
                self.expose_tlab(local.tlab);
            }
        });
    }
}
