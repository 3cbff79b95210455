//! Flags and the builder, as a user meets them.

use std::time::Duration;

use tenure::HeapConfig;

fn parse(flags: &str) -> HeapConfig {
    flags.parse().unwrap_or_else(|error| panic!("{flags}: {error}"))
}

#[track_caller]
fn assert_refused(flags: &str, mentions: &[&str]) {
    let message = flags.parse::<HeapConfig>().expect_err(flags).to_string();
    assert!(mentions.iter().all(|part| message.contains(part)), "{flags}: {message}");
}

/// The figures are those of JDK 17's Serial collector, apart from the last row, where it applies a
/// legacy minimum to the old generation.
#[test]
fn capacities_equal_hotspots() {
    for (flags, expected) in [
        ("-Xms60m -Xmx60m -Xmn30m -XX:SurvivorRatio=4", (20971520, 5242880, 31457280)),
        ("-Xms96m -Xmx96m -XX:NewRatio=1 -XX:SurvivorRatio=1", (16777216, 16777216, 50331648)),
        ("-Xms32m -Xmx512m -XX:NewRatio=7", (53739520, 6684672, 469762048)),
        ("-Xms64m -Xmx64m -Xmn16m -XX:NewRatio=1", (13500416, 1638400, 50331648)),
        ("-Xms64m -Xmx256m -XX:NewSize=8m -XX:MaxNewSize=128m", (107479040, 13369344, 134217728)),
        ("-Xmx512m -Xmn128m", (107479040, 13369344, 402653184)),
        ("-Xms32m -Xmx256m -Xmn64m", (53739520, 6684672, 201326592)),
        ("-Xms32m -Xmx32m -Xmn3000k", (2490368, 262144, 30539776)),
        ("-Xms64m -Xmx256m -Xmn32m -XX:NewSize=8m", (26869760, 3342336, 234881024)),
        ("-Xmx1g -Xmx64m", (17891328, 2228224, 44761088)),
        ("-XX:MaxRAM=2g -XX:MaxRAMPercentage=50", (286326784, 35782656, 715849728)),
        ("-XX:MaxRAM=512m -XX:MaxRAMPercentage=75.0", (107479040, 13369344, 268435456)),
        ("-Xmx10m -Xms10m -Xmn5m -XX:SurvivorRatio=8", (4194304, 524288, 5242880)),
    ] {
        let spaces = parse(flags).capacities();
        assert_eq!((spaces.eden, spaces.survivor, spaces.old), expected, "{flags}");
    }
}

#[test]
fn a_line_from_a_jvm_guide_equals_its_builder_calls() {
    let built = HeapConfig::builder()
        .max_size(10 << 20)
        .initial_size(10 << 20)
        .young_size(5 << 20)
        .metaspace_size(10 << 20)
        .max_metaspace_size(10 << 20)
        .survivor_ratio(8)
        .use_tlab(false)
        .conc_mark_sweep_gc(true);
    let line = "-Xmx10m -Xms10m -Xmn5m -XX:MetaspaceSize=10M -XX:MaxMetaspaceSize=10M \
                -XX:SurvivorRatio=8 -XX:-UseTLAB -XX:+UseConcMarkSweepGC";
    assert_eq!(built.build().unwrap(), parse(line));
    assert_eq!(
        parse("-XX:PermSize=1m -XX:MaxPermSize=2m"),
        parse("-XX:MetaspaceSize=1m -XX:MaxMetaspaceSize=2m")
    );
}

#[test]
fn every_spelling_of_a_size_means_the_same() {
    for size in
        ["1536m", "1536MB", "1536MiB", "1536Mi", "1.5g", "=1.5G", "1610612736", "0x60000000", "01536m"]
    {
        assert_eq!(parse(&format!("-Xmx{size}")).to_string(), "-Xmx1536m");
    }
}

