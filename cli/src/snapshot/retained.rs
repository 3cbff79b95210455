//! `tenure retained`: what would be freed with each field, and with each type.

use std::cmp::Reverse;
use std::fmt::Write;

use anyhow::Result;

use super::graph::Graph;
use super::outline::Outline;
use super::tree::Tree;
use super::{COMMON_STEPS, objects, share};
use crate::progress::Progress;
use crate::text::bytes;

/// Leaves out what retains less than the share `least` of the heap.
pub fn describe(graph: &Graph, least: f64, progress: &mut Progress) -> Result<String> {
    let tree = progress.during("Finding what holds each object", || Tree::of_dominators(graph));
    let (outline, by_type) =
        progress.during("Adding up", || (Outline::of(graph, &tree), tree.bytes_below_each_name(graph)));
    let histogram = graph.histogram();
    let total = graph.nodes.iter().map(|node| u64::from(node.size)).sum();
    let count = histogram.iter().map(|row| row.0).sum();
    let mut page = Page { graph, total, least, text: String::new() };
    writeln!(
        page.text,
        "{} in {}, with what they own outside the heap.\n",
        bytes(total as f64),
        objects(count)
    )?;
    page.add_holders(&outline)?;

    let mut types: Vec<_> = (0..).zip(by_type.into_iter().zip(histogram)).collect();
    types.retain(|&(_, (retained, (count, _)))| count > 0 && page.shows(retained));
    types.sort_by_key(|&(_, (retained, _))| Reverse(retained));
    writeln!(page.text, "\n retained share   objects       own  type")?;
    for (name, (retained, (count, own))) in types {
        page.add_row(
            retained,
            &count.to_string(),
            &format!("{:>8}  {}", bytes(own as f64), graph.type_name(name)),
        )?;
    }
    Ok(page.text)
}

struct Page<'a> {
    graph: &'a Graph,
    total: u64,
    least: f64,
    text: String,
}

impl Page<'_> {
    fn shows(&self, retained: u64) -> bool {
        retained > 0 && share(retained, self.total) >= self.least
    }

    fn add_holders(&mut self, Outline(rows): &Outline) -> Result<()> {
        let mut retained: Vec<_> = rows.iter().map(|row| row.bytes).collect();
        let mut children = vec![Vec::new(); rows.len()];
        for (index, row) in rows.iter().enumerate().rev() {
            if let Some(parent) = row.parent {
                retained[parent] += retained[index];
                children[parent].push(index);
            }
        }

        writeln!(self.text, " retained share   objects  held by")?;
        let mut stack = vec![(Line::Row(0), 0_usize)];
        while let Some((line, depth)) = stack.pop() {
            let indent = "  ".repeat(depth.saturating_sub(COMMON_STEPS));
            let index = match line {
                Line::Row(index) => index,
                Line::Rest(count, sum) => {
                    self.add_row(sum, "", &format!("{indent}{count} smaller rows"))?;
                    continue;
                }
            };
            if depth >= COMMON_STEPS {
                let count = if rows[index].count > 0 { rows[index].count.to_string() } else { String::new() };
                self.add_row(retained[index], &count, &(indent + &self.graph.step_to(&rows[index])))?;
            }
            let depth = depth + 1;
            let (mut shown, rest): (Vec<_>, Vec<_>) =
                children[index].iter().partition(|&&child| self.shows(retained[child]));
            let sum = rest.iter().map(|&child| retained[child]).sum();
            stack.extend(self.shows(sum).then_some((Line::Rest(rest.len(), sum), depth)));
            shown.sort_by_key(|&child| retained[child]);
            stack.extend(shown.into_iter().map(|child| (Line::Row(child), depth)));
        }
        Ok(())
    }

    fn add_row(&mut self, retained: u64, count: &str, rest: &str) -> Result<()> {
        let percent = share(retained, self.total) * 100.0;
        Ok(writeln!(self.text, "{:>9} {percent:4.0}% {count:>9}  {rest}", bytes(retained as f64))?)
    }
}

enum Line {
    Row(usize),
    /// How many rows were too small to show, and their bytes.
    Rest(usize, u64),
}
