//! Only the owner of an isolate gets inside, and no pointer comes out.

use tenure::{Gc, Isolate};

type Vm = Isolate<Gc<'static, u8>>;

fn through_a_shared_reference(vm: &Vm) {
    vm.enter(|_, _| ());
}

fn twice_at_once(vm: &mut Vm) {
    vm.enter(|m, _| m.blocking(|| vm.enter(|_, _| ())));
}

fn pointer_escapes(vm: &mut Vm) {
    vm.enter(|m, state| state.get(m));
}

fn state_across_a_safepoint(vm: &mut Vm) -> u8 {
    vm.enter(|m, state| {
        let number = state.borrow(m);
        m.safepoint();
        **number
    })
}

fn main() {}