#[test]
fn flags_are_read_as_people_type_and_save_them() {
    let clean = parse("-Xmx64m -XX:-UseTLAB -XX:TargetSurvivorRatio=75");
    for flags in [
        "\u{feff}-Xmx64m\r\n\r\n\t-XX:-UseTLAB\r-XX:TargetSurvivorRatio=75\n",
        "-xmx64M -xx:usetlab=FALSE -XX:targetsurvivorratio=75%",
        "# Don't raise this.\n-XX:MaxHeapSize=64m \\\n -XX:-UseTLAB # slow\n-XX:TargetSurvivorRatio=75",
        "\"-Xmx64m -XX:-UseTLAB -XX:TargetSurvivorRatio=75\"",
        "\"-Xmx64m \\\n    -XX:-UseTLAB\\\r\n    -XX:TargetSurvivorRatio=75\"",
        "'-Xmx64m' \u{2013}XX:-UseTLAB\u{a0}-XX:TargetSurvivorRatio=75",
        "-Xmx1g -XX:+UseTLAB -XX:TargetSurvivorRatio=75 -XX:-UseTLAB -Xmx64m",
        "-XX:+UnlockDiagnosticVMOptions -XX:-UseZGC -Xmx64m -XX:-UseTLAB -XX:TargetSurvivorRatio=75",
    ] {
        assert_eq!(parse(flags), clean);
    }
    assert_eq!(parse(" \n"), HeapConfig::default());
}

