use std::fs;
use std::io::Read;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::Stdio;

use rustix::process::{Pid, Signal, geteuid, kill_process};
use serde_json::{Value, json};

use crate::target::{Target, eventually, leaking_line};
use crate::{assert_has, failure, report, success, tenure};

pub const OPT_IN: &str = "-Xmx100m -Xmn10m -XX:+UsePerfData -XX:+StartAttachListener";

pub fn sample(target: &Target) -> Value {
    serde_json::from_str(&success(&mut tenure(&["stat", "--json", &target.pid]))).unwrap()
}

fn row_in_ps(target: &Target) -> Option<String> {
    let is_its = |row: &&str| row.split_whitespace().next() == Some(&target.pid);
    success(&mut tenure(&["ps"])).lines().find(is_its).map(str::to_owned)
}

fn counter_file(target: &Target) -> PathBuf {
    let tmp = if cfg!(target_os = "macos") { std::env::temp_dir() } else { "/tmp".into() };
    let directories = fs::read_dir(tmp)
        .unwrap()
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().starts_with("hsperfdata_"));
    directories.map(|directory| directory.path().join(&target.pid)).find(|file| file.exists()).unwrap()
}

#[test]
fn stat_shows_what_the_heap_did() {
    let mut target = Target::start(OPT_IN);
    ["minor", "full"].into_iter().for_each(|command| target.tell(command));
    let table = success(&mut tenure(&["stat", &target.pid, "1", "2"]));
    let rows: Vec<Vec<_>> = table.lines().map(|row| row.split_whitespace().collect()).collect();
    assert_eq!(rows[0].join(" "), "S0 S1 E O M CCS YGC YGCT FGC FGCT CGC CGCT GCT");
    assert_eq!((rows.len(), rows[2][2], rows[2][6], rows[2][8]), (3, "0.00", "2", "1"));

    let sample = sample(&target);
    let spaces = [&sample["old"], &sample["survivors"][0], &sample["survivors"][1]];
    assert_eq!(spaces.iter().map(|space| space["used"].as_u64().unwrap()).sum::<u64>() / 1000, 32 + 8);
    assert_eq!(sample["off_heap"], 100_000);
    assert_eq!(sample["last_cause"], "System.gc()");
}

#[test]
fn counters_move_between_collections() {
    let mut target = Target::start(OPT_IN);
    target.tell("allocate");
    eventually(|| sample(&target)["eden"]["used"].as_u64() > Some(1 << 20));
    assert_eq!(sample(&target)["young_collections"]["count"], 1);
}

#[test]
fn metaspace_is_in_the_counters_and_the_log() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("gc.log");
    let mut target = Target::start(&format!("{OPT_IN} -Xlog:gc*:file=\"{}\"", path.display()));
    target.tell("intern");
    eventually(|| sample(&target)["metaspace"]["used"].as_u64() > Some(1_000_000));
    target.tell("minor");
    assert_has(&report::page(fs::read(path).unwrap()), "<dt>Metaspace</dt><dd>1007 KiB</dd>");
}

#[test]
fn several_heaps_add_up_and_none_is_kept_alive() {
    let directory = tempfile::tempdir().unwrap();
    let mut target = Target::start(OPT_IN);
    ["new heap", "full"].into_iter().for_each(|command| target.tell(command));
    let figures = |sample: Value| {
        [&sample["heaps"], &sample["off_heap"], &sample["full_collections"]["count"]]
            .map(|n| n.as_u64().unwrap())
    };
    assert_eq!(figures(sample(&target)), [2, 200_000, 2]);

    assert_has(&success(&mut tenure(&["histo", &target.pid])), "\nHeap 1\n");
    assert_has(
        &failure(tenure(&["dump", &target.pid, "a"]).current_dir(&directory)),
        "heaps [0, 1] with --heap",
    );
    success(tenure(&["dump", &target.pid, "a", "--heap", "1"]).current_dir(&directory));

    target.tell("drop heap");
    assert_eq!(figures(sample(&target)), [1, 100_000, 5]);
    target.tell("drop heap");
    assert_has(&failure(&mut tenure(&["histo", &target.pid])), "no heap");
}

#[test]
fn histo_leaves_out_a_heap_that_ends_before_its_turn() {
    let mut target = Target::start(OPT_IN);
    ["doomed heap", "new heap"].into_iter().for_each(|command| target.tell(command));
    let tables = success(&mut tenure(&["histo", &target.pid]));
    assert_eq!(
        tables.lines().filter(|line| line.starts_with("Heap")).collect::<Vec<_>>(),
        ["Heap 0", "Heap 2"]
    );
}

