//! With its enum configured away, `packable!` cannot describe one enum twice, as a type and its subtype.

#![allow(coherence_leak_check)]

use std::marker::PhantomData;
use tenure::{Gc, packable};

enum Either<'gc, F> {
    Left(u32),
    Right(Gc<'gc, PhantomData<F>>),
}

type General<'gc> = Either<'gc, for<'a> fn(&'a str)>;
type Special<'gc> = Either<'gc, fn(&'static str)>;

packable! { #[cfg(false)] enum General<'gc> { Left(u32), Right(u32) } }
packable! { #[cfg(false)] enum Special<'gc> { Right(u32), Left(u32) } }

fn main() {}
