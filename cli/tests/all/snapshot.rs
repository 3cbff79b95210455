//! `tenure retained` and `tenure why`.

use std::fs;
use std::path::Path;

use tempfile::TempDir;
use tenure::{FinalizationQueue, Gc, GcMap, GcSet, GcVec, Heap, HeapConfig, Trace, Weak, WeakMap};

use crate::{assert_has, failure, success, tenure};

/// With its header, exactly 1 KiB.
#[derive(Trace)]
struct Page([u8; 1016]);

#[derive(Trace)]
struct Link<'gc> {
    next: Option<Gc<'gc, Link<'gc>>>,
    page: Gc<'gc, Page>,
}

#[derive(Trace)]
struct Cache<'gc> {
    history: Option<Gc<'gc, Link<'gc>>>,
    newest: Gc<'gc, Page>,
    watched: Weak<'gc, Page>,
    notes: WeakMap<'gc, Page, Vec<u8>>,
}

/// A directory with the dump `a`. A list holds 100 pages, and a weak map keeps 50 KiB for the oldest.
fn dump() -> TempDir {
    let directory = tempfile::tempdir().unwrap();
    Heap::new(HeapConfig::default()).unwrap().enter(|m| {
        let pages: Vec<_> = (0..100).map(|_| Gc::new(m, Page([0; 1016]))).collect();
        let history = pages.iter().fold(None, |next, &page| Some(Gc::new(m, Link { next, page })));
        let notes = WeakMap::new();
        notes.insert(m, pages[0], vec![0; 50 << 10]);
        let _cache = m.root(Cache { history, newest: pages[99], watched: Weak::new(m, pages[50]), notes });
        m.dump(directory.path().join("a")).unwrap();
    });
    directory
}

/// With single spaces, and without this module's name.
fn run(directory: &(impl AsRef<Path> + ?Sized), arguments: &[&str]) -> String {
    let text = success(tenure(arguments).current_dir(directory)).replace("all::snapshot::", "");
    text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n").collect()
}

#[test]
fn retained_names_the_field_that_holds_the_most() {
    let text = run(&dump(), &["retained", "a"]);
    // The newest page has a second path, so the list does not retain it. No weak pointer retains anything.
    let holders = "153 KiB 100% 1 Root<Cache>
151 KiB 99% 100 .history → Link, and on through Link.next
149 KiB 98% 99 .page → Page
50.0 KiB 33% 1 (kept for this key by a weak map) → Vec<u8>
";
    assert_has(&text, holders);
    assert_has(&text, "151 KiB 99% 100 2.34 KiB Link\n150 KiB 98% 100 100 KiB Page\n");
}

#[test]
fn why_groups_the_paths_to_a_type() {
    let directory = dump();
    let text = run(&directory, &["why", "a", "page", "--min", "0"]);
    assert_has(&text, "Page: 100 objects, 100 KiB.");
    assert_has(&text, "Root<Cache>\n.history → Link, and on through Link.next\n.page → Page\n\n1 object, ");
    assert!(text.contains("99 objects, 99.0 KiB (99%)") && text.ends_with(".newest → Page\n"), "{text}");
    assert_has(
        &run(&directory, &["why", "a", "Page", "--min", "5%"]),
        "1 object, 1.00 KiB (1%) by other paths",
    );

    let missing = failure(tenure(&["why", "a", "Book"]).current_dir(&directory));
    assert_has(&missing, "no object of type `Book`; its largest types are: all::snapshot::Page;");
}

#[test]
fn leaked_roots_are_counted_and_the_profiler_is_left_out() {
    let directory = tempfile::tempdir().unwrap();
    let profiled = "-XX:+ProfileAllocations -XX:AllocationSampleInterval=1".parse().unwrap();
    Heap::new(profiled).unwrap().enter(|m| {
        let text = Gc::from_str(m, "config");
        let _globals: Vec<_> = (0..2048).map(|_| m.global(text)).collect();
        let _roots: Vec<_> = (0..1024).map(|_| m.root(Page([0; 1016]))).collect();
        m.dump(directory.path().join("a")).unwrap();
        let histogram = m.histogram();
        let rows: Vec<_> =
            histogram.types().iter().map(|row| (row.name, row.count, row.off_heap >> 10)).collect();
        assert_eq!(rows, [("(roots)", 3072, 1056 + 144), ("str", 1, 0)]);
    });
    let text = run(&directory, &["retained", "a", "--min", "0"]);
    for part in [" in 1 object,", "1.03 MiB 88% 1024 Root<Page>", "144 KiB 12% 2048 Global<Gc<str>>"] {
        assert_has(&text, part);
    }
    assert!(!text.contains("Samples"), "{text}");
    assert_has(&run(&directory, &["why", "a", "str"]), "Global<Gc<str>> (2048 of them)\n");
}

