//! Allocating an object that dies at once, its collection included.

use std::hint::black_box;
use std::rc::Rc;

use criterion::Criterion;
use tenure::Gc;

use crate::contest::{Contest, keep};

pub fn bench(criterion: &mut Criterion) {
    words::<2>(criterion);
    words::<8>(criterion);
    words::<32>(criterion);
    words::<512>(criterion);
    for length in [16, 1 << 10] {
        string(criterion, length);
    }
    for length in [4, 1 << 10, 1 << 17] {
        slice(criterion, length);
    }
    filled_slice(criterion, 16);
    destructor(criterion);
}

fn words<const N: usize>(criterion: &mut Criterion) {
    let word = black_box(1_u64);
    Contest::allocating(criterion, &format!("new/{} bytes", 8 * N), 8 * N)
        .tenure(|m| keep(Gc::new(m, [word; N])))
        .bumpalo(|bump| keep(bump.alloc([word; N])))
        .plain("box", || keep(Box::new([word; N])))
        .plain("rc", || keep(Rc::new([word; N])))
        .gc_arena(|mc| keep(gc_arena::Gc::new(mc, [word; N])));
}

fn string(criterion: &mut Criterion, length: usize) {
    let text = "x".repeat(length);
    let text = || black_box(text.as_str());
    Contest::allocating(criterion, &format!("from_str/{length} bytes"), length)
        .tenure(|m| keep(Gc::from_str(m, text())))
        .bumpalo(|bump| keep(bump.alloc_str(text())))
        .plain("rc", || keep(Rc::<str>::from(text())))
        .gc_arena(|mc| keep(gc_arena::Gc::new(mc, Box::<str>::from(text()))));
}

fn slice(criterion: &mut Criterion, length: usize) {
    let words = vec![1_u64; length];
    let words = || black_box(words.as_slice());
    Contest::allocating(criterion, &format!("from_slice/{length} words"), 8 * length)
        .tenure(|m| keep(Gc::from_slice(m, words())))
        .bumpalo(|bump| keep(bump.alloc_slice_copy(words())))
        .plain("rc", || keep(Rc::<[u64]>::from(words())));
}

fn filled_slice(criterion: &mut Criterion, length: usize) {
    Contest::allocating(criterion, &format!("from_fn/{length} words"), 8 * length)
        .tenure(|m| keep(Gc::from_fn(m, black_box(length), |index| index)))
        .bumpalo(|bump| keep(bump.alloc_slice_fill_with(black_box(length), |index| index)))
        .plain("rc", || keep((0..black_box(length)).collect::<Rc<[usize]>>()));
}

/// An empty `String` has a destructor to run, and a longer one also has memory to free.
fn destructor(criterion: &mut Criterion) {
    for length in [0, 32, 4 << 10] {
        let owner = || String::with_capacity(black_box(length));
        Contest::allocating(criterion, &format!("destructor/owning {length} bytes"), 32 + length)
            .tenure(|m| keep(Gc::new(m, owner())))
            .plain("rc", || keep(Rc::new(owner())))
            .gc_arena(|mc| keep(gc_arena::Gc::new(mc, owner())));
    }
}
