//! A constant with the name of a macro's binding does not quietly make that a pattern.

#![allow(non_upper_case_globals)]

mod packing {
    const _payload: bool = true;

    tenure::packable! {
        enum Flag { Set(bool) }
    }
}

mod deriving {
    const __field_0_0: u8 = 0;

    #[derive(tenure::Share)]
    struct Byte(u8);
}

mod coercing {
    const raw: *const u8 = std::ptr::null();

    fn show(byte: tenure::Gc<u8>) {
        tenure::coerce!(byte => dyn std::fmt::Debug);
    }
}

fn main() {}
