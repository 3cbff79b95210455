//! A `.heapsnapshot` file as a graph of what keeps what alive. Nothing in the file is trusted.

use std::collections::HashMap;
use std::ops::Range;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

/// Every path starts at this node.
pub const ROOT: u32 = 0;
/// In place of a node that there is not.
pub const NONE: u32 = u32::MAX;

/// A position in [`Graph::strings`]. Equal texts have the same one.
pub type Name = u32;

/// Where in its holder a pointer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Field {
    Named(Name),
    /// An element, or any field in a dump that was written by version 0.1.
    Numbered,
    /// There is no one pointer: several paths lead from the holder to the object.
    Several,
}

#[derive(Clone, Copy)]
pub struct Node {
    pub name: Name,
    pub size: u32,
    /// Not a group of roots.
    pub is_object: bool,
}

/// Weak edges are left out.
#[derive(Default)]
pub struct Graph {
    pub nodes: Vec<Node>,
    pub strings: Vec<String>,
    /// For the first nodes. A dump that was written by version 0.1 has none.
    root_counts: Vec<u32>,
    /// For each node, and one more: where its edges start in the next two.
    edge_starts: Vec<u32>,
    targets: Vec<u32>,
    /// `NONE` if it is numbered.
    fields: Vec<Name>,
}

/// The file's lists of nodes and edges are flat, with one number for each of the fields that `Meta` names.
#[derive(Deserialize)]
struct File {
    snapshot: Header,
    nodes: Vec<u32>,
    edges: Vec<u32>,
    strings: Vec<String>,
}

#[derive(Deserialize)]
struct Header {
    meta: Meta,
    #[serde(default)]
    root_counts: Vec<u32>,
}

#[derive(Deserialize)]
struct Meta {
    node_fields: Vec<String>,
    edge_fields: Vec<String>,
}

// The kinds of node and edge that matter here, by V8's numbers.
const SYNTHETIC: u32 = 9;
const ELEMENT: u32 = 1;
const HIDDEN: u32 = 4;
const WEAK: u32 = 6;

impl Graph {
    pub fn parse(json: Vec<u8>) -> Result<Graph> {
        let file = serde_json::from_slice::<File>(&json).map_err(|error| {
            let why = if error.is_eof() { "it is cut short" } else { "it is not a heap dump" };
            anyhow::Error::new(error).context(why)
        })?;
        drop(json);
        let Meta { node_fields, edge_fields } = &file.snapshot.meta;
        let starts_with =
            |fields: &[String], names: &[&str]| fields.get(..names.len()).is_some_and(|it| it == names);
        ensure!(
            starts_with(node_fields, &["type", "name", "id", "self_size", "edge_count"])
                && starts_with(edge_fields, &["type", "name_or_index", "to_node"]),
            "its nodes or edges have fields that this version does not know"
        );
        Self::from_file(file).context("it is damaged: its nodes, edges and strings do not agree")
    }

    fn from_file(
        File { snapshot: Header { meta, root_counts }, nodes, edges, strings }: File,
    ) -> Option<Graph> {
        let mut first_with_text = HashMap::new();
        let names: Vec<Name> = strings
            .iter()
            .zip(0..)
            .map(|(text, index)| *first_with_text.entry(text).or_insert(index))
            .collect();
        let name = |index: u32| names.get(index as usize).copied();
        let (width, mut edges) = (meta.node_fields.len(), edges.chunks_exact(meta.edge_fields.len()));

        let mut graph = Graph { edge_starts: vec![0], root_counts, ..Graph::default() };
        for node in nodes.chunks(width) {
            let &[kind, type_name, _id, size, edge_count] = node.first_chunk()?;
            graph.nodes.push(Node { name: name(type_name)?, size, is_object: kind != SYNTHETIC });
            for _ in 0..edge_count {
                let &[kind, field, offset] = edges.next()?.first_chunk()?;
                if offset as usize >= nodes.len() || !(offset as usize).is_multiple_of(width) {
                    return None;
                }
                if kind != WEAK {
                    graph.targets.push(offset / width as u32);
                    graph.fields.push(if matches!(kind, ELEMENT | HIDDEN) { NONE } else { name(field)? });
                }
            }
            graph.edge_starts.push(graph.targets.len().try_into().ok()?);
        }
        graph.strings = strings;
        (edges.next().is_none() && !graph.nodes.is_empty()).then_some(graph)
    }

    /// How many objects or roots `node` stands for.
    pub fn count(&self, node: u32) -> u64 {
        let roots = || self.root_counts.get(node as usize).copied().unwrap_or(0).into();
        if self.nodes[node as usize].is_object { 1 } else { roots() }
    }

    fn edge_range(&self, node: u32) -> Range<usize> {
        self.edge_starts[node as usize] as usize..self.edge_starts[node as usize + 1] as usize
    }

    pub fn targets(&self, node: u32) -> &[u32] {
        &self.targets[self.edge_range(node)]
    }

    pub fn edges(&self, node: u32) -> impl Iterator<Item = (Field, u32)> {
        let field = |&name| if name == NONE { Field::Numbered } else { Field::Named(name) };
        self.fields[self.edge_range(node)].iter().map(field).zip(self.targets(node).iter().copied())
    }

    /// A graph of nameless nodes, each with these targets.
    #[cfg(test)]
    pub fn of(targets: &[Vec<u32>]) -> Graph {
        let ends =
            targets.iter().scan(0, |end, list| Some(*end + list.len() as u32).inspect(|it| *end = *it));
        Graph {
            nodes: vec![Node { name: 0, size: 1, is_object: true }; targets.len()],
            strings: vec![String::new()],
            root_counts: Vec::new(),
            edge_starts: [0].into_iter().chain(ends).collect(),
            fields: vec![NONE; targets.concat().len()],
            targets: targets.concat(),
        }
    }
}
