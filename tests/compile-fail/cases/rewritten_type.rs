//! An attribute that runs after the derive cannot slip a pointer past it.

use tenure::{Gc, GcCell, Share, Trace};
use tenure_compile_fail::replace_with;

#[derive(Trace)]
#[replace_with(struct AddedField<'gc> { seen: u8, added: Gc<'gc, u8> })]
struct AddedField<'gc> {
    seen: u8,
}

#[derive(Trace)]
#[replace_with(enum AddedVariant<'gc> { Seen, Added(Gc<'gc, u8>) })]
enum AddedVariant<'gc> {
    Seen,
}

#[derive(Trace)]
#[replace_with(struct RetypedSkip<'gc>(Gc<'gc, u8>);)]
struct RetypedSkip<'gc>(#[trace(skip)] u8);

#[derive(Trace)]
#[replace_with(#[repr(packed)] struct Packed<'gc>(Gc<'gc, u8>);)]
struct Packed<'gc>(Gc<'gc, u8>);

#[derive(Share)]
#[replace_with(struct RetypedShare(GcCell<u8>);)]
struct RetypedShare(u8);

fn main() {}
