//! An enum whose variants could not be told apart in one word is refused.

use std::fmt::Debug;
use tenure::{Gc, packable};

packable! {
    enum TwoFloats {
        Metres(f64),
        Feet(f64),
    }
}

packable! {
    enum WithVtable<'gc> {
        Object(Gc<'gc, dyn Debug>),
    }
}

packable! {
    enum ThirtyTwo { A, B, C, D, E, F, G, H, I, J, K, L, M, N, O, P, Q, R, S, T, U, V, W, X, Y, Z, A2, B2, C2, D2, E2, F2 }
}

fn main() {}
