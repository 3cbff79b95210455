//! Heap dumps, in the `.heapsnapshot` format of Chrome DevTools.
//!
//! The format wants its counts first, then all nodes, then all edges, so the heap is walked three times.
//! Nothing is kept for each object but a bit.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use super::sink::{WithinLimit, naming};
use super::types::TypeTable;
use crate::collect::Live;
use crate::object::{Ephemeron, Object};
use crate::os::{Address, WORD};
use crate::space::{BLOCK, BLOCKS, REGION, Watcher, block_index};

const META: &str = r#"{"node_fields":["type","name","id","self_size","edge_count"],
"node_types":[["hidden","array","string","object","code","closure","regexp","number","native","synthetic"],"string","number","number","number"],
"edge_fields":["type","name_or_index","to_node"],
"edge_types":[["context","element","property","internal","hidden","shortcut","weak"],"string_or_number","node"]}"#;
const NODE_FIELDS: usize = 5;
const OBJECT: u8 = 3;
const SYNTHETIC: u8 = 9;
const ELEMENT: u8 = 1;
const INTERNAL: u8 = 3;
const WEAK: u8 = 6;

/// The string table starts with these, and goes on with the synthetic nodes' names and then the types'.
const EDGE_NAMES: [&str; 2] = ["weak reference", "kept for this key by a weak map"];

/// A new file, which is removed again unless a whole dump reaches it.
pub(crate) struct DumpFile {
    file: File,
    path: PathBuf,
    is_whole: bool,
}

impl DumpFile {
    /// Refusing what exists also rules out a pipe, whose reader could hold up the pause.
    pub fn create(path: &Path) -> io::Result<DumpFile> {
        let file = File::create_new(path).map_err(|error| naming(path, error))?;
        Ok(DumpFile { file, path: path.to_owned(), is_whole: false })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns the number of objects.
    pub fn write(&mut self, snapshot: &Live<'_>) -> io::Result<usize> {
        let (graph, mut out) =
            (Graph::survey(snapshot), BufWriter::with_capacity(256 << 10, WithinLimit(&self.file)));
        graph.write(&mut out).and_then(|()| out.flush()).map_err(|error| naming(&self.path, error))?;
        self.is_whole = true;
        Ok(graph.positions.count)
    }
}

impl Drop for DumpFile {
    fn drop(&mut self) {
        if !self.is_whole {
            let _ = fs::remove_file(&self.path);
        }
    }
}

#[derive(Clone, Copy)]
enum Edge {
    Strong(Address),
    Weak(Address),
    /// From the key of a weak map to its value, which lives as long as the key does.
    Ephemeral(Address),
}

/// Passes on the edges of one node, and adds up what it owns.
struct Edges<F> {
    each: F,
    owned: usize,
    /// The key and value, if the node is an entry of a weak map.
    entry: Option<(Address, Address)>,
}

impl<F: FnMut(Edge)> Watcher for Edges<F> {
    fn edge(&mut self, target: &mut Address) {
        (self.each)(Edge::Strong(*target));
    }

    fn ephemeron(&mut self, ephemeron: Ephemeron) {
        let fields = ephemeron.get();
        fields.key.into_iter().chain(fields.value).for_each(|target| (self.each)(Edge::Weak(target)));
        self.entry = fields.key.zip(fields.value);
    }
}

/// The nodes that hold objects or edges to them. Two more come first: the root, and `(GC roots)`.
#[derive(Clone, Copy)]
enum Node {
    RootGroup(usize),
    Object(Object),
}

struct Graph<'a> {
    snapshot: &'a Live<'a>,
    groups: usize,
    positions: Positions,
    values_by_key: HashMap<Address, Vec<Address>>,
    edge_count: usize,
}

