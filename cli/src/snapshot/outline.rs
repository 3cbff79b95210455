//! A tree of millions of objects as a few rows.
//!
//! Objects share a row if the same types and fields lead to them. One whose type is already on its path joins the
//! row that has that type, so a list or a tree of any depth is one row.

use std::collections::{BTreeSet, HashMap};
use std::iter::successors;

use super::graph::{Field, Graph, Name, ROOT};
use super::tree::Tree;

pub struct Row {
    /// An earlier row.
    pub parent: Option<usize>,
    pub field: Field,
    pub name: Name,
    pub is_object: bool,
    pub count: u64,
    pub bytes: u64,
    /// The types and fields, in this row or below it, that lead to more of its objects.
    pub loops: BTreeSet<(Name, Field)>,
}

/// The first row is the root's.
pub struct Outline(pub Vec<Row>);

impl Outline {
    pub fn of(graph: &Graph, tree: &Tree) -> Outline {
        let mut outline = Outline(Vec::new());
        outline.add(graph, None, Field::Numbered, ROOT);
        let (fields, mut rows, mut known_steps) =
            (tree.fields(graph), vec![0; graph.nodes.len()], HashMap::new());
        for &node in &tree.order[1..] {
            let index = node as usize;
            let (parent, field) = (rows[tree.parents[index] as usize], fields[index]);
            let step = known_steps.entry((parent, field, graph.nodes[index].name));
            rows[index] = *step.or_insert_with(|| outline.step(graph, parent as usize, field, node) as u32);
            let row = &mut outline.0[rows[index] as usize];
            row.count += graph.count(node);
            row.bytes += u64::from(graph.nodes[index].size);
        }
        outline
    }

    /// From `row` up to the root.
    pub fn path(&self, row: usize) -> impl Iterator<Item = usize> {
        successors(Some(row), |&row| self.0[row].parent)
    }

    /// The row for `node`, and for all others of its type that `field` of `parent` leads to.
    fn step(&mut self, graph: &Graph, parent: usize, field: Field, node: u32) -> usize {
        let name = graph.nodes[node as usize].name;
        let Some(earlier) = self.path(parent).find(|&row| self.0[row].name == name) else {
            return self.add(graph, Some(parent), field, node);
        };
        let holder = self.0[parent].name;
        self.0[earlier].loops.insert((holder, field));
        earlier
    }

    fn add(&mut self, graph: &Graph, parent: Option<usize>, field: Field, node: u32) -> usize {
        let (name, is_object) = (graph.nodes[node as usize].name, graph.nodes[node as usize].is_object);
        self.0.push(Row { parent, field, name, is_object, count: 0, bytes: 0, loops: BTreeSet::new() });
        self.0.len() - 1
    }
}
