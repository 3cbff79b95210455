//! Stats, logs, histograms and dumps of a real heap.

use std::path::Path;
use std::{fs, io, thread};

use serde_json::Value;
use tenure::{Gc, GcRefCell, OutOfMemoryKind, Trace};

use crate::load::heap as new_heap;

#[derive(Trace)]
struct Node<'gc> {
    next: Option<Gc<'gc, Node<'gc>>>,
    payload: Vec<u8>,
}

const NODE_SIZE: usize = 8 + size_of::<Node>();
const ROOT_SIZE: usize = 2 * size_of::<usize>() + 24;

fn list(m: &tenure::Mutator, length: usize, payload: usize) -> Option<Gc<'_, Node<'_>>> {
    (0..length).fold(None, |next, _| Some(Gc::new(m, Node { next, payload: vec![0; payload] })))
}

/// Each node's name, size, and the positions of the nodes that it points to.
fn read_dump(path: &Path) -> Vec<(String, usize, Vec<usize>)> {
    let dump: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    let numbers = |key: &str| serde_json::from_value::<Vec<usize>>(dump[key].clone()).unwrap();
    let (nodes, edges) = (numbers("nodes"), numbers("edges"));
    assert_eq!(dump["snapshot"]["node_count"], nodes.len() / 5);
    assert_eq!(dump["snapshot"]["edge_count"], edges.len() / 3);
    let mut targets = edges.chunks(3).map(|edge| edge[2] / 5);
    let name = |index: usize| dump["strings"][index].as_str().unwrap().to_owned();
    let nodes = nodes
        .chunks(5)
        .map(|node| (name(node[1]), node[3], targets.by_ref().take(node[4]).collect()))
        .collect();
    assert_eq!(targets.next(), None);
    nodes
}

#[test]
fn stats_follow_allocation_and_promotion() {
    let heap = new_heap("-Xmn8m -XX:-UseTLAB -XX:MaxTenuringThreshold=1");
    heap.enter(|m| {
        let _kept = m.root(list(m, 10, 100));
        list(m, 5, 0);
        assert_eq!((m.stats().allocated, m.stats().collections()), (15 * NODE_SIZE as u64, 0));
        m.collect_minor();
        assert_eq!((m.stats().ages[1], m.stats().used()), (10 * NODE_SIZE, 10 * NODE_SIZE));
        m.collect_minor();
        m.collect_full();
    });
    let stats = heap.stats();
    assert_eq!((stats.allocated, stats.promoted), (15 * NODE_SIZE as u64, 10 * NODE_SIZE as u64));
    assert_eq!((stats.young_collections, stats.full_collections, stats.off_heap), (2, 1, 1000));
    assert_eq!(stats.pauses.total(), stats.young_time + stats.full_time);
    assert_eq!(stats.pauses.percentile(100.0), stats.pauses.max());
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn every_collection_of_every_thread_is_logged_once() {
    let directory = crate::fixtures::scratch();
    let path = directory.path().join("gc.log");
    let heap = new_heap(&format!("-Xlog:gc:file=\"{}\":none", path.display()));
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| heap.enter(|m| (0..50).for_each(|_| m.collect_minor())));
        }
    });
    let id =
        |line: &str| line.strip_prefix("GC(")?.split_once(") Pause Young (System.gc()) ")?.0.parse().ok();
    let mut ids: Vec<Option<u32>> = fs::read_to_string(path).unwrap().lines().skip(1).map(id).collect();
    ids.sort();
    assert_eq!(ids, (0..200).map(Some).collect::<Vec<_>>());
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn a_log_that_cannot_be_written_does_not_stop_the_program() {
    let directory = crate::fixtures::scratch();
    let full_disk = cfg!(target_os = "linux").then(|| "/dev/full".into());
    for path in [directory.path().join("missing/gc.log")].into_iter().chain(full_disk) {
        let heap = new_heap(&format!("-Xlog:gc*:file=\"{}\"", path.display()));
        heap.enter(|m| m.collect_full());
        assert_eq!(heap.stats().full_collections, 1);
    }
}

#[test]
fn a_histogram_counts_what_is_alive_largest_first() {
    for flags in ["", "-XX:+FullGCALot", "-XX:+UseConcMarkSweepGC", "-XX:+UseParallelGC"] {
        let heap = new_heap(flags);
        assert_eq!(heap.histogram().types(), []);
        let _kept = heap.enter(|m| {
            list(m, 50, 9);
            m.root((list(m, 3, 1000), Gc::from_str(m, "eight by")))
        });
        for _ in 0..2 {
            let histogram = heap.histogram();
            let rows: Vec<_> =
                histogram.types().iter().map(|row| (row.name, row.count, row.bytes, row.off_heap)).collect();
            assert_eq!(
                rows,
                [
                    (std::any::type_name::<Node>(), 3, 3 * NODE_SIZE, 3000),
                    ("(roots)", 1, 0, ROOT_SIZE),
                    ("str", 1, 24, 0)
                ],
                "{flags}"
            );
            assert!(histogram.to_string().lines().last().unwrap().starts_with("Total           5"));
        }
    }
}

