//! Heap dumps, in the `.heapsnapshot` format of Chrome DevTools.
//!
//! The format wants its counts first, then all nodes, then all edges, so the heap is walked three times.
//! Nothing is kept for each object but a bit.
//!
//! The nodes are, in order: the root, `(GC roots)`, each group of roots, each type of root in each group,
//! and the objects. `root_counts` is an addition to the format: how many roots each node before the objects stands for.

mod graph;
mod positions;
mod strings;

use std::io::{self, Write};

use self::graph::{Edge, Graph};
use self::strings::Strings;
use super::NewFile;
use super::holdings::Holdings;
use super::types::TypeTable;
use crate::collect::Live;

const META: &str = r#"{"node_fields":["type","name","id","self_size","edge_count"],
"node_types":[["hidden","array","string","object","code","closure","regexp","number","native","synthetic"],"string","number","number","number"],
"edge_fields":["type","name_or_index","to_node"],
"edge_types":[["context","element","property","internal","hidden","shortcut","weak"],"string_or_number","node"],
"trace_function_info_fields":["function_id","name","script_name","script_id","line","column"],
"trace_node_fields":["id","function_info_index","count","size","children"],
"sample_fields":["timestamp_us","last_assigned_id"],
"location_fields":["object_index","script_id","line","column"]}"#;
/// VS Code's reader needs these, and DevTools' needs them in this order.
const UNUSED_PARTS: &str = r#""trace_function_infos":[],"trace_tree":[],"samples":[],"locations":[]"#;
const NODE_FIELDS: usize = 5;
const OBJECT: u8 = 3;
const SYNTHETIC: u8 = 9;
const ELEMENT: u8 = 1;
const PROPERTY: u8 = 2;
const INTERNAL: u8 = 3;
const WEAK: u8 = 6;

/// Returns the number of objects.
pub(crate) fn write_dump(file: &mut NewFile, live: &Live<'_>) -> io::Result<usize> {
    let mut strings = Strings::default();
    let holdings = Holdings::of(live);
    let graph = Graph::survey(&holdings, &mut strings);
    let first_object = 2 + graph.groups.len() + graph.root_types().count();
    file.fill(|out| Writer { out, graph: &graph, strings, first_object, written: 0 }.write())?;
    Ok(graph.positions.count)
}

struct Writer<'a, W> {
    out: W,
    graph: &'a Graph<'a>,
    strings: Strings,
    /// The position of its node.
    first_object: usize,
    /// The records so far in the list that is open.
    written: usize,
}

impl<W: Write> Writer<'_, W> {
    fn write(mut self) -> io::Result<()> {
        let nodes = self.first_object + self.graph.positions.count;
        let from_roots: usize = self.graph.root_types().map(|roots| roots.pointers.len()).sum();
        // Each node before the objects has one edge to it, but for the first.
        let edges = self.first_object - 1 + from_roots + self.graph.object_edges;
        write!(self.out, r#"{{"snapshot":{{"meta":{META},"node_count":{nodes},"edge_count":{edges},"#)?;
        let counts = self.graph.root_types().map(|roots| roots.count);
        let counts: Vec<_> = std::iter::repeat_n(0, 2 + self.graph.groups.len()).chain(counts).collect();
        write!(self.out, "\"root_counts\":{counts:?},")?;
        write!(self.out, "\"trace_function_count\":0}},\n\"nodes\":[")?;
        self.write_nodes()?;
        write!(self.out, "],\n\"edges\":[")?;
        self.written = 0;
        self.write_edges()?;
        write!(self.out, "],\n{UNUSED_PARTS},\n\"strings\":[")?;
        self.strings.write(&mut self.out)?;
        writeln!(self.out, "]}}")
    }

    fn write_nodes(&mut self) -> io::Result<()> {
        let graph = self.graph;
        let tops = [("", 0, 1), ("(GC roots)", 0, graph.groups.len())];
        let groups = graph.groups.iter().map(|group| (&*group.name, 0, group.types.len()));
        let root_types = graph.root_types().map(|roots| (&*roots.name, roots.owned, roots.pointers.len()));
        for (name, size, edges) in tops.into_iter().chain(groups).chain(root_types) {
            let name = self.strings.add(name.to_owned());
            self.write_node(SYNTHETIC, name, size, edges)?;
        }
        let (mut types, mut names) = (TypeTable::default(), Vec::new());
        for object in graph.holdings.objects() {
            let index = types.index_of(object);
            if index == names.len() {
                names.push(self.strings.intern(&[types.names()[index]]));
            }
            let mut edges = 0;
            let owned = graph.scan(object, |_| edges += 1).owned;
            self.write_node(OBJECT, names[index], object.size() + owned, edges)?;
        }
        Ok(())
    }

    fn write_edges(&mut self) -> io::Result<()> {
        let (graph, first_object) = (self.graph, self.first_object);
        // Down to the types of roots, the nodes are a tree in breadth-first order.
        let children =
            [1, graph.groups.len()].into_iter().chain(graph.groups.iter().map(|it| it.types.len()));
        for (index, child) in children.flat_map(|count| 0..count).zip(1..) {
            self.write_edge(ELEMENT, index, child)?;
        }
        let node_of = |target| first_object + graph.positions.get(target);
        for roots in graph.root_types() {
            for (index, &(target, field)) in roots.pointers.iter().enumerate() {
                let (kind, name) = field.map_or((ELEMENT, index), |name| (PROPERTY, name as usize));
                self.write_edge(kind, name, node_of(target))?;
            }
        }
        graph.holdings.objects().try_for_each(|object| {
            let (mut result, mut index) = (Ok(()), 0);
            graph.scan(object, |edge| {
                let (kind, name, target) = match edge {
                    Edge::Strong(target, []) => (ELEMENT, index, target),
                    Edge::Strong(target, path) => (PROPERTY, self.strings.intern(path), target),
                    Edge::Weak(target) => (WEAK, self.strings.intern(&["weak reference"]), target),
                    Edge::Ephemeral(target) => {
                        (INTERNAL, self.strings.intern(&["kept for this key by a weak map"]), target)
                    }
                };
                index += 1;
                if result.is_ok() {
                    result = self.write_edge(kind, name, node_of(target));
                }
            });
            result
        })
    }

    fn write_node(&mut self, kind: u8, name: usize, size: usize, edges: usize) -> io::Result<()> {
        // V8's ids are odd. Readers keep only 32 bits of a size.
        let (id, size, comma) = (self.written * 2 + 1, size.min(u32::MAX as usize), self.next_record());
        writeln!(self.out, "{comma}{kind},{name},{id},{size},{edges}")
    }

    fn write_edge(&mut self, kind: u8, name: usize, node: usize) -> io::Result<()> {
        let comma = self.next_record();
        writeln!(self.out, "{comma}{kind},{name},{}", node * NODE_FIELDS)
    }

    /// Counts a record, and returns what goes before it.
    fn next_record(&mut self) -> &'static str {
        self.written += 1;
        if self.written == 1 { "" } else { "," }
    }
}
