//! The report's HTML. `maud` escapes everything that came from the log.

use std::collections::BTreeMap;

use anyhow::Result;
use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::advice::Advice;
use super::log::Log;
use super::plot::{Plot, plots};
use crate::text::{bytes, time};

/// A damaged log could name any number of causes or phases.
const MAX_ROWS: usize = 30;

pub fn render(name: &str, log: &Log, advice: &[Advice]) -> Result<String> {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "GC report: " (name) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body {
                h1 { "GC report: " (name) }
                p.quiet { (subtitle(log)) }
                dl { @for (label, value) in headline_figures(log) { div { dt { (label) } dd { (value) } } } }
                @for caveat in log.caveats() { p.quiet { (caveat) } }
                h2 { "Advice" }
                @for advice in advice { (advice_card(advice)) }
                @if advice.is_empty() { p { "Nothing in this log points to a problem." } }
                @for plot in plots(log)? { (figure(&plot)) }
                (pause_table(log))
                @if !log.phases.is_empty() { (phase_table(log)) }
            }
        }
    };
    Ok(page.into_string())
}

fn subtitle(log: &Log) -> String {
    let parts = [
        Some(format!("{} collections, {} full", log.pauses.len(), log.count(|pause| pause.is_full()))),
        log.is_timed.then(|| format!("over {}", time(log.duration))),
        log.collector.as_ref().map(|name| format!("{name} collector")),
        log.max_capacity.map(|max| format!("heap of at most {}", bytes(max))),
    ];
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

fn headline_figures(log: &Log) -> impl Iterator<Item = (&'static str, String)> {
    let pauses = Spread::of(log.stops().collect());
    let rate = |total: f64| Some(format!("{}/s", bytes(log.per_second(total)?)));
    let paused =
        log.paused_share().map_or_else(|| time(log.paused()), |share| format!("{:.1}%", share * 100.0));
    let figures = [
        ("Time paused", Some(paused)),
        ("Median pause", Some(time(pauses.percentile(50)))),
        ("Longest pause", Some(time(pauses.percentile(100)))),
        ("Peak heap", Some(bytes(log.pauses.iter().map(|pause| pause.heap.before).fold(0.0, f64::max)))),
        ("Metaspace", log.pauses.iter().rev().find_map(|pause| Some(bytes(pause.metaspace?.after)))),
        ("Allocation", rate(log.sum(|pause| pause.allocated))),
        ("Promotion", log.promoted().and_then(rate)),
    ];
    figures.into_iter().filter_map(|(label, value)| Some((label, value?)))
}

fn advice_card(Advice { title, evidence, remedy }: &Advice) -> Markup {
    html! {
        section {
            h3 { (title) }
            p {
                (evidence) " "
                @for (index, piece) in remedy.split('`').enumerate() {
                    @if index % 2 == 1 { code { (piece) } } @else { (piece) }
                }
            }
        }
    }
}

fn figure(Plot { title, legend, wide, narrow }: &Plot) -> Markup {
    html! {
        h2 { (title) }
        figure aria-label=(title) {
            figcaption {
                @for (name, color) in legend { span { i style={ "background:" (color) } {} (name) } }
            }
            // They hold numbers and our own labels only.
            div.wide { (PreEscaped(wide)) }
            div.narrow { (PreEscaped(narrow)) }
        }
    }
}

fn pause_table(log: &Log) -> Markup {
    let mut groups = BTreeMap::<_, Vec<f64>>::new();
    for pause in &log.pauses {
        groups.entry((&pause.kind, &pause.cycle_step, &pause.cause)).or_default().push(pause.seconds);
    }
    let collections = groups.into_iter().map(|((kind, step, cause), times)| {
        let step = step.as_ref().map(|step| format!(" + {step}")).unwrap_or_default();
        let cause = if cause.is_empty() { String::new() } else { format!(" ({cause})") };
        (format!("{kind}{step}{cause}"), times)
    });
    let called_off =
        ("Called off".to_owned(), log.called_off.iter().map(|stop| stop.seconds).collect::<Vec<_>>());
    let rows = collections.chain([called_off]).filter(|(_, times)| !times.is_empty()).map(|(name, times)| {
        let (count, total) = (times.len(), times.iter().sum());
        let times = Spread::of(times);
        Row { name, count, total, times: [50, 99, 100].map(|p| times.percentile(p)).into() }
    });
    table(
        "Pauses by cause",
        &["Pause", "Count", "Total", "Median", "99th percentile", "Longest"],
        rows.collect(),
    )
}

fn phase_table(log: &Log) -> Markup {
    let rows = log.phases.iter().map(|(name, &(count, total))| Row {
        name: name.clone(),
        count,
        total,
        times: vec![total / count as f64],
    });
    table("Where the pauses go", &["Phase", "Count", "Total", "Mean"], rows.collect())
}

struct Row {
    name: String,
    count: usize,
    total: f64,
    times: Vec<f64>,
}

fn table(title: &str, headings: &[&str], mut rows: Vec<Row>) -> Markup {
    rows.sort_by(|a, b| b.total.total_cmp(&a.total));
    html! {
        h2 { (title) }
        div.scrolls {
            table {
                tr { @for heading in headings { th { (heading) } } }
                @for row in rows.iter().take(MAX_ROWS) {
                    tr {
                        td { (row.name) } td { (row.count) } td { (time(row.total)) }
                        @for &seconds in &row.times { td { (time(seconds)) } }
                    }
                }
            }
        }
        @if rows.len() > MAX_ROWS { p.quiet { "And " (rows.len() - MAX_ROWS) " smaller rows." } }
    }
}

/// At least one time, sorted.
struct Spread(Vec<f64>);

impl Spread {
    fn of(mut times: Vec<f64>) -> Spread {
        times.sort_by(f64::total_cmp);
        Spread(times)
    }

    fn percentile(&self, percent: usize) -> f64 {
        self.0[(self.0.len() * percent).div_ceil(100) - 1]
    }
}
