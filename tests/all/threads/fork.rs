//! Heaps in the child of a `fork`.

#![cfg(all(target_os = "linux", not(tenure_asan)))]

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;
use std::{fs, thread};

use tenure::{Gc, Mutator, call, collects};

use super::helpers::{PARALLEL, exercise, threads};
use crate::fixtures::*;
use crate::load::{KIB, keep};
use crate::process::{alone, output_of};

unsafe extern "C" {
    fn fork() -> i32;
    fn waitpid(child: i32, status: *mut i32, options: i32) -> i32;
    safe fn alarm(seconds: u32) -> u32;
    safe fn _exit(status: i32) -> !;
}

/// Runs `body` in a child, which must neither fail nor hang. In the parent it is dropped.
fn in_a_child(body: impl FnOnce()) {
    // SAFETY: the test is alone in its process, and its other threads are asleep and hold no lock.
    let (child, mut status) = (unsafe { fork() }, -1);
    if child == 0 {
        alarm(30);
        _exit(catch_unwind(AssertUnwindSafe(body)).is_err().into());
    }
    // SAFETY: `status` is writable.
    unsafe { waitpid(child, &mut status, 0) };
    assert_eq!(status, 0);
}

#[test]
fn a_child_can_use_and_drop_a_heap_whose_helpers_were_busy() {
    alone("true", || {
        for _ in 0..5 {
            let heap = heap_with(&format!("{PARALLEL} -XX:+UsePerfData"));
            exercise(&heap);
            // It is growing, so pages are being faulted in.
            let _kept = heap.enter(|m| keep(m, 600, 16 * KIB));
            in_a_child(move || {
                exercise(&heap);
                assert!(threads() > 3, "it has three helpers of its own");
                drop(heap.enter(|m| keep(m, 600, 16 * KIB)));
                in_a_child(|| exercise(&heap));
            });
        }
    });
}

#[test]
fn a_child_keeps_its_own_frames_and_reads_none_of_a_thread_that_it_lacks() {
    #[collects]
    fn outside<'gc>(m: &'gc mut Mutator, body: &mut dyn FnMut()) {
        m.blocking(body);
    }

    fn with_a_frame(m: &mut Mutator, drops: &Drops, body: &mut dyn FnMut()) {
        let mut kept = Gc::new(m, drops.counted());
        call!(m, [kept], outside(body));
        let _still_there = kept;
    }

    alone("true", || {
        let (heap, ours, theirs) = (&heap_with(""), Drops::default(), &Drops::default());
        let ((sleeping, is_sleeping), (wake, is_woken)) = (mpsc::channel(), mpsc::channel::<()>());
        thread::scope(|scope| {
            let mut sleep = move || _ = (sleeping.send(()), is_woken.recv());
            scope.spawn(move || heap.enter(|m| with_a_frame(m, theirs, &mut sleep)));
            is_sleeping.recv().unwrap();
            let _wakes_it = wake;
            let check = || {
                heap.enter(Mutator::collect_full);
                assert_eq!((ours.count(), theirs.count()), (0, 1));
            };
            heap.enter(|m| with_a_frame(m, &ours, &mut || in_a_child(check)));
        });
    });
}

#[test]
fn a_child_logs_to_files_of_its_own_and_gives_no_warning() {
    let output = output_of("true", || {
        for name in ["gc.log", "%p.log"] {
            let directory = tempfile::tempdir().unwrap();
            let flags =
                format!("-XX:+UsePerfData -Xlog:gc:file=\"{}\"", directory.path().join(name).display());
            let heap = heap_with(&flags);
            for _ in 0..2 {
                in_a_child(|| {
                    heap.enter(Mutator::collect_full);
                    heap_with(&flags).enter(Mutator::collect_full);
                });
            }
            heap.enter(Mutator::collect_full);
            let logs = fs::read_dir(&directory)
                .unwrap()
                .map(|file| fs::read_to_string(file.unwrap().path()).unwrap());
            let counts = logs.map(|log| (log.matches("Using").count(), log.matches("Pause Full").count()));
            assert_eq!(counts.collect::<Vec<_>>(), [(1, 1); 5], "{name}");
        }
    });
    if let Some(output) = output {
        assert_eq!((String::from_utf8_lossy(&output.stderr), output.status.success()), ("".into(), true));
    }
}
