//! Other people's programs read our output, and we read theirs. `.ci/readers` installs them and runs these.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use tenure::{Gc, GcCell, Heap, HeapConfig, Mutator, Trace, Weak, WeakMap};

use crate::live::{OPT_IN, sample};
use crate::target::{Target, eventually, leaking_line};
use crate::{assert_has, report, success, tenure};

/// One column of what `jstat` prints.
fn column(table: &str, heading: &str) -> Vec<f64> {
    let mut rows = table.lines().map(str::split_whitespace);
    let index = rows.next().unwrap().position(|name| name == heading).unwrap();
    rows.map(|mut row| row.nth(index).unwrap().parse().unwrap()).collect()
}

fn jdk(program: &str, arguments: &[&str]) -> String {
    success(Command::new(program).env("LC_ALL", "C").args(arguments))
}

#[test]
#[ignore = "needs a JDK"]
fn jps_and_jstat_read_a_running_process() {
    let mut target = Target::start(OPT_IN);
    let listing = jdk("jps", &["-lmv"]);
    let row = listing.lines().find(|row| row.starts_with(&format!("{} ", target.pid))).expect(&listing);
    assert_has(row, "target::obey");
    assert_has(row, "-XX:+UsePerfData");

    ["full", "minor"].into_iter().for_each(|command| target.tell(command));
    let sizes = jdk("jstat", &["-gc", &target.pid]);
    assert_eq!(["EC", "S0C", "YGC", "FGC"].map(|name| column(&sizes, name)[0]), [8192.0, 1024.0, 2.0, 1.0]);
    assert_eq!(["S0U", "S1U", "OU"].map(|name| column(&sizes, name)[0]).iter().sum::<f64>(), 39.1);
    assert_has(&jdk("jstat", &["-gccause", &target.pid]), "System.gc()");

    target.tell("churn");
    let table = jdk("jstat", &["-gcutil", "-t", &target.pid, "500", "3"]);
    for heading in ["Timestamp", "YGC"] {
        assert!(column(&table, heading).is_sorted_by(|earlier, later| earlier < later), "{table}");
    }
    assert!(column(&table, "E").iter().all(|&percent| percent <= 100.0), "{table}");
    assert!(sample(&target)["young_collections"]["count"].as_f64() >= column(&table, "YGC").pop());
}

#[test]
#[ignore = "needs a JDK"]
fn jstat_shows_metaspace_and_the_slices_of_cycles() {
    let g1 = "-XX:+UseG1GC -XX:InitiatingHeapOccupancyPercent=0 -XX:G1HeapWastePercent=0";
    let mut target = Target::start(&format!("{OPT_IN} {g1} -XX:MaxTenuringThreshold=0"));
    ["intern", "evacuate"].into_iter().for_each(|command| target.tell(command));
    eventually(|| column(&jdk("jstat", &["-gc", &target.pid]), "MU")[0] > 1000.0);
    let table = jdk("jstat", &["-gcutil", &target.pid]);
    assert!(column(&table, "CGC")[0] >= 1.0 && column(&table, "M")[0] > 0.0, "{table}");
}

#[test]
#[ignore = "needs a JDK"]
fn no_flag_of_the_jvm_is_taken_for_a_slip() {
    let unlocked = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+UnlockExperimentalVMOptions"];
    let listing = jdk("java", &[&unlocked[..], &["-XX:+PrintFlagsFinal", "-version"]].concat());
    let names: Vec<_> = listing.lines().filter_map(|line| line.split_whitespace().nth(1)).collect();
    assert!(names.contains(&"UseLargePages"));
    let errors = names.iter().filter_map(|name| format!("-XX:{name}=1").parse::<HeapConfig>().err());
    let guesses: Vec<_> = errors.map(|it| it.to_string()).filter(|it| it.contains("did you mean")).collect();
    assert_eq!(guesses, [""; 0]);
}

