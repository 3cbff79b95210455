//! Collections and weak pointers keep to their thread, as cells and `Gc`s do.

use tenure::{GcCell, GcVec, Share, Weak};

fn send<T: Send>() {}
fn share<T: Share>() {}

fn main() {
    send::<Weak<'static, u8>>();
    share::<GcVec<'static, u8>>();
    share::<Weak<'static, GcCell<u8>>>();
}
