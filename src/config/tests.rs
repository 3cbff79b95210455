//! What the heap is told for each flag, and the reference page.

use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::machine::Machine;
use super::table::{Flag, Options};
use super::*;
use crate::os::HAS_THREADS;

const MIB: usize = 1 << 20;

fn on_machine(flags: &str, memory: usize, processors: usize) -> Settings {
    let mut options = Options::default();
    flags::apply(&mut options, flags).unwrap();
    resolve::settings(&options, Machine { memory, processors }).unwrap()
}

fn settings(flags: &str) -> Settings {
    on_machine(flags, 2048 * MIB, 4)
}

#[test]
fn what_is_not_given_is_left_to_the_policy() {
    let open = settings("");
    assert_eq!((open.max_size, open.overflow_allowance), (512 * MIB, 512 * MIB));
    assert_eq!((open.initial_size, open.min_young_size, open.new_ratio), (None, None, None));
    assert_eq!((open.max_tenuring_threshold, open.max_pause, open.tlab_size), (None, None, None));
    assert_eq!(
        open,
        settings("-Xms0 -Xss0 -XX:TLABSize=0 -XX:ParallelGCThreads=0 -XX:PretenureSizeThreshold=0")
    );
}

#[test]
fn every_flag_changes_the_settings_or_is_refused_by_name() {
    let lacking: &[&[&str]] = &[
        if cfg!(unix) { &[] } else { &["UsePerfData", "StartAttachListener"] },
        if HAS_THREADS {
            &[]
        } else {
            &["UseParallelGC", "UseParNewGC", "ParallelGCThreads", "SafepointTimeoutDelay"]
        },
        if HAS_FILES { &[] } else { &["HeapDumpOnOutOfMemoryError", "HeapDumpPath"] },
    ];
    let parse = |flags: &str| flags.parse::<HeapConfig>();
    assert_eq!(parse("-Xlog:gc").is_err_and(|error| error.to_string().contains("-Xlog")), !HAS_FILES);
    let needed = "-XX:+UseConcMarkSweepGC -XX:+ProfileAllocations";
    for flag in Flag::all() {
        if lacking.concat().contains(&flag.names[0]) {
            let error =
                parse(&flag.spell(if flag.is_switch() { "true" } else { "3" })).unwrap_err().to_string();
            assert!(error.contains(flag.names[0]) && error.contains("has no effect"), "{error}");
            continue;
        }
        let base = if matches!(flag.names, ["CMSInitiatingOccupancyFraction" | "AllocationSampleInterval"]) {
            needed
        } else if flag.names == ["HeapDumpPath"] {
            "-XX:+HeapDumpOnOutOfMemoryError"
        } else if flag.names[0].starts_with("G1") || flag.names == ["InitiatingHeapOccupancyPercent"] {
            "-XX:+UseG1GC"
        } else {
            ""
        };
        let changes = |value| {
            let config = parse(&format!("{base} {}", flag.spell(value)));
            config.is_ok_and(|config| config.settings != parse(base).unwrap().settings)
        };
        assert!(["true", "false", "3", "60", "4m"].into_iter().any(changes), "{}", flag.names[0]);
    }
}

#[test]
fn heap_sizes_follow_memory_unless_given() {
    let sizes = |flags| (settings(flags).initial_size, settings(flags).max_size);
    assert_eq!(sizes("-XX:MaxRAMPercentage=75"), (None, 1536 * MIB));
    assert_eq!(sizes("-XX:MaxRAM=512m -XX:InitialRAMPercentage=12.5"), (Some(64 * MIB), 128 * MIB));
    assert_eq!(
        sizes("-Xmx64m -XX:MaxRAMPercentage=75 -XX:InitialRAMPercentage=50"),
        (Some(64 * MIB), 64 * MIB)
    );
    assert_eq!(sizes("-Xms2g"), (Some(2048 * MIB), 2048 * MIB));
    assert_eq!(on_machine("", MIB, 1).max_size, 2 * MIB);
    let largest = |flags| on_machine(flags, usize::MAX, 1).max_size as u64;
    let expected = if usize::BITS > 32 { [4 << 40, 16 << 40] } else { [1 << 30, 2 << 30] };
    assert_eq!([largest(""), largest("-XX:MaxRAMPercentage=100")], expected);
}

