//! The two ways of giving each object one holder.

use super::dominators::dominators;
use super::graph::{Field, Graph, NONE, ROOT};

pub struct Tree {
    /// The nodes that can be reached, with each after its parent.
    pub order: Vec<u32>,
    /// By node. `NONE` for the root.
    pub parents: Vec<u32>,
}

impl Tree {
    /// A node's parent is the one before it on a shortest path from the root.
    pub fn of_shortest_paths(graph: &Graph) -> Tree {
        let (mut order, mut parents, mut visited) = (vec![ROOT], vec![NONE; graph.nodes.len()], 0);
        while let Some(&node) = order.get(visited) {
            visited += 1;
            for &target in graph.targets(node) {
                if parents[target as usize] == NONE && target != ROOT {
                    parents[target as usize] = node;
                    order.push(target);
                }
            }
        }
        Tree { order, parents }
    }

    /// A node's parent is the last one that every path from the root goes through. So what is below a node is
    /// what would be freed with it.
    pub fn of_dominators(graph: &Graph) -> Tree {
        let (order, parents) = dominators(graph);
        Tree { order, parents }
    }

    /// By node: a field of its parent that points to it.
    pub fn fields(&self, graph: &Graph) -> Vec<Field> {
        let mut fields = vec![Field::Several; graph.nodes.len()];
        for node in 0..graph.nodes.len() as u32 {
            for (field, target) in graph.edges(node) {
                if self.parents[target as usize] == node && fields[target as usize] == Field::Several {
                    fields[target as usize] = field;
                }
            }
        }
        fields
    }

    /// By node: the sum of `value` over it and all below it.
    fn sums(&self, value: impl Fn(usize) -> u64) -> Vec<u64> {
        let mut sums: Vec<_> = (0..self.parents.len()).map(value).collect();
        for &node in self.order[1..].iter().rev() {
            sums[self.parents[node as usize] as usize] += sums[node as usize];
        }
        sums
    }

    /// By name: the bytes of the nodes that have it and of all below them, counted once.
    pub fn bytes_below_each_name(&self, graph: &Graph) -> Vec<u64> {
        // In preorder, a node is followed at once by all that are below it.
        let counts = self.sums(|_| 1);
        let (mut preorder, mut next_free) = (vec![ROOT; self.order.len()], vec![1; self.parents.len()]);
        for &node in &self.order[1..] {
            let place = next_free[self.parents[node as usize] as usize];
            next_free[self.parents[node as usize] as usize] += counts[node as usize] as u32;
            (preorder[place as usize], next_free[node as usize]) = (node, place + 1);
        }

        let bytes = self.sums(|node| graph.nodes[node].size.into());
        let (mut totals, mut counted_until) = (vec![0; graph.strings.len()], vec![0; graph.strings.len()]);
        for (place, node) in (0..).zip(preorder.into_iter().map(|node| node as usize)) {
            let name = graph.nodes[node].name as usize;
            if place >= counted_until[name] {
                totals[name] += bytes[node];
                counted_until[name] = place + counts[node];
            }
        }
        totals
    }
}
