//! Input that the derive refuses by itself.

use tenure::{Gc, Trace};

#[derive(Trace)]
union Union<'gc> {
    pointer: Gc<'gc, u8>,
    number: usize,
}

#[derive(Trace)]
#[repr(C, packed(2))]
struct Packed<'gc>(u8, Gc<'gc, u8>);

#[derive(Trace)]
#[trace(leaf)]
struct LeafWithLifetime<'gc>(Gc<'gc, u8>);

#[derive(Trace)]
#[trace(skip)]
struct SkipOnType(u8);

#[derive(Trace)]
enum SkipOnVariant {
    #[trace(skip)]
    Variant(u8),
}

#[derive(Trace)]
struct Misspelt(#[trace(skipped)] u8);

#[derive(Trace)]
struct Shorthand<I: Iterator>(I)
where
    I::Item: Copy;

fn main() {}