#[test]
fn flags_and_builder_calls_lie_over_each_other() {
    let base = HeapConfig::builder().max_size(64 << 20).survivor_ratio(4).flags("-Xmx1g -Xmn2g");
    let config = base.young_size(8 << 20).build().unwrap();
    assert_eq!(config.to_string(), "-Xmx1g -Xmn8m -XX:SurvivorRatio=4");
    let changed = config.to_builder().survivor_ratio(2).build().unwrap();
    assert_eq!(changed.to_string(), "-Xmx1g -Xmn8m -XX:SurvivorRatio=2");
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn awkward_values_print_back() {
    let config = HeapConfig::builder()
        .max_size((64 << 20) + 1)
        .max_ram_percentage(100.0 / 3.0)
        .max_gc_pause(Duration::from_nanos(1_234_567))
        .heap_dump_on_out_of_memory(true)
        .heap_dump_path(r#"C:\it's "my" -Xmx dump"#)
        .log("gc*:file='a b.log':none")
        .build()
        .unwrap();
    assert_eq!(parse(&config.to_string()), config);
    assert!(config.to_string().contains("MaxGCPauseMillis=1.234567 "));
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn a_bad_value_is_refused_even_if_overridden() {
    let range = if usize::BITS > 32 { "from 2m to 16t" } else { "from 2m to 2g" };
    for size in ["", "512", "0", "-1g", "+1g", "1,5g", "1.5", "1gg", "17t", "99999999999999999999g", "75%"] {
        assert_refused(&format!("-Xmx{size} -Xmx64m"), &[&format!("-Xmx{size} "), range]);
    }
    for flag in ["-XX:SurvivorRatio=0", "-XX:NewRatio=0", "-XX:NewRatio=2.0", "-XX:MaxTenuringThreshold=17"] {
        assert_refused(flag, &[flag, "whole number"]);
    }
    for flag in ["-Xmn0", "-Xms1k", "-XX:TLABSize=1k", "-XX:MaxGCPauseMillis=0", "-XX:MaxRAMPercentage=NaN"] {
        assert_refused(flag, &[flag, "expected"]);
    }
    assert_refused("-XX:+MaxTenuringThreshold", &["-XX:MaxTenuringThreshold=<value>"]);
    assert_refused("-XX:UseTLAB", &["-XX:+UseTLAB or -XX:-UseTLAB"]);
    assert_refused("-Xloggc:'gc.log", &["matching quotes"]);
    let error = HeapConfig::builder().max_size(usize::MAX).max_size(1 << 30).build().unwrap_err();
    assert!(error.to_string().contains("max_size"), "{error}");
}

#[test]
fn a_conflict_names_both_settings() {
    for flags in [
        "-Xms256m -Xmx128m",
        "-Xmx64m -Xmn64m",
        "-Xmx64m -XX:NewSize=1g",
        "-Xmx64m -XX:MaxNewSize=1g",
        "-XX:NewSize=32m -XX:MaxNewSize=16m",
        "-XX:MetaspaceSize=2m -XX:MaxMetaspaceSize=1m",
        "-XX:+UseSerialGC -XX:+UseParallelGC",
        "-XX:+UseSerialGC -XX:+UseConcMarkSweepGC",
        "-XX:+UseParallelGC -XX:+UseParNewGC",
        "-XX:+UseParallelGC -XX:+UseConcMarkSweepGC",
        "-XX:+UseSerialGC -XX:ParallelGCThreads=4",
        "-XX:-UseTLAB -XX:TLABSize=4k",
    ] {
        assert_refused(flags, &flags.split(' ').collect::<Vec<_>>());
    }
    assert_refused("-Xmx64m -Xmn128m", &["young_size", "max_size"]);
    assert_refused("-XX:MinHeapFreeRatio=80", &["MinHeapFreeRatio=80", "default -XX:MaxHeapFreeRatio=70"]);
    assert_refused("-Xmn1m -XX:TLABSize=1m", &["TLABSize=1m", "Eden"]);
    assert_refused("-XX:MaxRAMPercentage=0", &["MaxRAMPercentage=0", "2m"]);
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn what_cannot_be_honoured_is_refused_by_name() {
    for flag in ["-XX:+UseZGC", "-XX:+UseShenandoahGC", "-XX:+UseEpsilonGC"] {
        assert_refused(flag, &[flag, "collector is not available"]);
    }
    for flag in ["-XX:G1HeapRegionSize=1m", "-XX:G1ReservePercent=10", "-XX:+UseStringDeduplication"] {
        assert_refused(&format!("-XX:+UseG1GC {flag}"), &[flag, "no such setting", "G1HeapWastePercent"]);
    }
    for flag in ["InitiatingHeapOccupancyPercent", "G1MixedGCLiveThresholdPercent", "G1HeapWastePercent"] {
        assert_refused(&format!("-XX:{flag}=30"), &[flag, "without -XX:+UseG1GC"]);
    }
    for other in ["UseSerialGC", "UseParallelGC", "UseParNewGC", "UseConcMarkSweepGC"] {
        assert_refused(&format!("-XX:+UseG1GC -XX:+{other}"), &[other, "different collectors"]);
    }
    assert_refused("-XX:CMSInitiatingOccupancyFraction=70", &["without -XX:+UseConcMarkSweepGC"]);
    assert_refused("-XX:HeapDumpPath=dumps", &["without -XX:+HeapDumpOnOutOfMemoryError"]);
    assert_refused("-Xlog:gc,safepoint", &["`safepoint`", "gc+heap"]);
    assert_refused("-Xlog:heap", &["`heap`"]);
    assert_refused("-Xlog:gc=loud", &["`loud`", "debug"]);
    assert_refused("-Xlog:gc::hostname", &["`hostname`"]);
    assert_refused("-Xlog:gc:gc.log::filecount=5", &["not rotated", "filecount=5"]);
    assert_refused("-Xloggc:gc-%t.log", &["`%t`"]);
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn an_unknown_flag_suggests_the_nearest() {
    assert_refused("-XX:MaxTenuringThreshhold=3", &["did you mean -XX:MaxTenuringThreshold?"]);
    assert_refused("-XX:+UseTLABs", &["did you mean -XX:UseTLAB?"]);
    assert_refused("-NewRatio=3", &["did you mean -XX:NewRatio?"]);
    assert_refused("-Xxm1g", &["did you mean -Xmx?"]);
    assert_refused("-XX:+PrintGCDetails", &["use -Xlog:gc*"]);
    assert_refused("-Dfile.encoding=UTF-8", &["-Dfile.encoding", "remove it"]);
    assert_refused("Xmx1g", &["start with `-`"]);
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn a_flag_of_hotspots_that_is_missing_here_is_not_taken_for_a_slip() {
    for flag in ["-XX:+UseLargePages", "-XX:MinRAMPercentage=50", "-XX:InitialTenuringThreshold=3", "-Xrs"] {
        assert_refused(flag, &["remove it"]);
    }
    assert_refused("-XX:+HeapDumpOnOutOfMemory", &["did you mean -XX:HeapDumpOnOutOfMemoryError?"]);
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn a_path_in_a_quoted_list_ends_where_the_next_argument_starts() {
    let list = |rest: &str| format!("\"-XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=my dumps{rest}\"");
    for other in ["-Dfile.encoding=UTF-8", "--add-opens=a", "-server", "\u{2013}ea", "@more.txt"] {
        assert_refused(&list(&format!(" {other}")), &[other]);
    }
    let clean = parse("-Xmx1g -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath='my dumps'");
    for gap in [" ", "\n", " \\\n    ", "\\\r\n\t", " \\ ", " \\  \n\n", " # it's -big\n", " \\\n# why\n"] {
        assert_eq!(parse(&list(&format!("{gap}-Xmx1g "))), clean, "{gap:?}");
    }
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn messages_stay_short_plain_text() {
    assert_refused("-XX:\u{1b}[2J", &[r"\u{1b}[2J"]);
    for start in ["", "-", "-Xmx", "-XX:", "-Xlog:", "-Xlog:gc::"] {
        let error = format!("{start}{}", "9".repeat(100_000)).parse::<HeapConfig>().unwrap_err();
        assert!(error.to_string().len() < 500, "{start}");
    }
}
