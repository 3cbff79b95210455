//! Roots on the native stack: the locals that callers keep across calls that may collect.
//!
//! Each mutator has a chain of frames, newest first. A thread has no single chain, because stackful
//! coroutines can return from the calls of two mutators in either order.

use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use crate::space::Dynamic;
use crate::trace::Trace;

/// The newest frame of a chain.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) struct Chain(Option<NonNull<Head>>);

struct Head {
    previous: Chain,
    visit: unsafe fn(NonNull<Head>, &mut Dynamic<'_>),
}

/// Room for a `T` in a chain.
#[repr(C)]
pub struct Frame<T> {
    head: Head,
    values: ManuallyDrop<T>,
}

impl Chain {
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.0.is_none()
    }

    /// Aborts unless this is `expected`. In a nested `enter` a program has two `&mut Mutator`s, and by swapping them
    /// during a call it could leave a dead frame in a chain. A panic would unwind through the frames.
    #[inline(always)]
    pub fn expect(self, expected: Self) {
        #[cold]
        #[inline(never)]
        extern "C" fn swapped() -> ! {
            eprintln!("tenure: two mutators were swapped during a `call!`");
            std::process::abort();
        }

        if self != expected {
            swapped();
        }
    }

    /// Makes `frame` the newest.
    ///
    /// # Safety
    ///
    /// `frame` may be written, and stays where it is until it is popped.
    #[inline(always)]
    pub unsafe fn push<T: Trace>(&mut self, frame: NonNull<Frame<T>>, values: T) {
        // SAFETY: the head is the start of a `Frame<T>`, which `scan` has to itself.
        let visit = |head: NonNull<Head>, visitor: &mut Dynamic<'_>| unsafe {
            visitor.visit_root::<T>(&mut head.cast::<Frame<T>>().as_mut().values);
        };
        let head = Head { previous: *self, visit };
        // SAFETY: the caller's promise.
        unsafe { frame.write(Frame { head, values: ManuallyDrop::new(values) }) }
        self.0 = Some(frame.cast());
    }

    /// Goes back to what the chain was before `frame` was pushed.
    ///
    /// # Safety
    ///
    /// `frame` was pushed and has not been popped, and this chain is not parked.
    #[inline(always)]
    pub unsafe fn pop<T>(&mut self, frame: NonNull<Frame<T>>) -> T {
        self.expect(Self(Some(frame.cast())));
        // SAFETY: `push` wrote it, and nothing reads it again.
        let Frame { head, values } = unsafe { frame.read() };
        *self = head.previous;
        ManuallyDrop::into_inner(values)
    }

    /// # Safety
    ///
    /// The chain is parked, and the world is stopped.
    pub(super) unsafe fn scan(mut self, visitor: &mut Dynamic<'_>) {
        while let Some(head) = self.0 {
            // SAFETY: the calls that own the frames wait for the mutator to come back.
            unsafe {
                let Head { previous, visit } = head.read();
                visit(head, visitor);
                self = previous;
            }
        }
    }
}
