//! Objects with destructors: the lists of those that may be alive, and the queue of the dead.

use std::alloc::Layout;
use std::ptr;

use bumpalo::Bump;

use crate::object::Object;
use crate::os::{Address, WORD};
use crate::space::Memory;
use crate::unwind::destroy_each;

#[derive(Default)]
pub(super) struct Droppable {
    pub young: Vec<Object>,
    pub old: Vec<Object>,
}

impl Droppable {
    /// After a young collection, follows the survivors and dooms the rest.
    pub fn follow_copies(&mut self, memory: &Memory, doomed: &mut Doomed) {
        self.young.retain_mut(|object| {
            if memory.is_young(object.address()) {
                let Some(copy) = object.header().forwarded() else {
                    doomed.push(*object);
                    return false;
                };
                // SAFETY: a forwarded header leads to the object's copy.
                *object = unsafe { Object::at(copy) };
            }
            let is_young = memory.is_young(object.address());
            if !is_young {
                self.old.push(*object);
            }
            is_young
        });
    }

    /// After a full marking, dooms what is not marked. Everything else is about to become old.
    pub fn keep_marked(&mut self, memory: &Memory, doomed: &mut Doomed) {
        self.old.append(&mut self.young);
        self.old.retain(|&object| {
            let is_marked = memory.marks().is_set(object.address());
            if !is_marked {
                doomed.push(object);
            }
            is_marked
        });
    }
}

/// Dead objects, moved out of the heap. Dropping this runs their destructors.
#[derive(Default)]
pub(crate) struct Doomed {
    arena: Bump,
    objects: Vec<Object>,
}

impl Doomed {
    /// `object` is dead, and on no list any more.
    #[inline]
    pub(super) fn push(&mut self, object: Object) {
        let size = object.size();
        let copy = self.arena.alloc_layout(Layout::from_size_align(size, WORD).expect("it was in the heap"));
        // SAFETY: values move by copying their bytes, and the original is never used again.
        unsafe {
            ptr::copy_nonoverlapping(object.address().cast(), copy.as_ptr(), size);
            self.objects.push(Object::at(Address::new(copy)));
        }
    }

    /// Runs the destructors, and returns the empty queue if it is worth keeping for the next pause.
    pub fn finish(mut self) -> Option<Self> {
        let was_used = !self.objects.is_empty();
        self.run();
        self.arena.reset();
        (self.arena.allocated_bytes() <= if was_used { 4 << 20 } else { 64 << 10 }).then_some(self)
    }

    fn run(&mut self) {
        // SAFETY: each object is in the queue once, and leaves it before its destructor starts.
        destroy_each(self.objects.drain(..), |object| unsafe { (object.descriptor().drop)(object) });
    }

    /// # Safety
    ///
    /// The heap is never used again, and stays mapped until the result is dropped.
    pub(super) unsafe fn in_place(droppable: Droppable) -> Self {
        let Droppable { mut young, old: mut objects } = droppable;
        objects.append(&mut young);
        Self { arena: Bump::new(), objects }
    }
}

impl Drop for Doomed {
    fn drop(&mut self) {
        self.run();
    }
}
