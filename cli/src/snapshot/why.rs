//! `tenure why`: the shortest paths from roots to the objects of one type.

use std::cmp::Reverse;
use std::fmt::Write;

use anyhow::{Result, bail};

use super::graph::{Graph, Name};
use super::outline::Outline;
use super::tree::Tree;
use super::{COMMON_STEPS, names, objects, share};
use crate::progress::Progress;
use crate::text::bytes;

/// Leaves out the paths to less than the share `least` of the type's bytes, but never the first.
pub fn describe(graph: &Graph, typed: &str, least: f64, progress: &mut Progress) -> Result<String> {
    let histogram = graph.histogram();
    let name = find_type(graph, &histogram, typed)?;
    let (count, total) = histogram[name as usize];
    let outline = progress.during("Finding paths", || Outline::of(graph, &Tree::of_shortest_paths(graph)));
    let mut ends: Vec<_> = outline.0.iter().enumerate().filter(|(_, row)| row.name == name).collect();
    ends.sort_by_key(|(_, row)| Reverse(row.bytes));
    let shown = ends.iter().take_while(|(_, row)| share(row.bytes, total) >= least).count();
    let (shown, rest) = ends.split_at(shown.max(1).min(ends.len()));

    let mut text = String::new();
    let amount = |count, size| {
        format!("{}, {} ({:.0}%)", objects(count), bytes(size as f64), share(size, total) * 100.0)
    };
    let (type_name, size) = (graph.type_name(name), bytes(total as f64));
    writeln!(text, "{type_name}: {}, {size}. The shortest path from a root to each:", objects(count))?;
    for &(index, row) in shown {
        writeln!(text, "\n{}", amount(row.count, row.bytes))?;
        let path: Vec<_> = outline.path(index).collect();
        for &step in path.iter().rev().skip(COMMON_STEPS) {
            let step = &outline.0[step];
            let roots = if step.is_object || step.count < 2 {
                String::new()
            } else {
                format!(" ({} of them)", step.count)
            };
            writeln!(text, "  {}{roots}", graph.step_to(step))?;
        }
    }
    if !rest.is_empty() {
        let (count, size) = rest.iter().fold((0, 0), |sum, (_, row)| (sum.0 + row.count, sum.1 + row.bytes));
        writeln!(text, "\n{} by other paths; --min 0 shows them", amount(count, size))?;
    }
    Ok(text)
}

fn find_type(graph: &Graph, histogram: &[(u64, u64)], typed: &str) -> Result<Name> {
    let mut types: Vec<usize> = (0..histogram.len()).filter(|&name| histogram[name].0 > 0).collect();
    types.sort_by_key(|&name| Reverse(histogram[name].1));
    let texts: Vec<_> = types.iter().map(|&name| &*graph.strings[name]).collect();
    let list =
        |texts: &[&str]| texts.iter().take(5).map(|it| names::readable(it)).collect::<Vec<_>>().join("; ");
    match names::find(typed, &texts)[..] {
        [found] => Ok(types[texts.iter().take_while(|&&text| text != found).count()] as Name),
        [] if texts.is_empty() => bail!("the dump has no objects"),
        [] => bail!("the dump has no object of type `{typed}`; its largest types are: {}", list(&texts)),
        ref several => {
            bail!("`{typed}` could be {} types; the largest are: {}", several.len(), list(several))
        }
    }
}
