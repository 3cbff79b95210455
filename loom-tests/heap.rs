//! A whole heap, through the public interface.

use std::sync::Arc;

use super::{Plain, explore, race};
use crate::sync::Mutex;
use crate::{Gc, GcAtomic, Global, Heap, Mutator, Share, Trace};

#[derive(Default, Trace, Share)]
#[trace(leaf)]
struct Message(Plain);

type Mailbox<'gc> = GcAtomic<Option<Gc<'gc, Message>>>;

struct Stage {
    heap: Heap,
    mailbox: Global<Gc<'static, Mailbox<'static>>>,
    spare: Mutex<Option<Global<Gc<'static, str>>>>,
}

impl Stage {
    /// The mailbox is old. Nothing that the policy decides depends on the clock.
    fn new() -> Arc<Self> {
        let flags = "-Xmx2m -Xmn192k -XX:+UseSerialGC -XX:MaxTenuringThreshold=1 -XX:TLABSize=2k \
                     -XX:SafepointTimeoutDelay=1000000 -XX:+VerifyAfterGC";
        let heap = Heap::new(flags.parse().unwrap()).unwrap();
        heap.enter(|m| {
            let mailbox = m.global(Gc::new(m, Mailbox::default()));
            m.collect_minor();
            m.collect_minor();
            let spare = Mutex::new(Some(m.global(Gc::from_str(m, "spare"))));
            Arc::new(Self { heap: heap.clone(), mailbox, spare })
        })
    }

    fn collect(&self) {
        self.heap.enter(Mutator::collect_minor);
    }

    fn send(&self, store: for<'gc> fn(&'gc Mutator, &Mailbox<'gc>, Option<Gc<'gc, Message>>)) {
        self.heap.enter(|m| {
            let message = Gc::new(m, Message::default());
            message.0.increment();
            store(m, &self.mailbox.get(m), Some(message));
        });
    }

    fn receive(&self, load: for<'gc> fn(&'gc Mutator, &Mailbox<'gc>) -> Option<Gc<'gc, Message>>) {
        self.heap
            .enter(|m| assert!(load(m, &self.mailbox.get(m)).is_none_or(|message| message.0.get() == 1)));
    }
}

#[test]
fn a_store_publishes_its_object_to_a_load() {
    explore(|| {
        race(
            &Stage::new(),
            |stage| stage.send(|m, mailbox, message| mailbox.store(m, message)),
            |stage| stage.receive(|_, mailbox| mailbox.load()),
        );
    });
}

#[test]
fn an_exchange_publishes_its_object_to_a_swap() {
    explore(|| {
        race(
            &Stage::new(),
            |stage| stage.send(|m, mailbox, message| _ = mailbox.compare_exchange(m, None, message)),
            |stage| stage.receive(|m, mailbox| mailbox.swap(m, None)),
        );
    });
}

#[test]
fn a_swap_publishes_its_object_to_a_failed_exchange() {
    explore(|| {
        race(
            &Stage::new(),
            |stage| stage.send(|m, mailbox, message| _ = mailbox.swap(m, message)),
            |stage| stage.receive(|m, mailbox| mailbox.compare_exchange(m, None, None).err().flatten()),
        );
    });
}

#[test]
fn the_card_log_of_a_thread_that_exits_during_a_collection_is_kept() {
    explore(|| {
        let stage = Stage::new();
        race(&stage, |stage| stage.send(|m, mailbox, message| mailbox.store(m, message)), Stage::collect);
        stage.collect();
        stage.heap.enter(|m| assert_eq!(stage.mailbox.get(m).load().unwrap().0.get(), 1));
    });
}

#[test]
fn a_root_is_dropped_outside_during_a_collection() {
    let drop_one_of_two = |stage: &Stage| {
        stage.heap.enter(|m| {
            let [dropped, kept] = ["dropped", "kept"].map(|text| m.root(Gc::from_str(m, text)));
            m.blocking(|| drop(dropped));
            assert_eq!(&*kept.get(m), "kept");
        });
    };
    explore(move || _ = race(&Stage::new(), drop_one_of_two, Stage::collect));
}

#[test]
fn a_global_is_dropped_during_a_collection() {
    explore(|| _ = race(&Stage::new(), |stage| drop(stage.spare.lock().take()), Stage::collect));
}

#[test]
fn a_nested_enter_keeps_another_thread_from_collecting() {
    let nest = |stage: &Stage| {
        stage.heap.enter(|m| {
            let bare = Gc::new(m, Message::default());
            stage.heap.enter(|inner| inner.blocking(|| bare.0.increment()));
            bare.0.increment();
            stage.mailbox.get(m).store(m, Some(bare));
        });
        stage.heap.enter(|m| assert_eq!(stage.mailbox.get(m).load().unwrap().0.get(), 2));
    };
    explore(move || _ = race(&Stage::new(), nest, Stage::collect));
}
