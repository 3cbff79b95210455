//! The words that threads race for: Eden's top, cards, mark bits and headers.

use std::sync::Arc;

use super::{explore, race};
use crate::collect::Vtable;
use crate::object::{Header, Object, Single};
use crate::os::{Address, Span, WORD};
use crate::space::{Bump, Memory};
use crate::sync::AtomicPtr;

fn memory() -> Arc<Memory> {
    let (memory, [old, ..]) = Memory::reserve([WORD; 4], [0; 4]).unwrap();
    old.touch(&memory, old.span.start + WORD);
    Arc::new(memory)
}

/// The object at the bottom of `memory`, after [`memory_with_object`].
fn object(memory: &Memory) -> Object {
    // SAFETY: it has a header, which is all of it.
    unsafe { Object::at(memory.heap.start) }
}

fn memory_with_object() -> Arc<Memory> {
    let memory = memory();
    // SAFETY: the word is committed and unused.
    unsafe {
        memory.heap.start.cast::<Header>().write(Vtable::header::<Single<()>>());
        AtomicPtr::<u8>::from_ptr(memory.heap.start.cast()).watch();
    }
    memory
}

#[test]
fn carved_buffers_are_disjoint_and_within_the_limit() {
    explore(|| {
        let bump = Arc::new(Bump::default());
        bump.resize(96, 136);
        let carve = |bump: &Bump| {
            let (start, bytes) = bump.carve(16, 32).unwrap();
            bump.give_back(start + 16, start + bytes);
            [Some((start, 16)), bump.carve(24, 64)]
        };
        let mut buffers: Vec<_> = race(&bump, carve, carve).into_iter().flatten().flatten().collect();
        buffers.sort_unstable();
        buffers.push((bump.used(), 0));
        assert!(buffers.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0), "{buffers:?}");
        assert!(bump.used() <= 136);
    });
}

#[test]
fn a_card_that_two_threads_dirty_is_listed_once_with_both_words() {
    fn write<const OFFSET: usize>(memory: &Memory) -> Vec<crate::space::CardWrite> {
        let mut log = Vec::new();
        memory.cards().write(memory.heap.start + OFFSET, &mut log);
        log
    }

    explore(|| {
        let (memory, mut dirty) = (memory(), Vec::new());
        memory.cards().0.at(memory.heap.start.get()).watch();
        memory.cards().gather(race(&memory, write::<8>, write::<16>).iter_mut(), &mut dirty);
        assert_eq!(dirty, [memory.heap.start]);
        assert_eq!(memory.cards().words(memory.heap.start), 0b110);
    });
}

#[test]
fn two_workers_agree_on_one_copy() {
    fn evacuate<const OFFSET: usize>(memory: &Memory) -> Address {
        let (header, own) = (object(memory).header(), memory.heap.start + OFFSET);
        header.forwarded().or_else(|| object(memory).forward(header, own, true)).unwrap_or(own)
    }

    explore(|| {
        let memory = memory_with_object();
        let copies = race(&memory, evacuate::<64>, evacuate::<128>);
        assert_eq!(copies, [object(&memory).header().forwarded().unwrap(); 2]);
    });
}

#[test]
fn two_threads_agree_on_an_identity() {
    explore(|| {
        let memory = memory_with_object();
        let [first, second] =
            race(&memory, |memory| object(memory).identity(|| 1), |memory| object(memory).identity(|| 2));
        assert_eq!(first, second);
        assert_eq!(object(&memory).size(), WORD);
    });
}

#[test]
fn one_worker_marks_an_object_and_no_neighbour_is_lost() {
    fn mark<const OFFSET: usize>(memory: &Memory) -> bool {
        memory.marks().set(Span::at(memory.heap.start + OFFSET, WORD), true);
        memory.marks().claim(memory.heap.start, WORD, true)
    }

    explore(|| {
        let memory = memory();
        memory.marks().at(memory.heap.start.get()).watch();
        let [first, second] = race(&memory, mark::<8>, mark::<16>);
        assert_ne!(first, second);
        assert_eq!(memory.marks().block(memory.heap.start), 0b111);
    });
}
