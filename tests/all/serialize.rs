//! The `serde` feature.

#![cfg(feature = "serde")]

use crate::fixtures::heap_with;
use serde_json::to_string;
use tenure::{Gc, GcAtomic, GcCell, GcMap, GcMutex, GcRefCell, GcSet, GcVec};

#[test]
fn pointers_and_cells_serialize_as_their_contents() {
    heap_with("").enter(|m| {
        let text = Gc::from_str(m, "a");
        let pointers = (Gc::new(m, 1), Gc::from_slice(m, &[text, text]), Gc::with_header(m, true, &[2]));
        assert_eq!(to_string(&pointers).unwrap(), r#"[1,["a","a"],[true,[2]]]"#);
        let cells =
            (GcCell::new(text), GcRefCell::new([text]), GcAtomic::new(Some(text)), GcMutex::new(text));
        assert_eq!(to_string(&cells).unwrap(), r#"["a",["a"],"a","a"]"#);
    });
}

#[test]
fn collections_serialize_in_insertion_order() {
    heap_with("").enter(|m| {
        let map = GcMap::from_iter(m, [("b", 1), ("a", 2)]);
        let all =
            (GcVec::from_iter(m, [1]), map, GcSet::from_iter(m, [3, 2]), Gc::with_header_str(m, 4, "c"));
        assert_eq!(to_string(&all).unwrap(), r#"[[1],{"b":1,"a":2},[3,2],[4,"c"]]"#);
    });
}

#[test]
fn a_mutably_borrowed_cell_is_an_error() {
    heap_with("").enter(|m| {
        let cell = GcRefCell::new(1);
        let _guard = cell.borrow_mut(m);
        assert!(to_string(&cell).unwrap_err().to_string().contains("borrowed"));
    });
}