#[test]
#[cfg_attr(target_family = "wasm", ignore = "needs threads")]
fn a_dump_has_the_graph_under_its_threads_and_names_stay_text() {
    let directory = crate::fixtures::scratch();
    let (heap, path) = (new_heap(""), directory.path().join("a.heapsnapshot"));
    let name = "\"]}\\\n\u{1b}<é😀>";
    let _global = heap.enter(|m| m.global(Gc::new(m, 7_u64)));
    let work = || {
        heap.enter(|m| {
            list(m, 50, 9);
            let _kept = m.root(list(m, 300, 10));
            m.dump(&path).unwrap();
        });
    };
    thread::scope(|scope| _ = thread::Builder::new().name(name.to_owned()).spawn_scoped(scope, work));

    let nodes = read_dump(&path);
    let chain_from = |group: &str| {
        let first = nodes[1].2.iter().map(|&group| &nodes[group]).find(|node| node.0 == group);
        let chain = std::iter::successors(first, |node| node.2.first().map(|&next| &nodes[next]));
        chain.skip(2).map(|node| (&*node.0, node.1)).collect::<Vec<_>>()
    };
    assert_eq!(chain_from("(Globals)"), [("u64", 16)]);
    assert_eq!(
        chain_from(&format!("(Thread {name})")),
        [(std::any::type_name::<Node>(), NODE_SIZE + 10); 300]
    );
    assert_eq!(nodes.iter().filter(|node| node.1 > 0).count(), 301 + 2);
}

#[derive(Trace)]
enum Shape<'gc> {
    Dot(Gc<'gc, u8>),
    Line(Gc<'gc, u8>, Gc<'gc, u8>),
    Group { r#in: Vec<Shape<'gc>> },
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn a_dump_names_fields_and_variants_and_groups_roots_by_type() {
    let directory = crate::fixtures::scratch();
    let path = directory.path().join("a.heapsnapshot");
    new_heap("").enter(|m| {
        let byte = Gc::new(m, 0_u8);
        let deep = (0..10).fold(Shape::Dot(byte), |inner, _| Shape::Group { r#in: vec![inner] });
        let shapes =
            Gc::from_iter(m, [Shape::Line(byte, byte), Shape::Group { r#in: vec![Shape::Dot(byte)] }, deep]);
        let node = Node { next: list(m, 1, 0), payload: vec![0; 70] };
        let _roots = (m.root(byte), m.root(node), m.root(shapes), m.root(byte), m.global(byte));
        m.dump(&path).unwrap();
    });

    let dump: Value = serde_json::from_slice(&fs::read(&path).unwrap()).unwrap();
    let edges = dump["edges"].as_array().unwrap().chunks(3).filter(|edge| edge[0] == 2);
    let fields: Vec<_> = edges.map(|edge| &dump["strings"][edge[1].as_u64().unwrap() as usize]).collect();
    assert_eq!(fields, ["next", "Line.0", "Line.1", "Group.in.Dot", &["Group.in"; 4].join(".")]);

    let nodes = read_dump(&path);
    let roots = |name: String| nodes.iter().find(|node| node.0 == name).map(|node| (node.1, node.2.len()));
    let pointer = std::any::type_name::<Gc<u8>>();
    assert_eq!(roots(format!("Root<{pointer}>")), Some((2 * ROOT_SIZE, 2)));
    assert_eq!(roots(format!("Global<{pointer}>")), Some((ROOT_SIZE + 4 * size_of::<usize>(), 1)));
    let slot = if size_of::<Node>() > 24 { ROOT_SIZE + 40 } else { ROOT_SIZE };
    assert_eq!(roots(format!("Root<{}>", std::any::type_name::<Node>())), Some((slot + 70, 1)));
}

#[test]
fn a_cell_is_named_as_it_is_written() {
    new_heap("").enter(|m| {
        let cell = m.root(Gc::new(m, GcRefCell::new(0_u8)));
        assert!(Gc::type_name(Gc::erase(cell.get(m))).ends_with("::GcRefCell<u8>"));
        assert_eq!(m.histogram().get::<GcRefCell<u8>>().unwrap().count, 1);
    });
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn a_dump_overwrites_nothing_and_its_errors_name_the_file() {
    let directory = crate::fixtures::scratch();
    let (heap, path) = (new_heap(""), directory.path().join("precious"));
    fs::write(&path, "data").unwrap();
    assert_eq!(heap.dump(&path).unwrap_err().kind(), io::ErrorKind::AlreadyExists);
    assert_eq!(fs::read(&path).unwrap(), b"data");
    assert!(heap.dump(path.join("inside")).unwrap_err().to_string().contains("inside"));
}

fn run_out_of_memory_twice(dump_path: &Path) {
    let heap = new_heap(&format!(
        "-Xmx2m -XX:+HeapDumpOnOutOfMemoryError -XX:HeapDumpPath=\"{}\"",
        dump_path.display()
    ));
    for _ in 0..2 {
        heap.enter(|m| {
            let mut kept = m.root(Vec::<Gc<[u8; 4088]>>::new());
            let error = loop {
                match Gc::try_new(m, [0_u8; 4088]) {
                    Ok(page) => kept.borrow_mut(m).push(page),
                    Err(error) => break error,
                }
                m.safepoint();
            };
            assert_eq!(error.kind(), OutOfMemoryKind::HeapSpace);
        });
    }
}

#[test]
#[cfg_attr(target_os = "unknown", ignore = "needs files or a clock")]
fn each_heaps_first_out_of_memory_is_dumped_with_its_roots() {
    let directory = crate::fixtures::scratch();
    run_out_of_memory_twice(directory.path());
    run_out_of_memory_twice(directory.path());
    assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
    for suffix in ["", ".2"] {
        let nodes = read_dump(&directory.path().join(format!(
            "tenure_pid{}{suffix}.heapsnapshot",
            if cfg!(target_family = "wasm") { 1 } else { std::process::id() }
        )));
        assert!(nodes.iter().filter(|node| node.0 == "[u8; 4088]").count() >= 512);
    }
    run_out_of_memory_twice(&directory.path().join("missing/oom.heapsnapshot"));
}
