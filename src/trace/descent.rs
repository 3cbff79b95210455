//! Following owned memory to any depth in bounded native stack.
//!
//! The outermost container of a value wraps the pass in a [`Descent`], which recurses as far as
//! [`MOST_LEVELS`] and lists what lies deeper. The list is empty again before that container's `trace`
//! returns, so a pass still sees each unit whole.

use std::mem::{ManuallyDrop, transmute_copy};
use std::ops::Range;

use super::{Shape, Trace, Tracer};
use crate::os::Address;

/// A level takes about a kilobyte of stack in a debug build, so this many fit any thread's. No balanced
/// tree is deeper, so only chains pay for the list.
const MOST_LEVELS: usize = 32;

/// A reference to something in memory that a value owns.
///
/// # Safety
///
/// It is laid out as a thin pointer.
pub unsafe trait Part {
    fn trace<V: Tracer>(self, descent: &mut Descent<'_, V>);
}

// SAFETY: `T` is sized.
unsafe impl<T: Trace> Part for &mut T {
    #[inline(always)]
    fn trace<V: Tracer>(self, descent: &mut Descent<'_, V>) {
        T::trace(self, descent);
    }
}

/// The pass `V`, inside a container.
pub struct Descent<'a, V> {
    pass: &'a mut V,
    level: usize,
    deferred: Vec<Deferred<V>>,
}

/// A [`Part`], and the function that knows its type.
struct Deferred<V> {
    part: *mut (),
    trace: unsafe fn(*mut (), &mut Descent<'_, V>),
}

impl<'a, V: Tracer> Descent<'a, V> {
    /// Shows `pass` all of `parts`.
    #[inline(always)]
    pub(super) fn run(pass: &'a mut V, parts: impl Iterator<Item: Part>) {
        let mut descent = Self { pass, level: 0, deferred: Vec::new() };
        parts.for_each(|part| part.trace(&mut descent));
        if !descent.deferred.is_empty() {
            descent.finish();
        }
    }

    #[cold]
    #[inline(never)]
    fn defer<P: Part>(&mut self, part: P) {
        self.deferred.push(Deferred {
            // SAFETY: a part is a thin pointer.
            part: unsafe { transmute_copy(&ManuallyDrop::new(part)) },
            // SAFETY: `resume` passes that same pointer, once.
            trace: |part, descent| unsafe { transmute_copy::<_, P>(&part) }.trace(descent),
        });
    }

    fn resume(&mut self, Deferred { part, trace }: Deferred<V>) {
        // SAFETY: the part is owned by the outermost container, which is still borrowed, and `Trace`
        // promises that it has stayed in place. `trace_temporary` leaves no part of a temporary listed.
        unsafe { trace(part, self) }
    }

    #[cold]
    #[inline(never)]
    fn finish(&mut self) {
        while let Some(deferred) = self.deferred.pop() {
            self.resume(deferred);
        }
    }

    /// Traces a `value` that is about to go away, although the memory that it owns will stay.
    #[inline(always)]
    pub(super) fn trace_temporary<T: Trace>(&mut self, value: &mut T) {
        let (listed, start) = (self.deferred.len(), std::ptr::from_mut(value).addr());
        value.trace(self);
        if self.deferred.len() > listed {
            self.finish_within(listed, start..start + size_of::<T>());
        }
    }

    /// A container with inline storage may have passed that to `visit_owned`.
    #[cold]
    fn finish_within(&mut self, mut index: usize, addresses: Range<usize>) {
        while let Some(deferred) = self.deferred.get(index) {
            if addresses.contains(&deferred.part.addr()) {
                let deferred = self.deferred.swap_remove(index);
                self.resume(deferred);
            } else {
                index += 1;
            }
        }
    }
}

impl<V: Tracer> Tracer for Descent<'_, V> {
    const DEEP: bool = V::DEEP;
    const ONLY_MEASURES: bool = V::ONLY_MEASURES;
    const ALLOWS_LOCAL: bool = V::ALLOWS_LOCAL;

    #[inline(always)]
    fn edge(&mut self, target: &mut Address, shape: Option<Shape>) {
        self.pass.edge(target, shape);
    }

    #[inline(always)]
    fn cell(&mut self, position: usize) {
        self.pass.cell(position);
    }

    #[inline(always)]
    fn owns(&mut self, bytes: usize) {
        self.pass.owns(bytes);
    }

    #[inline(always)]
    fn enter_field(&mut self, label: &'static str) {
        self.pass.enter_field(label);
    }

    #[inline(always)]
    fn leave_field(&mut self) {
        self.pass.leave_field();
    }

    #[inline(always)]
    fn descend(&mut self, parts: impl Iterator<Item: Part>) {
        if self.level == MOST_LEVELS {
            return parts.for_each(|part| self.defer(part));
        }
        self.level += 1;
        parts.for_each(|part| part.trace(self));
        self.level -= 1;
    }
}
