use tenure::{Gc, GcCell, Heap, OutOfMemoryKind, Trace};

use crate::fixtures::{after_each_move, in_each_heap, make_old};

#[test]
fn a_string_keeps_its_header_and_text_at_every_length() {
    #[derive(Trace)]
    #[repr(align(64))]
    struct Aligned<'gc>(Gc<'gc, str>);

    in_each_heap(|m| {
        let texts: Vec<_> = (0..20).map(|length| "é".repeat(length / 2) + &"x".repeat(length % 2)).collect();
        let both = |text: &String| {
            (
                Gc::with_header_str(m, text.len() as u8, text),
                Gc::with_header_str(m, Aligned(Gc::from_str(m, text)), text),
            )
        };
        let strings = m.root(texts.iter().map(both).collect::<Vec<_>>());
        after_each_move(m, |m| {
            for (text, (small, aligned)) in texts.iter().zip(strings.borrow(m)) {
                assert_eq!((usize::from(small.header), &small.text), (text.len(), &**text));
                assert_eq!((&*aligned.header.0, &aligned.text), (&**text, &**text));
                assert!(std::ptr::from_ref(&aligned.header).is_aligned());
            }
        });
    });
}

#[test]
fn writes_to_the_header_and_the_elements_of_an_old_closure_survive() {
    in_each_heap(|m| {
        let empty = || GcCell::new(None::<Gc<usize>>);
        let closure = m.root(Gc::with_header_from_fn(m, empty(), 300, |_| empty()));
        make_old(m);
        closure.get(m).header.set(m, Some(Gc::new(m, 1)));
        closure.get(m).slice[299].set(m, Some(Gc::new(m, 2)));
        after_each_move(m, |m| {
            let closure = closure.get(m);
            assert_eq!([&closure.header, &closure.slice[299]].map(|cell| *cell.get().unwrap()), [1, 2]);
        });
    });
}

#[test]
fn a_string_larger_than_the_heap_is_an_error() {
    Heap::new("-Xmx2m".parse().unwrap()).unwrap().enter(|m| {
        let error = Gc::try_with_header_str(m, 0_u32, &"x".repeat(3 << 20)).unwrap_err();
        assert_eq!(error.kind(), OutOfMemoryKind::RequestTooLarge);
        assert_eq!(&Gc::with_header_str(m, 0_u32, "fits").text, "fits");
    });
}