impl<'a> Graph<'a> {
    fn survey(snapshot: &'a Live<'a>) -> Graph<'a> {
        let groups = snapshot.root_groups().len();
        let positions = Positions::of(snapshot.objects().map(Object::address));
        let mut graph = Graph { snapshot, groups, positions, values_by_key: HashMap::new(), edge_count: 0 };
        let (mut edge_count, mut values_by_key) = (1 + groups, HashMap::<_, Vec<_>>::new());
        for node in graph.nodes() {
            if let Some((key, value)) = graph.scan(node, |_| edge_count += 1).entry {
                values_by_key.entry(key).or_default().push(value);
                edge_count += 1;
            }
        }
        (graph.edge_count, graph.values_by_key) = (edge_count, values_by_key);
        graph
    }

    fn nodes(&self) -> impl Iterator<Item = Node> {
        (0..self.groups).map(Node::RootGroup).chain(self.snapshot.objects().map(Node::Object))
    }

    fn scan<F: FnMut(Edge)>(&self, node: Node, each: F) -> Edges<F> {
        let mut edges = Edges { each, owned: 0, entry: None };
        edges.owned = match node {
            Node::RootGroup(index) => {
                self.snapshot.scan_roots(&self.snapshot.root_groups()[index], &mut edges)
            }
            Node::Object(object) => {
                let owned = self.snapshot.scan(object, &mut edges);
                let values = self.values_by_key.get(&object.address()).into_iter().flatten();
                values.for_each(|&value| (edges.each)(Edge::Ephemeral(value)));
                owned
            }
        };
        edges
    }

    fn write(&self, out: &mut impl Write) -> io::Result<()> {
        let (nodes, edges) = (2 + self.groups + self.positions.count, self.edge_count);
        write!(out, r#"{{"snapshot":{{"meta":{META},"node_count":{nodes},"edge_count":{edges},"#)?;
        write!(out, "\"trace_function_count\":0}},\n\"nodes\":[")?;
        let types = self.write_nodes(out)?;
        write!(out, "],\n\"edges\":[")?;
        self.write_edges(out)?;
        write!(out, "],\n\"strings\":[")?;
        self.write_strings(out, &types)?;
        writeln!(out, "]}}")
    }

    fn write_nodes(&self, out: &mut impl Write) -> io::Result<TypeTable> {
        let name_of_node = |position: usize| EDGE_NAMES.len() + position;
        write!(
            out,
            "{SYNTHETIC},{},1,0,1\n,{SYNTHETIC},{},3,0,{}\n",
            name_of_node(0),
            name_of_node(1),
            self.groups
        )?;
        let mut types = TypeTable::default();
        for (position, node) in (2..).zip(self.nodes()) {
            let mut edges = 0;
            let owned = self.scan(node, |_| edges += 1).owned;
            let (kind, name, size) = match node {
                Node::RootGroup(_) => (SYNTHETIC, name_of_node(position), 0),
                Node::Object(object) => {
                    (OBJECT, name_of_node(2 + self.groups) + types.index_of(object), object.size())
                }
            };
            // Readers keep only 32 bits.
            let size = (size + owned).min(u32::MAX as usize);
            writeln!(out, ",{kind},{name},{},{size},{edges}", position * 2 + 1)?;
        }
        Ok(types)
    }

    fn write_edges(&self, out: &mut impl Write) -> io::Result<()> {
        writeln!(out, "{ELEMENT},0,{NODE_FIELDS}")?;
        for group in 0..self.groups {
            writeln!(out, ",{ELEMENT},{group},{}", (2 + group) * NODE_FIELDS)?;
        }
        self.nodes().try_for_each(|node| {
            let (mut written, mut index) = (Ok(()), 0);
            self.scan(node, |edge| {
                let (kind, name, target) = match edge {
                    Edge::Strong(target) => (ELEMENT, index, target),
                    Edge::Weak(target) => (WEAK, 0, target),
                    Edge::Ephemeral(target) => (INTERNAL, 1, target),
                };
                index += 1;
                if written.is_ok() {
                    let offset = (2 + self.groups + self.positions.get(target)) * NODE_FIELDS;
                    written = writeln!(out, ",{kind},{name},{offset}");
                }
            });
            written
        })
    }

    fn write_strings(&self, out: &mut impl Write, types: &TypeTable) -> io::Result<()> {
        let groups = self.snapshot.root_groups().iter();
        let groups = groups
            .map(|group| group.thread.map_or("(Globals)".to_owned(), |name| format!("(Thread {name})")));
        let fixed = EDGE_NAMES.into_iter().chain(["", "(GC roots)"]).map(str::to_owned);
        let strings = fixed.chain(groups).chain(types.names().iter().map(|&name| name.to_owned()));
        write!(out, "{}", strings.map(|text| json_string(&text)).collect::<Vec<_>>().join(",\n"))
    }
}

/// In plain ASCII, because readers decode the file in pieces.
fn json_string(text: &str) -> String {
    let escape = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ b' '..=b'~') if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    format!("\"{}\"", text.encode_utf16().map(escape).collect::<String>())
}

/// The position of each object in address order.
#[derive(Default)]
struct Positions {
    /// The regions that have objects, in order.
    regions: Vec<Address>,
    /// For each block of those: the objects before it, and a bit where one starts.
    blocks: Vec<(usize, u64)>,
    count: usize,
}

impl Positions {
    fn of(addresses: impl Iterator<Item = Address>) -> Positions {
        let mut positions = Positions::default();
        for address in addresses {
            if positions.regions.last() != Some(&address.align_down(REGION)) {
                positions.regions.push(address.align_down(REGION));
            }
            let (block, bit) = Self::locate(positions.regions.len() - 1, address);
            positions.blocks.resize(block + 1, (positions.count, 0));
            positions.blocks[block].1 |= bit;
            positions.count += 1;
        }
        positions
    }

    fn get(&self, address: Address) -> usize {
        let (block, bit) = Self::locate(self.regions.partition_point(|&start| start <= address) - 1, address);
        let (before, starts) = self.blocks[block];
        before + (starts & (bit - 1)).count_ones() as usize
    }

    fn locate(region: usize, address: Address) -> (usize, u64) {
        (region * BLOCKS + block_index(address), 1 << (address.get() % BLOCK / WORD))
    }
}
