//! Names that the derive reads or writes can be shadowed without weakening its checks.

use tenure::{Gc, Trace};

type PhantomData<T> = Box<T>;

#[derive(Trace)]
struct FakePhantom<'gc>(PhantomData<Gc<'gc, u8>>);

trait Hijack: Sized {
    fn untraced<T>(self, _: T) {}
    fn no_drop<T>(self) {}
    fn explain_drop<T>(self, _: T) {}
    fn destructor(self) {}
}

impl<T> Hijack for T {}

trait Send {}

impl<T> Send for T {}

trait Drop {}

#[derive(Trace)]
struct Skipped<'gc>(#[trace(skip)] Gc<'gc, u8>);

#[derive(Trace)]
struct Dropped<'gc>(Gc<'gc, u8>);

impl std::ops::Drop for Dropped<'_> {
    fn drop(&mut self) {}
}

fn main() {}
