//! A process to look at: this test program again, obeying one command for each line of its input.

use std::io::{self, BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use rustix::process::{Resource, Rlimit, setrlimit};
use tenure::{Gc, Heap, Trace};

pub struct Target {
    pub child: Child,
    pub pid: String,
    replies: BufReader<ChildStdout>,
}

impl Target {
    /// It has one heap, holding 1,000 `Item`s that own 100 bytes each, and has had one young collection.
    pub fn start(flags: &str) -> Target {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args(["--exact", "target::obey", "--ignored", "--nocapture"]).env("TENURE_OPTIONS", flags);
        let mut child = command
            .env("IS_TARGET", "1")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut target = Target {
            pid: child.id().to_string(),
            replies: BufReader::new(child.stdout.take().unwrap()),
            child,
        };
        target.tell("new heap");
        target
    }

    /// Returns once it has obeyed.
    pub fn tell(&mut self, command: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{command}").unwrap();
        assert!(
            (&mut self.replies).lines().any(|line| line.unwrap().ends_with("obeyed")),
            "it died at {command:?}"
        );
    }

    pub fn exit(&mut self) {
        drop(self.child.stdin.take());
        self.child.wait().unwrap();
    }
}

impl Drop for Target {
    fn drop(&mut self) {
        if thread::panicking() {
            let _ = self.child.kill();
        }
        self.exit();
    }
}

#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let started = Instant::now();
    while !condition() {
        assert!(started.elapsed() < Duration::from_secs(30), "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

/// Where the command `leak` allocates.
pub fn leaking_line() -> usize {
    1 + include_str!("target.rs").lines().position(|line| line.trim().starts_with("\"leak\" =>")).unwrap()
}

#[derive(Trace)]
struct Item(Vec<u8>);

#[derive(Trace)]
#[trace(leaf)]
struct Owner {
    _heap: Heap,
}

static DROPPED: AtomicBool = AtomicBool::new(false);

#[derive(Trace)]
#[trace(leaf)]
struct Witness;

impl Drop for Witness {
    fn drop(&mut self) {
        DROPPED.store(true, Relaxed);
    }
}

#[test]
#[ignore = "the other tests run it as a child process"]
fn obey() {
    let commands = std::env::var_os("IS_TARGET").into_iter().flat_map(|_| io::stdin().lines());
    let mut heaps = Vec::new();
    for command in commands {
        match &*command.unwrap() {
            "new heap" => {
                let heap = Heap::default();
                let items = heap.enter(|m| {
                    let items = m.root(Gc::from_fn(m, 1000, |_| Gc::new(m, Item(vec![0; 100]))));
                    // Their destructors may have made one due by now, depending on the machine's speed.
                    m.collect_minor();
                    items
                });
                heaps.push((heap, items));
            }
            "drop heap" => {
                let (heap, _items) = heaps.pop().unwrap();
                let _witness = heap.enter(|m| m.root(Gc::new(m, Witness)));
                drop(heap);
                assert!(DROPPED.swap(false, Relaxed), "something kept the heap alive");
            }
            // It ends with the next collection of the first heap.
            "doomed heap" => {
                let doomed = Owner { _heap: Heap::default() };
                heaps[0].0.enter(|m| _ = Gc::new(m, doomed));
            }
            "minor" => heaps.iter().for_each(|(heap, _)| heap.enter(|m| m.collect_minor())),
            "full" => heaps.iter().for_each(|(heap, _)| heap.enter(|m| m.collect_full())),
            // With G1 and no tenuring, it stops after the pause that moves an old object.
            "evacuate" => heaps[0].0.enter(|m| {
                let survivor = m.root(Gc::new(m, 1_u8));
                let address = |m: &tenure::Mutator| std::ptr::from_ref(&*survivor.get(m));
                m.collect_minor();
                let promoted_to = address(m);
                eventually(|| (m.collect_minor(), address(m) != promoted_to).1);
            }),
            "allocate" => heaps[0].0.enter(|m| _ = Gc::from_fn(m, 1 << 20, |_| 0_u8)),
            "leak" => heaps[0].0.enter(|m| std::mem::forget(m.root(Gc::from_fn(m, 1 << 20, |_| 0_u64)))),
            "intern" => heaps[0].0.enter(|m| (0..1000).for_each(|n| _ = m.intern(&format!("{n:1000}")))),
            "churn" => in_thread("busy", &heaps[0].0, |m| {
                (0..1000).for_each(|_| _ = Gc::new(m, [0_u64; 64]));
                m.safepoint();
            }),
            "limit files" => {
                let limit = Rlimit { current: Some(1000), maximum: Some(1000) };
                setrlimit(Resource::Fsize, limit).unwrap();
            }
            "get stuck" => in_thread("stuck\x1b[2J", &heaps[0].0, |_| thread::park()),
            other => panic!("{other}?"),
        }
        println!("obeyed");
    }
}

/// Returns once the thread is inside the heap, where it repeats `step` until the process ends.
fn in_thread(name: &str, heap: &Heap, step: fn(&mut tenure::Mutator)) {
    let (heap, (sender, entered)) = (heap.clone(), std::sync::mpsc::channel());
    let work = move || {
        heap.enter(|m| {
            sender.send(()).unwrap();
            loop {
                step(m);
            }
        })
    };
    thread::Builder::new().name(name.to_owned()).spawn(work).unwrap();
    entered.recv().unwrap();
}
