//! The report's plots, as SVG. Each has a bounded number of points however long the log is.

use anyhow::Result;
use plotters::prelude::*;

use super::log::{Log, Pause};
use crate::text::{byte_unit, time_unit};

/// Each plot is drawn twice, since a wide one that is scaled to fit a phone has labels too small to read.
const WIDE: (u32, u32) = (960, 250);
const NARROW: (u32, u32) = (440, 240);
/// The pixels that a label on the time axis needs.
const LABEL_WIDTH: u32 = 90;
const COLUMNS: usize = 400;
const RATE_COLUMNS: usize = 100;

const BLUE: RGBColor = RGBColor(0, 114, 178);
const SKY: RGBColor = RGBColor(140, 195, 232);
const ORANGE: RGBColor = RGBColor(213, 94, 0);
const GREEN: RGBColor = RGBColor(0, 158, 115);
const PURPLE: RGBColor = RGBColor(170, 80, 160);
const GREY: RGBColor = RGBColor(120, 126, 135);

pub struct Plot {
    pub title: String,
    /// Each series' name and CSS colour.
    pub legend: Vec<(&'static str, String)>,
    /// In SVG.
    pub wide: String,
    pub narrow: String,
}

enum Mark {
    Line,
    Area,
    Dots(u32),
}

struct Series {
    name: &'static str,
    color: RGBColor,
    mark: Mark,
    points: Vec<(f64, f64)>,
}

pub fn plots(log: &Log) -> Result<Vec<Plot>> {
    let peaks = |name, color, mark, value: fn(&Pause) -> Option<f64>| Series {
        name,
        color,
        mark,
        points: peaks(log, value),
    };
    let sizes = vec![
        peaks("before collection", SKY, Mark::Area, |pause| Some(pause.heap.before)),
        peaks("capacity", GREY, Mark::Line, |pause| Some(pause.heap.capacity)),
        peaks("after collection", BLUE, Mark::Line, |pause| Some(pause.heap.after)),
        peaks("owned outside the heap", GREEN, Mark::Line, |pause| Some(pause.off_heap?.after)),
        peaks("metaspace", PURPLE, Mark::Line, |pause| Some(pause.metaspace?.after)),
        peaks("known to be live", ORANGE, Mark::Dots(4), |pause| {
            pause.shows_live_data.then_some(pause.heap.after)
        }),
    ];
    let pauses = vec![
        peaks("young", BLUE, Mark::Dots(2), |pause| {
            (!pause.is_full() && pause.cycle_step.is_none()).then_some(pause.seconds)
        }),
        peaks("young with a step of a cycle", PURPLE, Mark::Dots(2), |pause| {
            pause.cycle_step.as_ref().map(|_| pause.seconds)
        }),
        peaks("full", ORANGE, Mark::Dots(4), |pause| pause.is_full().then_some(pause.seconds)),
        Series {
            name: "called off",
            color: GREY,
            mark: Mark::Dots(4),
            points: log.called_off.iter().map(|stop| (stop.at, stop.seconds)).collect(),
        },
    ];
    let mut plots =
        vec![draw(log, "Heap size", sizes, Scale::Bytes(""))?, draw(log, "Pauses", pauses, Scale::Decades)?];

    let rate = |name, color, amount: fn(&Pause) -> f64| Series {
        name,
        color,
        mark: Mark::Area,
        points: rates(log, amount),
    };
    if log.paused_share().is_some() {
        let allocation = vec![rate("allocated", GREEN, |pause| pause.allocated)];
        plots.push(draw(log, "Allocation rate", allocation, Scale::Bytes("/s"))?);
        if log.promoted().is_some() {
            let mut promotion = vec![rate("promoted", BLUE, |pause| pause.promoted.unwrap_or(0.0))];
            if log.count(|pause| pause.survivor_overflow > Some(0.0)) > 0 {
                promotion.push(rate("by survivor overflow", ORANGE, |pause| {
                    pause.survivor_overflow.unwrap_or(0.0)
                }));
            }
            plots.push(draw(log, "Promotion rate", promotion, Scale::Bytes("/s"))?);
        }
    }
    Ok(plots)
}

/// The pauses, in groups that fall in the same one of `count` slices of the run.
fn columns(log: &Log, count: usize) -> impl Iterator<Item = &[Pause]> {
    let column = move |pause: &Pause| ((pause.at / log.duration * count as f64) as usize).min(count - 1);
    log.pauses.chunk_by(move |a, b| column(a) == column(b))
}

/// The highest value in each column, so that thinning hides no spike.
fn peaks(log: &Log, value: fn(&Pause) -> Option<f64>) -> Vec<(f64, f64)> {
    let peak = |column: &[Pause]| {
        column.iter().filter_map(|pause| Some((pause.at, value(pause)?))).max_by(|a, b| a.1.total_cmp(&b.1))
    };
    columns(log, COLUMNS).filter_map(peak).collect()
}

/// Steps, each of which spreads what some pauses found over the time that led up to them.
fn rates(log: &Log, amount: fn(&Pause) -> f64) -> Vec<(f64, f64)> {
    let shortest = log.duration / RATE_COLUMNS as f64;
    let (mut points, mut start, mut sum) = (Vec::new(), 0.0, 0.0);
    for pause in &log.pauses {
        sum += amount(pause);
        if pause.at - start >= shortest {
            let rate = sum / (pause.at - start);
            points.extend([(start, rate), (pause.at, rate)]);
            (start, sum) = (pause.at, 0.0);
        }
    }
    points
}

/// A vertical axis.
#[derive(Clone, Copy)]
enum Scale {
    /// Linear, with this after the unit.
    Bytes(&'static str),
    /// Logarithmic time, so that one long pause does not flatten the rest.
    Decades,
}

/// The log's own resolution.
const SHORTEST_PAUSE: f64 = 1e-6;

fn label(value: f64, (name, size): (&str, f64)) -> String {
    format!("{} {name}", (value / size * 1e3).round() / 1e3)
}

fn draw(log: &Log, title: &str, mut series: Vec<Series>, scale: Scale) -> Result<Plot> {
    series.retain(|series| !series.points.is_empty());
    let values = || series.iter().flat_map(|series| &series.points).map(|point| point.1);
    let (lowest, highest) = (values().fold(f64::MAX, f64::min), values().fold(0.0, f64::max));
    let (x_unit, y_unit) =
        (if log.is_timed { time_unit(log.duration) } else { ("", 1.0) }, byte_unit(highest));
    let height = |value: f64| match scale {
        Scale::Bytes(_) => value / y_unit.1,
        Scale::Decades => value.max(SHORTEST_PAUSE).log10(),
    };
    let (y_range, y_labels) = match scale {
        Scale::Bytes(_) => (0.0..(height(highest) * 1.08).max(1.0), 6),
        Scale::Decades => {
            let (bottom, top) = (height(lowest).floor(), height(highest).floor() + 1.0);
            (bottom..top, (top - bottom) as usize + 1)
        }
    };
    let y_label = |&y: &f64| match scale {
        Scale::Bytes(per) => label(y * y_unit.1, y_unit) + per,
        Scale::Decades => {
            let seconds = 10f64.powf(y);
            label(seconds, time_unit((seconds * 1.01).min(1.0)))
        }
    };

    let [mut wide, mut narrow] = [String::new(), String::new()];
    for (svg, size) in [(&mut wide, WIDE), (&mut narrow, NARROW)] {
        let canvas = SVGBackend::with_string(svg, size).into_drawing_area();
        let mut chart = ChartBuilder::on(&canvas)
            .margin(10)
            .margin_right(24)
            .x_label_area_size(22)
            .y_label_area_size(84)
            .build_cartesian_2d(0.0..(log.duration / x_unit.1 * 1.01).max(1.0), y_range.clone())?;
        chart
            .configure_mesh()
            .x_labels((size.0 / LABEL_WIDTH) as usize)
            .y_labels(y_labels)
            .max_light_lines(0)
            .bold_line_style(GREY.mix(0.18))
            .axis_style(GREY)
            .label_style(("sans-serif", 16).into_font().color(&GREY))
            .x_label_formatter(&|&x| label(x * x_unit.1, x_unit))
            .y_label_formatter(&y_label)
            .draw()?;
        for Series { color, mark, points, .. } in &series {
            let points = points.iter().map(|&(x, y)| (x / x_unit.1, height(y)));
            match *mark {
                Mark::Area if points.len() > 1 => {
                    chart.draw_series(AreaSeries::new(points, 0.0, color.mix(0.3)).border_style(color))?
                }
                Mark::Line if points.len() > 1 => {
                    chart.draw_series(LineSeries::new(points, color.stroke_width(2)))?
                }
                Mark::Dots(radius) => {
                    chart.draw_series(points.map(|point| Circle::new(point, radius, color.filled())))?
                }
                Mark::Area | Mark::Line => {
                    chart.draw_series(points.map(|point| Circle::new(point, 3, color.filled())))?
                }
            };
        }
        canvas.present()?;
    }
    let css = |RGBColor(red, green, blue)| format!("#{red:02x}{green:02x}{blue:02x}");
    let legend = series.iter().map(|series| (series.name, css(series.color))).collect();
    let title = if log.is_timed { title.to_owned() } else { format!("{title}, by collection") };
    Ok(Plot { title, legend, wide, narrow })
}
