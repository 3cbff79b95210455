//! Types' names, as users write the types.

use std::collections::BTreeMap;

use parking_lot::Mutex;

/// The one type with a parameter that users never write. It is the last.
const CELL: &str = "tenure::cell::refcell::GcRefCell<";

/// The object that holds a collection's elements.
const STORAGE: &str = "tenure::collections::storage::Storage<";

/// [`std::any::type_name`], without hidden parameters, and with a collection's name for its storage.
pub(crate) fn type_name<T: ?Sized>() -> &'static str {
    tidy(std::any::type_name::<T>())
}

fn tidy(name: &'static str) -> &'static str {
    /// Each name is leaked once, and a program has only so many types.
    static TIDIED: Mutex<BTreeMap<&str, &str>> = Mutex::new(BTreeMap::new());
    if !name.contains(CELL) && !name.starts_with(STORAGE) {
        return name;
    }
    TIDIED.lock().entry(name).or_insert_with(|| {
        let name = without_hidden_parameters(name);
        name_of_storage(&name).unwrap_or(name).leak()
    })
}

/// The type of the elements tells which collection they are of.
fn name_of_storage(name: &str) -> Option<String> {
    let element = name.strip_prefix(STORAGE)?.strip_suffix('>')?;
    if element == "tenure::collections::tags::Group" {
        return Some("index of a map or set".to_owned());
    }
    let entry = element.strip_prefix("core::option::Option<tenure::collections::table::Hashed<(");
    let Some(pair) = entry.and_then(|entry| entry.strip_suffix(")>>")) else {
        return Some(format!("tenure::GcVec<{element}> elements"));
    };
    Some(match (pair.starts_with("tenure::weak::edge::Edge"), pair.strip_suffix(", ()")) {
        (false, None) => format!("tenure::GcMap<{pair}> entries"),
        (false, Some(key)) => format!("tenure::GcSet<{key}> entries"),
        (true, None) => "tenure::FinalizationQueue entries".to_owned(),
        (true, Some(_)) => "tenure::WeakMap or InternSet entries".to_owned(),
    })
}

fn without_hidden_parameters(name: &str) -> String {
    let mut tidy = String::new();
    // For each `<` that is open, whether it is a cell's.
    let mut open = Vec::new();
    for (at, c) in name.char_indices() {
        // Neither an arrow nor a `char` argument opens or closes a list.
        let is_bracket =
            !(tidy.ends_with('-') || tidy.ends_with('\'') && name[at + c.len_utf8()..].starts_with('\''));
        if c == '>' && is_bracket && open.pop() == Some(true) {
            tidy.truncate(tidy.rfind(',').unwrap_or(tidy.len()));
        }
        tidy.push(c);
        if c == '<' && is_bracket {
            open.push(tidy.ends_with(CELL));
        }
    }
    tidy
}

#[test]
fn only_the_hidden_parameters_are_left_out() {
    use crate::GcRefCell;
    struct Tag<const C: char>;
    type Inner = (u8, fn() -> Tag<'>'>, Tag<'<'>, Result<u8, ()>);

    let inner = std::any::type_name::<Inner>();
    assert_eq!(type_name::<[GcRefCell<GcRefCell<Inner>>]>(), format!("[{CELL}{CELL}{inner}>>]"));
    assert_eq!(type_name::<Inner>(), inner);
}
