//! Types' names: short enough to read, and found from what a user types.

use crate::text::printable;

/// Crates whose types everybody knows without their modules.
const FAMILIAR: [&str; 4] = ["tenure::", "alloc::", "core::", "std::"];

/// `[tenure::ptr::gc::Gc<'_, app::Node<'_>>]` becomes `[Gc<app::Node>]`.
pub fn readable(name: &str) -> String {
    printable(&shorten(name, |path| FAMILIAR.iter().any(|start| path.starts_with(start))))
}

/// Leaves out lifetimes, and the modules of each path that `is_cut` accepts.
fn shorten(name: &str, is_cut: impl Fn(&str) -> bool) -> String {
    let is_in_path = |c: char| c.is_alphanumeric() || c == '_' || c == ':';
    let pieces = name.split_inclusive(|c| !is_in_path(c));
    let pieces =
        pieces.map(|path| if is_cut(path) { path.rsplit("::").next().unwrap_or(path) } else { path });
    let mut short: String = pieces.collect();
    for lifetime in ["'_", "'gc", "'static"] {
        for form in ["<@>", "@, ", "@,", " + @"] {
            short = short.replace(&form.replace('@', lifetime), "");
        }
    }
    short
}

/// Those of `names` that `typed` means: by the whole name, or else by one without modules, or else without type
/// arguments too. Spaces and lifetimes never matter, and letter case only if some name has it exactly.
pub fn find<'a>(typed: &str, names: &[&'a str]) -> Vec<&'a str> {
    let forms: [fn(&str) -> String; 4] = [
        |name| shorten(name, |_| false),
        readable,
        |name| shorten(name, |_| true),
        |name| shorten(name.split('<').next().unwrap_or(name), |_| true),
    ];
    let cases: [fn(&str) -> String; 2] = [str::to_owned, str::to_lowercase];
    let mut attempts =
        cases.into_iter().flat_map(|case| forms.map(|form| (case, form))).map(|(case, form)| {
            let key = |name: &str| case(&name.replace(char::is_whitespace, ""));
            let wanted = key(&shorten(typed, |_| false));
            names.iter().copied().filter(|name| key(&form(name)) == wanted).collect::<Vec<_>>()
        });
    attempts.find(|found| !found.is_empty()).unwrap_or_default()
}

#[test]
fn a_type_is_found_however_it_is_written() {
    let names = ["a::Node<'_>", "b::Node<'_, u8>", "[tenure::ptr::gc::Gc<'_, a::Node<'_>>]", "str", "a::Str"];
    assert_eq!(readable(names[2]), "[Gc<a::Node>]");
    for (typed, index) in [
        ("a::Node<'_>", 0),
        ("a::Node<'gc>", 0),
        (" node ", 0),
        ("Node<u8>", 1),
        ("[Gc<a::Node>]", 2),
        ("[Gc< Node >]", 2),
        ("str", 3),
        ("Str", 4),
    ] {
        assert_eq!(find(typed, &names), [names[index]], "{typed}");
    }
    assert_eq!(find("Pair", &["Pair<u8>", "Pair<u16>", "Pairs"]), ["Pair<u8>", "Pair<u16>"]);
    assert_eq!(find("c::Node", &names), [""; 0]);
}
