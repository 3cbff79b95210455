//! A system that has less memory to give than the heap may take.
#![cfg(all(target_os = "linux", not(tenure_asan)))]

use tenure::{Gc, OutOfMemoryKind};

use crate::load::{COLLECTORS, KIB, heap};
use crate::process::alone;

#[test]
fn a_collection_finishes_when_there_is_no_memory_to_copy_to() {
    alone("ulimit -d 100000", || {
        for flags in COLLECTORS {
            heap(&format!("-Xmx4g -XX:+VerifyAfterGC {flags}")).enter(|m| {
                // With no safepoint, Eden takes all that there is. Two thirds of each region stay alive.
                let mut blocks = m.root(Vec::<(u64, Gc<[u64; KIB]>)>::with_capacity(16 * KIB));
                let error = (0_u64..).find_map(|number| match Gc::try_new(m, [number; KIB]) {
                    Ok(block) => {
                        blocks.borrow_mut(m).extend((number % 3 != 0).then_some((number, block)));
                        None
                    }
                    Err(error) => Some(error),
                });
                assert_eq!(error.unwrap().kind(), OutOfMemoryKind::System, "{flags}");
                m.safepoint();
                assert!(blocks.borrow(m).len() > 1000, "{flags}");
                assert!(blocks.borrow(m).iter().all(|(number, block)| **block == [*number; KIB]), "{flags}");
            });
        }
    });
}
