//! The language, with and without the collector under stress.

mod errors;
mod limits;

use crate::vm::Lox;
use crate::{Failure, on_deep_stack, prompt, run};

const SETTINGS: [&str; 3] = [
    "",
    "-Xmx32m -XX:+ScavengeALot -XX:+VerifyBeforeGC -XX:+VerifyAfterGC",
    "-Xmx32m -XX:+FullGCALot -XX:+VerifyBeforeGC -XX:+VerifyAfterGC",
];

fn lox(flags: &str) -> Lox {
    Lox::new(flags.parse().unwrap()).unwrap()
}

/// What the script prints, and how it ends.
fn outcome(flags: &str, source: impl AsRef<[u8]> + Send) -> (String, Result<(), Failure>) {
    let (mut lox, mut out) = (lox(flags), Vec::new());
    let result = on_deep_stack(|| lox.interpret({ source }.as_ref(), &mut out));
    (String::from_utf8(out).unwrap(), result)
}

#[track_caller]
fn assert_fails(flags: &str, source: &str, code: u8, message: &str) {
    assert_eq!(outcome(flags, source).1, Err(Failure::new(code, message)), "{source:.200}");
}

/// The script prints what follows each `// => ` in it.
fn assert_prints_its_comments(source: &str) {
    let expected: String =
        source.split_inclusive('\n').filter_map(|line| Some(line.split_once("// => ")?.1)).collect();
    for flags in SETTINGS {
        assert_eq!(outcome(flags, source), (expected.replace('\r', ""), Ok(())), "{flags}");
    }
}

#[test]
fn values_and_control_flow() {
    assert_prints_its_comments(include_str!("values.lox"));
}

#[test]
fn closures() {
    assert_prints_its_comments(include_str!("closures.lox"));
}

#[test]
fn classes() {
    assert_prints_its_comments(include_str!("classes.lox"));
}

#[test]
fn lists_and_callbacks() {
    assert_prints_its_comments(include_str!("lists.lox"));
}

#[test]
fn source_is_bytes_with_any_line_ends() {
    let mut out = Vec::new();
    lox("").interpret(b"// caf\xE9\r\n\tprint \"\xFF\";\r\n// no newline", &mut out).unwrap();
    assert_eq!(out, b"\xFF\n");
    assert_eq!(outcome("", ""), (String::new(), Ok(())));
}

#[test]
fn discarded_lists_and_strings_far_exceed_a_small_heap() {
    let lists = include_str!("../scripts/lists.lox").replace("100000", "2000");
    assert_eq!(outcome("-Xmx2m", lists), ("89700\n".into(), Ok(())));
    let strings = include_str!("../scripts/strings.lox").replace(", 7)", ", 5)");
    assert_eq!(outcome("-Xmx2m", strings), ("100000\n".into(), Ok(())));
}

#[test]
fn running_out_of_memory_is_a_run_time_error_after_which_the_vm_works() {
    let mut lox = lox("-Xmx2m");
    for hog in [
        "{ var text = \"x\"; while (true) text = text + text; }",
        "{ var list = List(); while (true) list.push(1); }",
        "{ class Link {} var last; while (true) { var link = Link(); link.next = last; last = link; } }",
    ] {
        let Failure { code, message } = lox.interpret(hog.as_bytes(), &mut Vec::new()).unwrap_err();
        assert!(
            code == 70 && message.starts_with("out of memory") && message.ends_with("[line 1] in script"),
            "{message}"
        );
    }
    assert_eq!(lox.interpret(b"List(1).map(List);", &mut Vec::new()), Ok(()));
}

#[test]
fn the_prompt_keeps_globals_and_captured_variables_after_an_error() {
    let session = "var f;\n{ var x = \"kept\"; fun g() { print x; } f = g; -x; }\nprint;\nf();\n";
    for flags in SETTINGS {
        let (mut out, mut codes) = (Vec::new(), Vec::new());
        prompt(&mut lox(flags), session.as_bytes(), &mut out, |failure| codes.push(failure.code)).unwrap();
        assert_eq!(codes, [70, 65]);
        assert_eq!(out, b"> > > > kept\n> \n");
    }
}

#[test]
fn bad_arguments_and_failed_output_have_their_exit_codes() {
    let failure =
        |arguments: &[&str]| run(&arguments.iter().map(Into::into).collect::<Vec<_>>(), &mut Vec::new());
    assert_eq!(failure(&["a", "b"]), Err(Failure::new(64, "Usage: lox [path]")));
    assert_eq!(failure(&["missing.lox"]), Err(Failure::new(74, "Could not open file \"missing.lox\".")));
    let mut full: &mut [u8] = &mut [];
    assert_eq!(lox("").interpret(b"while (true) print 1;", &mut full).unwrap_err().code, 74);
}