/// What a JVM with this collector logs, amid its program's output.
fn jvm_log(collector: &str) -> String {
    let directory = tempfile::tempdir().unwrap();
    let source = directory.path().join("Churn.java");
    let program = "class Churn { public static void main(String[] arguments) {
        var kept = new byte[20_000][];
        for (int i = 0; i < 200_000; i++) {
            kept[i % kept.length] = new byte[1000];
            if (i % 1000 == 0) System.out.print(\"[\" + i + \"s] \");
        }
    } }";
    fs::write(&source, program).unwrap();
    jdk("java", &[collector, "-Xmx64m", "-Xmn8m", "-Xlog:gc*", source.to_str().unwrap()])
}

#[test]
#[ignore = "needs a JDK"]
fn the_lines_that_log_analysers_need_are_a_jvms_but_for_their_numbers() {
    let shapes = |log: &str| -> Vec<String> {
        let lines = log.lines().filter_map(|line| line.split_once("][info][gc"));
        lines.map(|(_, line)| line.replace(|c: char| c.is_ascii_digit() || c == ' ', "")).collect()
    };
    let directory = tempfile::tempdir().unwrap();
    for collector in ["-XX:+UseSerialGC", "-XX:+UseParallelGC"] {
        let path = directory.path().join(&collector[5..]);
        let flags =
            format!("{collector} -Xmn1m -Xlog:gc,gc+start,gc+heap,gc+cpu:file=\"{}\"", path.display());
        Heap::new(flags.parse().unwrap()).unwrap().enter(|m| {
            (0..1000).for_each(|_| _ = Gc::new(m, [0_u8; 1000]));
            m.safepoint();
        });
        let (mut ours, theirs) = (shapes(&fs::read_to_string(path).unwrap()), shapes(&jvm_log(collector)));
        // Of the lines before the first collection, only the one that names the collector matters.
        ours.drain(1..4);
        assert_eq!(ours.len(), 6, "{ours:?}");
        assert!(ours.iter().all(|line| theirs.contains(line)), "{ours:#?}");
    }
}

#[test]
#[ignore = "needs a JDK"]
fn the_report_reads_a_jvms_log() {
    let log = jvm_log("-XX:+UseSerialGC");
    let count = |kind: &str| log.lines().filter(|line| line.contains(kind) && line.ends_with("ms")).count();
    let page = report::page(&log);
    assert_has(&page, &format!("{} collections, {} full", count(") Pause "), count(") Pause Full")));
    assert_has(&page, "<h3>Survivor overflow</h3>");
}

#[derive(Trace)]
struct Node<'gc, const NAME: char> {
    left: GcCell<Option<Gc<'gc, Node<'gc, 'd'>>>>,
    payload: Vec<u8>,
}

#[derive(Trace)]
struct Top<'gc>(Gc<'gc, Node<'gc, 'b'>>, Gc<'gc, Node<'gc, 'c'>>);

fn node<'gc, const NAME: char>(
    m: &'gc Mutator,
    left: Option<Gc<'gc, Node<'gc, 'd'>>>,
    payload: usize,
) -> Gc<'gc, Node<'gc, NAME>> {
    Gc::new(m, Node { left: GcCell::new(left), payload: vec![0; payload] })
}

/// What a Node.js `script` prints as JSON, given the path of a dump.
fn read_dump(m: &mut Mutator, script: &str) -> Value {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("a.heapsnapshot");
    m.dump(&path).unwrap();
    let mut node = Command::new("node");
    node.current_dir(concat!(env!("CARGO_TARGET_TMPDIR"), "/readers"));
    serde_json::from_str(&success(node.args(["--input-type=module", "--eval", script]).arg(path))).unwrap()
}

/// The retained size of each node, by name, as DevTools computes it.
fn retained_sizes(m: &mut Mutator) -> Value {
    let script = "import { createReadStream } from 'node:fs'
        import { parse } from 'heap-snapshot-toolkit'
        const snapshot = await parse(createReadStream(process.argv[1], 'utf-8'))
        const sizes = {}
        for (const nodes = snapshot.allNodes(); nodes.hasNext(); nodes.next())
            (sizes[nodes.item().name()] ??= []).push(nodes.item().retainedSize())
        Object.values(sizes).forEach(list => list.sort((a, b) => a - b))
        console.log(JSON.stringify(sizes))";
    read_dump(m, script)
}

