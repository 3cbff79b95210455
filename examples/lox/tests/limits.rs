//! Each limit admits exactly what the book's does.

use super::{SETTINGS, assert_fails, outcome};

/// `source(most)` runs, and `source(most + 1)` is refused with `error`.
#[track_caller]
fn assert_limit(most: usize, error: &str, source: impl Fn(usize) -> String) {
    assert_eq!(outcome("", source(most)).1, Ok(()));
    assert_fails("", &source(most + 1), 65, &format!("[line 1] Error at {error}"));
}

/// `pattern` so many times, with `#` replaced by 1, 2 and so on.
fn numbered(pattern: &str, count: usize, separator: &str) -> String {
    (1..=count).map(|number| pattern.replace('#', &number.to_string())).collect::<Vec<_>>().join(separator)
}

/// Statements that the book compiles to so many bytes.
fn filler(bytes: usize) -> String {
    "nil;".repeat(bytes / 2 - 1) + if bytes.is_multiple_of(2) { "nil;" } else { "!nil;" }
}

#[test]
fn constants_of_all_kinds_count_together_and_are_never_reused() {
    assert_limit(256, "'1': Too many constants in one chunk.", |count| "1;".repeat(count));
    assert_limit(250, "'clock': Too many constants in one chunk.", |count| {
        format!("fun f() {{}} class A {{}} var a = \"a\"; {}", "clock;".repeat(count))
    });
}

#[test]
fn locals() {
    assert_limit(255, "'v256': Too many local variables in function.", |count| {
        format!("fun f() {{ {} }} f();", numbered("var v#;", count, ""))
    });
}

#[test]
fn upvalues() {
    assert_limit(56, "'b57': Too many closure variables in function.", |count| {
        let (outer, middle) = (numbered("var a#;", 200, ""), numbered("var b#;", count, ""));
        let uses = numbered("a#;a#;", 200, "") + &numbered("b#;", count, "");
        format!("{{ {outer} fun f() {{ {middle} fun g() {{ {uses} }} g(); }} f(); }}")
    });
}

#[test]
fn parameters_and_arguments() {
    assert_limit(255, "'p256': Can't have more than 255 parameters.", |count| {
        format!("fun f({}) {{}} f({});", numbered("p#", count, ","), numbered("nil", 255, ","))
    });
    assert_limit(255, "'nil': Can't have more than 255 arguments.", |count| {
        format!("List({});", numbered("nil", count, ","))
    });
}

#[test]
fn jumps() {
    // Beside the body, a loop has its condition, a jump, a pop and the jump back.
    assert_limit(65535 - 8, "'}': Loop body too large.", |bytes| {
        format!("while (false) {{ {} }}", filler(bytes))
    });
    let error = "'}': Too much code to jump over.";
    assert_limit(65535 - 4, error, |bytes| format!("if (false) {{ {} }}", filler(bytes)));
    assert_limit(65535 - 1, error, |bytes| format!("if (true) {{}} else {{ {} }}", filler(bytes)));
}

#[test]
fn frames() {
    let trace = format!("Stack overflow.\n{}[line 2] in script", "[line 1] in f()\n".repeat(63));
    for flags in SETTINGS {
        assert_fails(flags, "fun f() { f(); }\nf();", 70, &trace);
        assert_fails(flags, "fun f(x) { List(x).map(f); }\nf(1);", 70, &trace);
    }
}

#[test]
fn deep_nesting_runs_or_is_refused_without_a_crash() {
    let deep = format!("fun f(n) {{ return {}n{}; }} print f(1);", "n + (".repeat(5000), ")".repeat(5000));
    assert_eq!(outcome("", deep), ("5001\n".into(), Ok(())));
    for opener in ["(", "-", "{", "if (true) ", "for (;;) ", "fun f() {", "class A { f() {", "nil("] {
        let errors = outcome("", opener.repeat(100_000)).1.unwrap_err().message;
        assert!(errors.ends_with("Too much nesting."), "{opener}: {errors:.200}");
    }
}