#[test]
fn a_collection_goes_by_the_name_that_the_program_uses() {
    #[derive(Trace)]
    struct All<'gc> {
        list: GcVec<'gc, u8>,
        map: GcMap<'gc, u8, (u16, ())>,
        set: GcSet<'gc, u8>,
        notes: WeakMap<'gc, u8, u8>,
        queue: FinalizationQueue<'gc, u8>,
    }

    let directory = tempfile::tempdir().unwrap();
    Heap::default().enter(|m| {
        let (key, notes, queue) = (Gc::new(m, 0), WeakMap::new(), FinalizationQueue::new());
        notes.insert(m, key, 1);
        queue.register(m, key, 2);
        let (list, map) = (GcVec::from_iter(m, [1]), GcMap::from_iter(m, [(1, (2, ()))]));
        let _kept = (m.root(All { list, map, set: GcSet::from_iter(m, 0..20), notes, queue }), m.root(key));
        m.dump(directory.path().join("a")).unwrap();
    });
    let text = run(&directory, &["retained", "a", "--min", "0"]);
    for row in [
        ".list → GcVec<u8> elements",
        ".map → GcMap<u8, (u16, ())> entries",
        ".set → GcSet<u8> entries",
        ".set → index of a map or set",
        ".notes → WeakMap or InternSet entries",
        ".queue → FinalizationQueue entries",
    ] {
        assert_has(&text, row);
    }
    assert_has(&run(&directory, &["why", "a", "GcMap"]), ".map → ");
}

#[test]
fn a_file_that_is_not_a_whole_dump_is_an_error() {
    let directory = dump();
    let whole = fs::read_to_string(directory.path().join("a")).unwrap();
    for (text, cause) in [
        (whole[..whole.len() / 2].to_owned(), "it is cut short"),
        ("[0.003s][info][gc] Using Serial".to_owned(), "it is not a heap dump"),
        (whole.replace("\"self_size\"", "\"size\""), "does not know"),
        (whole.replace("\"edges\":[1,0,5", "\"edges\":[1,0,999995"), "damaged"),
        (whole.replace("\"edges\":[1,0,5", "\"edges\":[1,0,5,1,0,5"), "damaged"),
        (whole.replace("\"nodes\":[9,", "\"nodes\":[9,999"), "damaged"),
    ] {
        fs::write(directory.path().join("b"), text).unwrap();
        assert_has(&failure(tenure(&["retained", "b"]).current_dir(&directory)), cause);
    }
}

#[test]
fn names_from_a_dump_stay_text() {
    let directory = dump();
    let path = directory.path().join("a");
    fs::write(&path, fs::read_to_string(&path).unwrap().replace("history", r"\u001b[2J")).unwrap();
    assert_has(&run(&directory, &["retained", "a"]), r".\u{1b}[2J → Link");
}

#[test]
fn an_empty_heap_has_a_dump_too() {
    let directory = tempfile::tempdir().unwrap();
    Heap::new(HeapConfig::default()).unwrap().dump(directory.path().join("a")).unwrap();
    assert_has(&run(&directory, &["retained", "a"]), "0 B in 0 objects");
    assert_has(&failure(tenure(&["why", "a", "str"]).current_dir(&directory)), "no objects");
}

#[test]
fn a_dump_and_a_log_of_the_first_release_are_read_whole() {
    let fixtures = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures");
    let retained = run(fixtures, &["retained", "0.1.0.heapsnapshot"]);
    assert_has(&retained, " in 8 objects");
    assert_has(&retained, "3.12 KiB 97% 3 [] → old::Book\n");
    let why = run(fixtures, &["why", "0.1.0.heapsnapshot", "str"]);
    assert_has(&why, "3 objects, 72 B (100%)\n(Thread main)\n[] → old::Shelf\n[] → old::Book\n[] → str\n");

    let page = run(fixtures, &["report", "0.1.0.log", "-o", "-"]);
    for part in ["4 collections, 1 full", "Concurrent Mark Sweep", "at most 64.0 MiB", "+ Remark", "Inspect"]
    {
        assert_has(&page, part);
    }
    assert!(!page.contains("damaged"));
}
