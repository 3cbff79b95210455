//! What a program that forgets its safepoints is told.
#![cfg(all(target_os = "linux", not(tenure_asan)))]

use tenure::{Gc, GcMap, GcVec, Mutator};

use crate::load::{KIB, MIB, churn, filler, heap};
use crate::process::output_of;

const FLAGS: &str = "-Xmx32m -Xmn1m -XX:OverflowAllowance=8m";

/// The lines that `body` writes to standard error, in the process that sees them.
fn warnings_of(body: impl FnOnce()) -> Option<Vec<String>> {
    let output = output_of("true", body)?;
    let text = String::from_utf8(output.stderr).unwrap();
    assert!(output.status.success(), "{text}");
    Some(text.lines().map(str::to_owned).collect())
}

#[test]
fn a_forgotten_safepoint_gets_one_warning_with_the_line_that_allocates() {
    type Allocate = fn(&Mutator);
    let allocations: [(u32, Allocate); 7] = [
        (line!(), |m| _ = Gc::new(m, [0_u8; KIB])),
        (line!(), |m| _ = Gc::new_fixed(m, [0_u8; KIB])),
        (line!(), |m| _ = Gc::from_str(m, &filler(100 * KIB))),
        (line!(), |m| _ = Gc::from_fn(m, 4, |_| [0_u8; KIB])),
        (line!(), |m| _ = Gc::from_iter(m, [[0_u8; KIB]])),
        (line!(), |m| GcVec::new().push(m, [0_u8; KIB])),
        (line!(), |m| _ = GcMap::new().insert(m, 1, [0_u8; KIB])),
    ];
    let forget = |m: &mut Mutator, allocate: Allocate| {
        for _ in 0..2 {
            while m.stats().eden.used < 7 * MIB {
                allocate(m);
            }
            m.safepoint();
        }
    };
    let all = || allocations.iter().for_each(|&(_, allocate)| heap(FLAGS).enter(|m| forget(m, allocate)));
    let Some(warnings) = warnings_of(all) else { return };
    assert_eq!(warnings.len(), allocations.len(), "{warnings:#?}");
    for (warning, (line, _)) in warnings.iter().zip(allocations) {
        assert!(warning.contains("safepoint"), "{warning}");
        assert!(warning.contains(&format!("{}:{line}:", file!())), "not line {line}: {warning}");
    }
}

#[test]
fn neither_a_busy_loop_with_safepoints_nor_one_huge_object_gets_a_warning() {
    let blameless = || {
        heap(FLAGS).enter(|m| churn(m, 64 * MIB, 4 * KIB));
        // It is too large for the old generation, and so overflows Eden.
        heap("-Xmx32m -Xmn16m -XX:OverflowAllowance=8m").enter(|m| {
            Gc::from_str(m, &filler(24 * MIB));
            assert!(m.stats().eden.used >= 24 * MIB);
        });
    };
    if let Some(warnings) = warnings_of(blameless) {
        assert_eq!(warnings, [""; 0]);
    }
}

#[test]
fn allocating_what_was_reserved_gets_no_warning() {
    let reserve_and_fill = |m: &mut Mutator| {
        m.reserve(20 * MIB).unwrap();
        (0..20 * KIB).for_each(|_| _ = Gc::new(m, [0_u8; KIB - 8]));
    };
    if let Some(warnings) = warnings_of(|| heap(FLAGS).enter(reserve_and_fill)) {
        assert_eq!(warnings, [""; 0]);
    }
}