#[test]
#[ignore = "needs @vscode/v8-heap-parser"]
fn vs_code_finds_the_right_retained_sizes() {
    let script = "import { readFileSync } from 'node:fs'
        import parser from '@vscode/v8-heap-parser'
        const groups = parser.decode_bytes(readFileSync(process.argv[1])).get_class_groups(0, 99, false)
        console.log(JSON.stringify(Object.fromEntries(groups.map(it => [it.name(), Number(it.retained_size)]))))";
    Heap::new(HeapConfig::default()).unwrap().enter(|m| {
        let _top = m.root(node::<'b'>(m, Some(node(m, None, 1000)), 10));
        let size = 8 + size_of::<Node<'d'>>();
        assert_eq!(read_dump(m, script)[std::any::type_name::<Node<'b'>>()], 2 * size + 1010);
    });
}

#[test]
#[ignore = "needs Go"]
fn pprof_reads_the_allocation_profile() {
    let directory = tempfile::tempdir().unwrap();
    let mut target =
        Target::start(&format!("{OPT_IN} -XX:+ProfileAllocations -XX:AllocationSampleInterval=1"));
    ["leak", "allocate"].into_iter().for_each(|command| target.tell(command));
    success(tenure(&["allocs", &target.pid, "--pprof", "a.pb"]).current_dir(&directory));
    let top = |value: &str| {
        let arguments = ["tool", "pprof", "-top", "-unit=B", "-sample_index", value, "a.pb"];
        success(Command::new("go").args(arguments).current_dir(&directory))
    };
    let (live, leaked, items) = (top("inuse_space"), 16 + (8 << 20), 1000 * (32 + 100) + 16 + 8000);
    assert_has(&live, &format!("of {}B total", leaked + items));
    let row = live.lines().find(|row| row.ends_with(&format!("target.rs:{}", leaking_line()))).expect(&live);
    assert!(row.trim().starts_with(&format!("{leaked}B")), "{live}");
    assert_has(&top("alloc_space"), &format!("of {}B total", leaked + items + 16 + (1 << 20)));
}

#[test]
#[ignore = "needs heap-snapshot-toolkit"]
fn devtools_finds_the_right_retained_sizes() {
    Heap::new(HeapConfig::default()).unwrap().enter(|m| {
        // A diamond whose bottom is a cycle of two.
        let last = node(m, None, 10_000);
        let shared = node(m, Some(last), 1000);
        last.left.set(m, Some(shared));
        let _top = m.root(Gc::new(m, Top(node(m, Some(shared), 10), node(m, Some(shared), 100))));
        node::<'d'>(m, Some(shared), 5);

        let (sizes, size) = (retained_sizes(m), 8 + size_of::<Node<'d'>>());
        assert_eq!(sizes[std::any::type_name::<Node<'b'>>()], json!([size + 10]));
        assert_eq!(sizes[std::any::type_name::<Node<'c'>>()], json!([size + 100]));
        assert_eq!(sizes[std::any::type_name::<Node<'d'>>()], json!([size + 10_000, 2 * size + 11_000]));
        let (everything, root) = (24 + 4 * size + 11_110, 40);
        assert_eq!(sizes[std::any::type_name::<Top>()], json!([everything]));
        assert_eq!(
            sizes[format!("(Thread {})", std::thread::current().name().unwrap())],
            json!([everything + root])
        );
    });
}

#[test]
#[ignore = "needs heap-snapshot-toolkit"]
fn weak_references_retain_nothing_and_a_key_retains_its_value() {
    Heap::new(HeapConfig::default()).unwrap().enter(|m| {
        let key = node::<'d'>(m, None, 1000);
        let map = WeakMap::<Node<'d'>, Vec<u8>>::new();
        map.insert(m, key, vec![0; 10_000]);
        let _roots = m.root((node::<'b'>(m, Some(key), 10), Weak::new(m, key), map));

        let (sizes, size) = (retained_sizes(m), 8 + size_of::<Node<'d'>>());
        assert_eq!(sizes[std::any::type_name::<Node<'b'>>()], json!([2 * size + 1010 + 32 + 10_000]));
    });
}