#[test]
fn a_young_size_takes_priority_over_the_ratio() {
    let young = |flags: &str| {
        let settings = settings(&format!("-Xmx96m {flags}"));
        (settings.min_young_size, settings.max_young_size, settings.new_ratio)
    };
    assert_eq!(young("-XX:NewRatio=1"), (None, 48 * MIB, Some(1)));
    assert_eq!(young("-XX:NewRatio=1 -Xmn8m"), (Some(8 * MIB), 8 * MIB, None));
    assert_eq!(young("-XX:NewSize=8m"), (Some(8 * MIB), 32 * MIB, None));
    assert_eq!(young("-XX:NewSize=40m"), (Some(40 * MIB), 40 * MIB, None));
    assert_eq!(young("-Xmn32m -XX:NewSize=8m"), (Some(8 * MIB), 32 * MIB, None));
    assert_eq!(young("-Xmn1k"), (Some(3 * GRAIN), 3 * GRAIN, None));
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn collector_flags_choose_the_parallel_phases() {
    let (yes, no) = (Some(true), Some(false));
    for (flags, expected) in [
        ("", (None, None, 4)),
        ("-XX:-UseSerialGC", (None, None, 4)),
        ("-XX:+UseSerialGC", (no, no, 1)),
        ("-XX:+UseParNewGC", (yes, no, 4)),
        ("-XX:+UseParallelGC -XX:ParallelGCThreads=7", (yes, yes, 7)),
        ("-XX:ParallelGCThreads=3", (yes, yes, 3)),
        ("-XX:ParallelGCThreads=1", (no, no, 1)),
        ("-XX:-UseParallelGC", (no, no, 1)),
        ("-XX:+UseConcMarkSweepGC", (None, None, 4)),
        ("-XX:+UseConcMarkSweepGC -XX:+UseParNewGC", (yes, no, 4)),
        ("-XX:+UseConcMarkSweepGC -XX:-UseParNewGC", (no, None, 4)),
    ] {
        let settings = settings(flags);
        assert_eq!(
            (settings.parallel_young, settings.parallel_full, settings.gc_threads),
            expected,
            "{flags}"
        );
    }
    assert_eq!(
        [1, 8, 16, 64].map(|processors| on_machine("", 1 << 30, processors).gc_threads),
        [1, 8, 13, 43]
    );
}

#[test]
fn the_low_pause_collector_always_has_a_pause_goal() {
    assert_eq!(settings("-XX:+UseConcMarkSweepGC").max_pause, Some(Duration::from_millis(2)));
    let half = settings("-XX:+UseConcMarkSweepGC -XX:MaxGCPauseMillis=0.5");
    assert_eq!(half.max_pause, Some(Duration::from_micros(500)));
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn log_selectors_add_up_for_each_output() {
    use {LogDecorator as D, LogLevel::*, LogTags::*};
    let logs = settings("-verbose:gc -Xlog:age+gc=trace -Xlog:gc*=debug,gc+heap=off:stderr:pid,time").logs;
    let stdout = LogOutput {
        target: LogTarget::Stdout,
        levels: vec![(Gc, Info), (Age, Trace)],
        decorators: vec![D::Uptime, D::Level, D::Tags],
    };
    let stderr = LogOutput {
        target: LogTarget::Stderr,
        levels: [Gc, Start, Age, Phases, Promotion, Metaspace, Cpu].map(|tags| (tags, Debug)).to_vec(),
        decorators: vec![D::Time, D::Pid],
    };
    assert_eq!(logs, [stdout, stderr]);
    assert_eq!(settings("-Xlog:gc* -Xlog:disable").logs, []);
    assert_eq!(settings("-Xlog:gc -Xlog:gc=off").logs, []);
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn log_files_may_have_spaces_colons_and_drives() {
    for (flag, path) in [
        ("-Xlog:gc:gc.log", "gc.log"),
        ("-Xlog:gc:file=g:uptime", "g"),
        ("-Xlog:gc:file=stdout", "stdout"),
        ("-Xlog:gc:file=Logs/GC-%p.log::filecount=0", "Logs/GC-%p.log"),
        (r"-Xlog:gc:file=C:\logs\gc.log:time", r"C:\logs\gc.log"),
        (r"-Xloggc:C:\logs\gc.log", r"C:\logs\gc.log"),
        (r#"-Xlog:gc:file="my logs/12:30.log":none"#, "my logs/12:30.log"),
        ("'-Xlog:gc:file=my logs/a - b.log'", "my logs/a - b.log"),
    ] {
        assert_eq!(settings(flag).logs[0].target, LogTarget::File(path.into()), "{flag}");
    }
}

fn reference_row(flag: &Flag) -> String {
    let spell = |name: &&str| match name {
        _ if name.starts_with('X') => format!("`-{name}`"),
        _ if flag.is_switch() => format!("`-XX:±{name}`"),
        _ => format!("`-XX:{name}=`"),
    };
    let names = flag.names.iter().map(spell).collect::<Vec<_>>().join(", ");
    let value = if flag.is_switch() { String::new() } else { format!(" Takes {}.", (flag.expected)()) };
    format!("| {names} | `{}` | {} | {}{value} |", flag.method, flag.default, flag.meaning.trim())
}

#[test]
#[cfg_attr(target_pointer_width = "32", ignore = "the page gives the ranges for 64 bits")]
fn the_reference_page_matches_the_table() {
    let expected: Vec<_> = Flag::all().map(reference_row).collect();
    let page = include_str!("../../docs/flags.md");
    let rows = page.lines().skip_while(|line| !line.starts_with("| Flag |")).skip(2);
    let rows: Vec<_> = rows.take_while(|line| line.starts_with('|')).collect();
    assert!(rows == expected, "the rows in docs/flags.md should be:\n{}\n", expected.join("\n"));
}

/// Mostly well-formed flags, since random text rarely gets past the first character.
fn word() -> impl Strategy<Value = String> {
    let flags: Vec<_> = Flag::all().collect();
    let value = prop_oneof![
        4 => "[0-9]{1,2}",
        4 => "[0-9]{1,3}(\\.[0-9]{1,9})?(k|M|g|t|mb|KiB|%|ms)",
        4 => "true|false",
        1 => "0x[0-9a-f]{1,17}[kt]?|[0-9]{15,45}\\.?[0-9]{0,45}t?",
        1 => "[a-c:/\\\\ \"'#=é-]{0,8}",
    ];
    let spelled = (select(flags), value).prop_map(|(flag, value)| flag.spell(&value));
    let log = "-Xlog:(gc|gc\\*|all|gc\\+age|heap\\*)(=(off|debug))?\
               (:(stderr|(file=)?[aCt%:/\\\\ \"']{1,7})(:(none|pid,t|))?)?";
    prop_oneof![12 => spelled, 4 => log, 1 => "(-X|-XX:|-Xlog:|\")?(?s:.){0,12}"]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: ProptestConfig::default().cases * 20,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_text_is_refused_or_prints_back(words in prop::collection::vec(word(), 1..4)) {
        match words.join(" ").parse::<HeapConfig>() {
            Ok(config) => {
                prop_assert_eq!(&config.to_string().parse::<HeapConfig>()?, &config);
                let Capacities { eden, survivor, old } = config.capacities();
                prop_assert!([eden, survivor, old].iter().all(|&size| size >= GRAIN && size % GRAIN == 0));
                prop_assert_eq!(eden + 2 * survivor + old, config.settings.max_size);
                prop_assert!(config.settings.min_young_size <= Some(config.settings.max_young_size));
            }
            Err(error) => prop_assert!(!error.to_string().contains(char::is_control)),
        }
    }
}
