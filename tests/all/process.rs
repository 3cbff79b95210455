//! Tests that need a process to themselves, and what that process uses.
#![cfg(all(target_os = "linux", not(tenure_asan)))]

use std::process::{Command, Output};
use std::{env, fs, thread};

use crate::load::KIB;

/// Runs the calling test again in a process of its own, after the shell command `setup`. There this runs
/// `body` and returns `None`. Under an emulator, `TENURE_TEST_RUNNER` names that.
pub fn output_of(setup: &str, body: impl FnOnce()) -> Option<Output> {
    const MARKER: &str = "TENURE_TEST_IS_ALONE";
    if env::var_os(MARKER).is_some() {
        body();
        return None;
    }
    let output = Command::new("sh")
        .args(["-c", &format!("{setup} && exec $TENURE_TEST_RUNNER \"$0\" --exact \"$1\" --nocapture")])
        .arg(env::current_exe().unwrap())
        .arg(thread::current().name().unwrap())
        .env(MARKER, "1")
        .output();
    Some(output.unwrap())
}

/// The same, for a test that must pass there.
pub fn alone(setup: &str, body: impl FnOnce()) {
    if let Some(Output { stdout, stderr, .. }) = output_of(setup, body) {
        let report = String::from_utf8_lossy(&stdout);
        assert!(report.contains("ok. 1 passed"), "{report}{}", String::from_utf8_lossy(&stderr));
    }
}

pub fn status_bytes(field: &str) -> usize {
    bytes_in("/proc/self/status", field)
}

fn bytes_in(file: &str, field: &str) -> usize {
    let text = fs::read_to_string(file).unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(field)).unwrap();
    value.split_whitespace().next().unwrap().parse::<usize>().unwrap() * KIB
}

pub fn page_size() -> usize {
    bytes_in("/proc/self/smaps", "KernelPageSize:")
}

pub fn resident() -> usize {
    status_bytes("RssAnon:")
}

/// The high-water mark without this program's code, of which megabytes are paged in as it runs.
pub fn peak_resident() -> usize {
    status_bytes("VmHWM:") - status_bytes("RssFile:")
}
