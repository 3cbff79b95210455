use proptest::prelude::*;
use tenure::{Erased, Gc, GcCell, Heap, Mutator, Pack, Packed, Share, Trace, packable};

use crate::fixtures::{after_each_move, in_each_heap};

packable! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Trace, Share)]
    enum Value<'gc> {
        #[default]
        Nil,
        Undefined,
        Bool(bool),
        Byte(i8),
        Short(i16),
        Int(i32),
        Id(u32),
        Char(char),
        Single(f32),
        /// Not first, to show that its place does not matter.
        Float(f64),
        Text(Gc<'gc, str>),
        Symbol(Gc<'gc, str>),
        Big(Gc<'gc, u128>),
        List(Gc<'gc, [Packed<Value<'gc>>]>),
    }
}

fn samples(m: &Mutator) -> Vec<Value<'_>> {
    use Value::*;
    let text = Gc::from_str(m, "text");
    let mut values = vec![Nil, Undefined, Bool(false), Bool(true), Byte(-1), Short(-1), Id(0), Id(u32::MAX)];
    values.extend([i32::MIN, -1, 0, i32::MAX].map(Int));
    values.extend([0.0, -1.5, f64::MIN_POSITIVE / 2.0, f64::INFINITY, f64::NEG_INFINITY].map(Float));
    values.extend([Char(char::MAX), Single(-0.5), Text(text), Symbol(text), Big(Gc::new(m, u128::MAX))]);
    values.push(List(Gc::from_fn(m, values.len(), |index| values[index].pack())));
    values
}

#[test]
fn every_variant_comes_back_after_moving() {
    in_each_heap(|m| {
        let words = m.root(samples(m).into_iter().map(Packed::from).collect::<Vec<_>>());
        after_each_move(m, |m| {
            assert_eq!(words.borrow(m).iter().map(|word| word.unpack()).collect::<Vec<_>>(), samples(m));
            for (left, right) in
                (0..words.borrow(m).len()).flat_map(|left| (0..=left).map(move |right| (left, right)))
            {
                assert_eq!(words.borrow(m)[left].is_identical(words.borrow(m)[right]), left == right);
            }
        });
    });
}

#[test]
fn a_packed_pointer_passes_the_write_barrier() {
    in_each_heap(|m| {
        let cell = m.root(Gc::new(m, GcCell::new(Packed::<Value>::default())));
        m.collect_full();
        cell.get(m).set(m, Value::Text(Gc::from_str(m, "young")).pack());
        after_each_move(m, |m| assert_eq!(format!("{:?}", cell.get(m).get()), "Text(\"young\")"));
    });
}

#[test]
fn a_float_with_the_bits_of_a_pointer_keeps_nothing_alive_and_stays_a_nan() {
    in_each_heap(|m| {
        let address = std::ptr::from_ref(&*Gc::new(m, 0_u64)).addr() as u64 - 8;
        let forged = (0..128).map(|tag| f64::from_bits(0xFFF << 52 | tag << 45 | address >> 3));
        let words = m.root(forged.map(|float| Value::Float(float).pack()).collect::<Vec<_>>());
        after_each_move(m, |m| {
            assert!(
                words.borrow(m).iter().all(|word| matches!(word.unpack(), Value::Float(x) if x.is_nan()))
            );
        });
    });
}

#[test]
fn the_last_of_31_variants_is_told_from_the_rest() {
    packable! {
        #[derive(Trace)]
        enum Wide<'gc> {
            A(Gc<'gc, u8>), B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R, S, T, U, V, W, X, Y, Z, A2, B2, C2,
            Plain(u32),
            Last(Gc<'gc, Erased>),
        }
    }

    in_each_heap(|m| {
        let words = m.root([Wide::Plain(u32::MAX).pack(), Wide::Last(Gc::erase(Gc::new(m, 'z'))).pack()]);
        after_each_move(m, |m| match words.get(m).map(Packed::unpack) {
            [Wide::Plain(u32::MAX), Wide::Last(last)] => {
                assert_eq!(Gc::downcast(last).as_deref(), Some(&'z'))
            }
            _ => panic!("wrong variants"),
        });
    });
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn a_shareable_value_goes_in_a_global() {
    let heap = Heap::default();
    let word = heap.enter(|m| m.global(Value::Big(Gc::new(m, 9)).pack()));
    let read = move || heap.enter(|m| format!("{:?}", word.get(m)));
    assert_eq!(std::thread::spawn(read).join().unwrap(), "Big(9)");
}

proptest! {
    #[test]
    #[cfg_attr(target_os = "unknown", ignore = "needs a random seed")]
    fn any_bits_come_back_as_the_same_float_or_a_nan(bits: u64, exponent in prop::sample::select(&[0, 0x7FF_u64 << 52][..])) {
        let float = f64::from_bits(bits | exponent);
        let Value::Float(back) = Value::Float(float).pack().unpack() else { panic!("{float} is no longer a float") };
        prop_assert!(back.to_bits() == float.to_bits() || back.is_nan() && float.is_nan());
    }
}

/// A parameter that only a bound mentions lets a type and its subtype differ as far as coherence can see.
#[test]
#[allow(coherence_leak_check)]
fn two_descriptions_of_one_enum_agree_on_its_variants() {
    type General = for<'a> fn(&'a str);
    type Special = fn(&'static str);

    trait Marked {
        type Mark;
    }

    impl Marked for General {
        type Mark = u8;
    }

    impl Marked for Special {
        type Mark = u16;
    }

    enum Side<'gc, F: Marked<Mark = M> + 'static, M> {
        Left(u32),
        Right(u32),
        Neither(Gc<'gc, std::marker::PhantomData<F>>),
    }

    type Sub<'gc> = Side<'gc, General, u8>;
    type Super<'gc> = Side<'gc, Special, u16>;

    packable! { #[cfg(false)] enum Sub<'gc> { Left(u32), Right(u32), Neither(u32) } }
    packable! { #[cfg(false)] enum Super<'gc> { Neither(u32), Right(u32), r#Left(u32) } }

    let words: [Packed<Sub>; 2] = [Sub::Left(1).pack(), Sub::Right(2).pack()];
    let words: [Packed<Super>; 2] = words;
    assert!(matches!(words.map(Packed::unpack), [Side::Left(1), Side::Right(2)]));
}