#[test]
fn an_idle_or_busy_process_gives_a_histogram_and_a_dump() {
    let directory = tempfile::tempdir().unwrap();
    let mut target = Target::start(OPT_IN);
    for (command, file) in [("minor", "idle é.heapsnapshot"), ("churn", "busy.heapsnapshot")] {
        target.tell(command);
        assert_has(
            &success(&mut tenure(&["histo", &target.pid])),
            "1:        1000         32000        100000  all::target::Item",
        );
        let mut dump = tenure(&["dump", &target.pid, file]);
        assert_has(&success(dump.current_dir(&directory)), "Wrote 1001 objects");
        serde_json::from_slice::<Value>(&fs::read(directory.path().join(file)).unwrap()).unwrap();
        assert_has(&failure(&mut dump), "already exists");
    }
    assert_has(&failure(tenure(&["dump", &target.pid, "missing/a"]).current_dir(&directory)), "cannot write");
}

#[test]
fn histo_compares_with_a_saved_table_or_json() {
    let directory = tempfile::tempdir().unwrap();
    let mut target = Target::start(OPT_IN);
    let pid = target.pid.clone();
    let histo = |arguments: &[&str]| {
        let mut command = tenure(&["histo", &pid]);
        command.args(arguments).current_dir(&directory);
        command
    };
    let (table, json) = (success(&mut histo(&[])), success(&mut histo(&["--json"])));
    let item = json!({ "name": "all::target::Item", "count": 1000, "bytes": 32_000, "off_heap": 100_000 });
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["types"][0], item);

    target.tell("leak");
    for saved in [json, table.replace('\n', " \r\n\r\n"), format!("\u{feff}{table}")] {
        fs::write(directory.path().join("before"), saved).unwrap();
        let changes = success(&mut histo(&["--since", "before"]));
        let rows: Vec<Vec<_>> = changes.lines().skip(1).map(|row| row.split_whitespace().collect()).collect();
        assert_eq!(rows.len(), 3, "{changes}");
        assert_eq!(rows[0], ["1", "+1", "+8388624", "+0", "[u64]"]);
        assert_eq!(rows[1], ["2", "+1", "+0", "+40", "(roots)"]);
    }
    let changes: Value =
        serde_json::from_str(&success(&mut histo(&["--since", "before", "--json"]))).unwrap();
    assert_eq!(changes["types"][0]["change"], json!({ "count": 1, "bytes": 8_388_624, "off_heap": 0 }));

    let steady = success(&mut histo(&["--over", "10ms"]));
    assert_eq!(steady.lines().count(), 2, "{steady}");
    for partial in [steady, table.lines().skip(2).collect::<Vec<_>>().join("\n")] {
        fs::write(directory.path().join("before"), partial).unwrap();
        assert_has(&failure(&mut histo(&["--since", "before"])), "not the whole output");
    }
}

#[test]
fn allocs_names_the_line_or_the_flag_that_it_needs() {
    let mut target = Target::start(&format!("{OPT_IN} -XX:+ProfileAllocations"));
    target.tell("leak");
    let table = success(&mut tenure(&["allocs", &target.pid]));
    assert_has(
        &table,
        &format!("   1:      8388625        8388625  cli/tests/all/target.rs:{}:", leaking_line()),
    );
    assert_has(&failure(&mut tenure(&["allocs", &Target::start(OPT_IN).pid])), "-XX:+ProfileAllocations");
}

#[test]
fn a_stuck_thread_is_named_and_no_dump_is_left() {
    let directory = tempfile::tempdir().unwrap();
    let mut target = Target::start(OPT_IN);
    target.tell("get stuck");
    assert_has(
        &failure(tenure(&["dump", &target.pid, "a"]).current_dir(&directory)),
        r#"by ["stuck\u{1b}[2J"]"#,
    );
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 0);
}

#[test]
fn a_process_outlives_a_log_and_a_dump_that_run_out_of_room() {
    let directory = tempfile::tempdir().unwrap();
    let log = directory.path().join("gc.log");
    let mut target = Target::start(&format!("{OPT_IN} -Xlog:gc*:file=\"{}\"", log.display()));
    ["limit files", "full", "full"].into_iter().for_each(|command| target.tell(command));
    assert_has(&failure(tenure(&["dump", &target.pid, "a"]).current_dir(&directory)), "file too large");
    assert!(!directory.path().join("a").exists());
    target.tell("minor");
}

