//! No thread holds a lock at a safepoint, where a thread that waits for it would hold up the collection.

use tenure::{GcRwLock, Mutator};

fn reading(m: &mut Mutator, lock: &GcRwLock<u8>) {
    let _guard = lock.read(m);
    m.safepoint();
}

fn writing(m: &mut Mutator, lock: &GcRwLock<u8>) {
    let _guard = lock.write(m);
    m.safepoint();
}

fn main() {}
