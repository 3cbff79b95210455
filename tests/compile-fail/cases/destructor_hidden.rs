//! A destructor is refused even where the derived impl cannot prove that it exists.

use tenure::{Gc, Trace};

trait Measured {
    type Unit;
}

impl<T> Measured for T {
    type Unit = ();
}

// The derive repeats the bound for `T::Of`, and a bound outranks the impl that tells what `Unit` is.
#[derive(Trace)]
enum Reading<'gc, T: Trace>
where
    T: Measured,
{
    Labelled(Gc<'gc, str>, T),
}

impl<T: Trace + Measured> Drop for Reading<'_, T>
where
    <T::Of<'static> as Measured>::Unit: Default,
{
    fn drop(&mut self) {}
}

fn main() {}
