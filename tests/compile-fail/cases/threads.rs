//! Nothing that yields a pointer without a mutator can reach another thread.

use tenure::{Gc, GcAtomic, GcMutex, Mutator, Root};

// These keep the private fields of the types out of the messages.
trait IsSend {}
trait IsSync {}

#[diagnostic::do_not_recommend]
impl<T: Send> IsSend for T {}

#[diagnostic::do_not_recommend]
impl<T: Sync> IsSync for T {}

fn crosses<T: IsSend + IsSync>() {}

fn cross() {
    crosses::<Gc<u8>>();
    crosses::<Mutator>();
    crosses::<Root<u8>>();
    crosses::<GcAtomic<Gc<u8>>>();
    crosses::<GcMutex<Gc<u8>>>();
}

fn main() {}
