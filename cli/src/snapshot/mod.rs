//! `tenure retained` and `tenure why`: what a heap dump says of who holds what.

mod dominators;
mod graph;
mod names;
mod outline;
mod retained;
mod tree;
mod why;

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};

use self::graph::{Field, Graph, Name};
use self::outline::Row;
use crate::progress::Progress;
use crate::text::printable;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Show what holds the most memory in a heap dump
    Retained {
        #[command(flatten)]
        options: Options,
    },
    /// Show the paths from roots that keep a type's objects alive, in a heap dump
    Why {
        #[command(flatten)]
        options: Options,
        /// Such as Session or 'app::Pair<u8>'; modules and lifetimes may be left out
        #[arg(value_name = "TYPE")]
        type_name: String,
    },
}

#[derive(clap::Args)]
pub struct Options {
    /// A file written by `tenure dump`, by `Heap::dump`, or on running out of memory
    dump: PathBuf,
    /// Leave out what is less than this percentage of the bytes
    #[arg(long, value_name = "PERCENT", default_value = "1", value_parser = parse_share)]
    min: f64,
}

impl Command {
    pub fn run(self) -> Result<()> {
        let (Command::Retained { options } | Command::Why { options, .. }) = &self;
        let mut progress = Progress::new();
        let graph = progress.during("Reading the dump", || Graph::parse(fs::read(&options.dump)?));
        let graph = graph.with_context(|| format!("cannot read {}", options.dump.display()))?;
        let text = match &self {
            Command::Retained { .. } => retained::describe(&graph, options.min, &mut progress)?,
            Command::Why { type_name, .. } => why::describe(&graph, type_name, options.min, &mut progress)?,
        };
        drop(progress);
        Ok(io::stdout().write_all(text.as_bytes())?)
    }
}

fn parse_share(text: &str) -> Result<f64> {
    let percent: f64 = text.trim().trim_end_matches('%').parse()?;
    ensure!((0.0..=100.0).contains(&percent), "a percentage is between 0 and 100");
    Ok(percent / 100.0)
}

/// The root, and `(GC roots)`, start every path, and say nothing.
const COMMON_STEPS: usize = 2;
/// A recursive type can have any number of variants.
const MOST_LOOPS_SHOWN: usize = 3;

impl Graph {
    fn type_name(&self, name: Name) -> String {
        names::readable(&self.strings[name as usize])
    }

    fn field_name(&self, field: Field) -> String {
        match field {
            Field::Named(name) => match printable(&self.strings[name as usize]) {
                // The edge from a weak map's key to its value has a sentence for a name.
                sentence if sentence.contains(' ') => format!("({sentence})"),
                field => format!(".{field}"),
            },
            Field::Numbered => "[]".to_owned(),
            Field::Several => "(by several paths)".to_owned(),
        }
    }

    /// `.head → app::Node, and on through app::Node.next`
    fn step_to(&self, row: &Row) -> String {
        let mut text = self.type_name(row.name);
        if row.is_object {
            text = format!("{} → {text}", self.field_name(row.field));
        }
        let loops = row.loops.iter().map(|&(holder, field)| match field {
            Field::Several => format!("several paths from {}", self.type_name(holder)),
            field => self.type_name(holder) + &self.field_name(field),
        });
        let loops: Vec<_> = loops.take(MOST_LOOPS_SHOWN).collect();
        if !loops.is_empty() {
            let more = if row.loops.len() > loops.len() { ", …" } else { "" };
            text += &format!(", and on through {}{more}", loops.join(", "));
        }
        text
    }

    /// By name: the number of objects, and their bytes.
    fn histogram(&self) -> Vec<(u64, u64)> {
        let mut rows = vec![(0, 0); self.strings.len()];
        for node in self.nodes.iter().filter(|node| node.is_object) {
            let (count, bytes) = &mut rows[node.name as usize];
            (*count, *bytes) = (*count + 1, *bytes + u64::from(node.size));
        }
        rows
    }
}

fn share(part: u64, whole: u64) -> f64 {
    part as f64 / whole.max(1) as f64
}

fn objects(count: u64) -> String {
    format!("{count} object{}", if count == 1 { "" } else { "s" })
}
