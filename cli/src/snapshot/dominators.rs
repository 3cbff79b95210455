//! Immediate dominators, by the simple form of Lengauer and Tarjan's algorithm ("A Fast Algorithm for Finding
//! Dominators in a Flowgraph", 1979), with no recursion.
//!
//! The iterative algorithm that `petgraph` has takes quadratic time on a shape that heaps often have: a long list
//! whose items are in a table too. It needs seconds for a hundred thousand of those.
//!
//! In this file a node is known by its number in a depth-first search.

use super::graph::{Graph, NONE, ROOT};

/// The nodes that can be reached, each after its dominator; and by node, that dominator.
pub fn dominators(graph: &Graph) -> (Vec<u32>, Vec<u32>) {
    let search = Search::of(graph);
    let (predecessors, count) = (Predecessors::of(graph, &search), search.order.len());
    let mut forest = Forest::new(search.parents.clone());
    let mut dominators = vec![0; count];
    // For each node, a linked list of those whose semidominator it is.
    let (mut bucket, mut next_in_bucket) = (vec![NONE; count], vec![NONE; count]);

    for node in (0..count).rev() {
        let mut waiting = bucket[node];
        while waiting != NONE {
            let least = forest.least_on_path(waiting, node);
            dominators[waiting as usize] =
                if least.semidominator < node as u32 { least.node } else { node as u32 };
            waiting = next_in_bucket[waiting as usize];
        }
        let candidates = predecessors.of_node(node).iter().map(|&from| forest.least_on_path(from, node));
        if let Some(semidominator) = candidates.map(|it| it.semidominator).min().filter(|_| node > 0) {
            forest.least[node].semidominator = semidominator;
            next_in_bucket[node] = std::mem::replace(&mut bucket[semidominator as usize], node as u32);
            forest.semidominators[node] = semidominator;
        }
    }

    let mut by_node = vec![NONE; graph.nodes.len()];
    for node in 1..count {
        // Otherwise it is a node that has the same dominator, and that is known by now.
        if dominators[node] != forest.semidominators[node] {
            dominators[node] = dominators[dominators[node] as usize];
        }
        by_node[search.order[node] as usize] = search.order[dominators[node] as usize];
    }
    (search.order, by_node)
}

struct Search {
    /// From a number to the graph's node, and back.
    order: Vec<u32>,
    numbers: Vec<u32>,
    parents: Vec<u32>,
}

impl Search {
    fn of(graph: &Graph) -> Search {
        let mut search =
            Search { order: Vec::new(), numbers: vec![NONE; graph.nodes.len()], parents: Vec::new() };
        let mut stack = vec![(ROOT, 0)];
        while let Some((node, parent)) = stack.pop() {
            if search.numbers[node as usize] == NONE {
                let number = search.order.len() as u32;
                search.numbers[node as usize] = number;
                search.order.push(node);
                search.parents.push(parent);
                stack.extend(graph.targets(node).iter().map(|&target| (target, number)));
            }
        }
        search
    }
}

struct Predecessors {
    /// For each node, and one more: where its part of `sources` starts.
    starts: Vec<u32>,
    sources: Vec<u32>,
}

impl Predecessors {
    fn of(graph: &Graph, search: &Search) -> Predecessors {
        let edges = || {
            let from_node = |(&node, from)| {
                graph
                    .targets(node)
                    .iter()
                    .map(move |&target| (from, search.numbers[target as usize] as usize))
            };
            search.order.iter().zip(0_u32..).flat_map(from_node)
        };
        let mut starts = vec![0; search.order.len() + 1];
        edges().for_each(|(_, to)| starts[to] += 1);
        // Each part is filled from its end.
        let mut total = 0;
        for start in &mut starts {
            total += *start;
            *start = total;
        }
        let mut sources = vec![0; total as usize];
        edges().for_each(|(from, to)| {
            starts[to] -= 1;
            sources[starts[to] as usize] = from;
        });
        Predecessors { starts, sources }
    }

    fn of_node(&self, node: usize) -> &[u32] {
        &self.sources[self.starts[node] as usize..self.starts[node + 1] as usize]
    }
}

#[derive(Clone, Copy)]
struct Least {
    semidominator: u32,
    node: u32,
}

/// The search's tree, in which only the nodes that have been dealt with are linked to their parents.
struct Forest {
    /// At first the parent. Paths are shortened as they are walked.
    ancestors: Vec<u32>,
    /// The node with the least semidominator from each one up to, but without, its ancestor.
    least: Vec<Least>,
    semidominators: Vec<u32>,
    /// Kept only for its capacity.
    path: Vec<u32>,
}

impl Forest {
    fn new(parents: Vec<u32>) -> Forest {
        let nodes = 0..parents.len() as u32;
        let least = nodes.clone().map(|node| Least { semidominator: node, node }).collect();
        Forest { ancestors: parents, least, semidominators: nodes.collect(), path: Vec::new() }
    }

    /// From `start` up through the linked nodes, which are those after `current`.
    fn least_on_path(&mut self, start: u32, current: usize) -> Least {
        let mut top = start as usize;
        while self.ancestors[top] as usize > current {
            self.path.push(top as u32);
            top = self.ancestors[top] as usize;
        }
        while let Some(below) = self.path.pop().map(|node| node as usize) {
            if self.least[top].semidominator < self.least[below].semidominator {
                self.least[below] = self.least[top];
            }
            self.ancestors[below] = self.ancestors[top];
            top = below;
        }
        self.least[start as usize]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn reachable(targets: &[Vec<u32>], without: u32) -> Vec<bool> {
        let (mut seen, mut stack) = (vec![false; targets.len()], vec![ROOT]);
        while let Some(node) = stack.pop() {
            if node != without && !std::mem::replace(&mut seen[node as usize], true) {
                stack.extend(&targets[node as usize]);
            }
        }
        seen
    }

    #[test]
    fn a_node_dominates_exactly_what_is_lost_without_it() {
        let mut state = 1_u64;
        let mut below = |bound: u32| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as u32 % bound
        };
        for _ in 0..1000 {
            let (count, most_edges) = (1 + below(25), 2 + below(3));
            let targets: Vec<Vec<_>> =
                (0..count).map(|_| (0..=below(most_edges)).map(|_| below(count)).collect()).collect();
            let (order, parents) = dominators(&Graph::of(&targets));
            assert_eq!(order.len(), reachable(&targets, NONE).into_iter().filter(|&it| it).count());
            for holder in 0..count {
                let kept = reachable(&targets, holder);
                for &node in &order {
                    let up = |&node: &u32| Some(parents[node as usize]).filter(|&it| it != NONE);
                    let is_below = std::iter::successors(Some(node), up).any(|it| it == holder);
                    assert_eq!(is_below, !kept[node as usize], "{holder} and {node} in {targets:?}");
                }
            }
        }
    }

    /// Quadratic time or recursion would not get through this.
    #[test]
    fn a_long_list_whose_items_are_in_a_table_too() {
        const LENGTH: u32 = 300_000;
        let mut targets = vec![(LENGTH + 1..=2 * LENGTH).chain([1]).collect()];
        targets.extend((1..=LENGTH).map(|link| vec![LENGTH + link, link % LENGTH + 1]));
        targets.resize(1 + 2 * LENGTH as usize, Vec::new());
        let (_, parents) = dominators(&Graph::of(&targets));
        assert!(parents[1..].iter().copied().eq((0..LENGTH).chain((0..LENGTH).map(|_| ROOT))));
    }
}