#[test]
fn a_stopped_process_gives_a_message() {
    let target = Target::start(OPT_IN);
    let signal = |signal| kill_process(Pid::from_child(&target.child), signal).unwrap();
    signal(Signal::STOP);
    assert_has(&failure(&mut tenure(&["histo", &target.pid])), "does not answer");
    signal(Signal::CONT);
    success(&mut tenure(&["histo", &target.pid]));
}

#[test]
fn a_process_that_did_not_opt_in_is_told_which_flag_it_needs() {
    let target = Target::start("");
    assert_eq!(row_in_ps(&target), None);
    assert_has(&failure(&mut tenure(&["stat", &target.pid])), "-XX:+UsePerfData");
    assert_has(&failure(&mut tenure(&["histo", &target.pid])), "-XX:+StartAttachListener");
}

#[test]
fn a_killed_process_is_not_shown_and_the_next_one_clears_up() {
    let mut target = Target::start(OPT_IN);
    assert_has(&row_in_ps(&target).unwrap(), "stat,watch,histo,allocs,dump");
    let file = counter_file(&target);
    let mut watcher =
        tenure(&["stat", &target.pid, "10ms"]).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    watcher.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    target.child.kill().unwrap();
    target.exit();
    assert!(watcher.wait().unwrap().success());

    assert_eq!(row_in_ps(&target), None);
    for command in ["stat", "watch", "histo"] {
        assert_has(&failure(&mut tenure(&[command, &target.pid])), "there is no process");
    }
    let _next = Target::start(OPT_IN);
    assert!(!file.exists());
}

#[test]
fn its_files_are_private_and_go_at_exit() {
    let mut target = Target::start(OPT_IN);
    let sockets = PathBuf::from(format!("/tmp/tenure_{}", geteuid().as_raw()));
    let files = [counter_file(&target), sockets.join(&target.pid)];
    let mode = |path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&files[0]), mode(&sockets)), (0o600, 0o700));
    assert!(files.iter().all(|file| file.exists()));
    target.exit();
    assert!(!files.iter().any(|file| file.exists()));
}

#[test]
fn a_damaged_counter_file_is_an_error() {
    let target = Target::start(OPT_IN);
    let file = fs::File::options().write(true).open(counter_file(&target)).unwrap();
    std::os::unix::fs::FileExt::write_all_at(&file, &[0xFF; 4], 28).unwrap();
    assert_has(&failure(&mut tenure(&["stat", &target.pid])), "truncated or damaged");
}

#[test]
fn the_report_reads_the_librarys_log() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("gc.log");
    let mut target =
        Target::start(&format!("-Xmx100m -Xlog:gc*:file=\"{}\":time,uptime,pid,level,tags", path.display()));
    target.tell("full");
    let page = report::page(fs::read(path).unwrap());
    for part in [
        "2 collections, 1 full",
        "at most 100 MiB",
        "owned outside the heap",
        "Mark live objects",
        "<dt>Promotion",
    ] {
        assert_has(&page, part);
    }
}

#[test]
fn the_counters_and_the_report_show_the_pauses_of_g1() {
    let directory = tempfile::tempdir().unwrap();
    let path = directory.path().join("gc.log");
    let g1 = "-XX:+UseG1GC -XX:InitiatingHeapOccupancyPercent=0 -XX:G1HeapWastePercent=0 \
              -XX:MaxTenuringThreshold=0";
    let mut target = Target::start(&format!("{OPT_IN} {g1} -Xlog:gc*:file=\"{}\"", path.display()));
    target.tell("evacuate");
    let (sample, log) = (sample(&target), fs::read_to_string(path).unwrap());
    let pauses = log.lines().filter(|line| line.contains("Pause Young") && line.ends_with("ms")).count();
    assert_eq!(sample["young_collections"]["count"], pauses);
    assert_eq!([&sample["mark_sweep_cycles"], &sample["full_collections"]["count"]], [1, 0]);
    assert_eq!(sample["cycle_slices"]["count"], log.matches("Cycle step").count());
    assert!(sample["cycle_slices"]["seconds"].as_f64() > Some(0.0));
    // The dashboard shows the latest step from here.
    assert_has(&String::from_utf8_lossy(&fs::read(counter_file(&target)).unwrap()), "Mixed\0");

    let page = report::page(log);
    for part in ["G1", &format!("{pauses} collections, 0 full"), "+ Initial Mark", "+ Remark", "+ Mixed"] {
        assert_has(&page, part);
    }
}
