//! The report's plots, as SVG. Each has a bounded number of points however long the log is.

use anyhow::Result;
use plotters::prelude::*;

use super::log::{Log, Pause};
use crate::text::{byte_unit, time_unit};

const SIZE: (u32, u32) = (960, 250);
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
    pub svg: String,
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
        peaks("live after a full collection", ORANGE, Mark::Dots(4), |pause| {
            pause.is_full().then_some(pause.heap.after)
        }),
    ];
    let pauses = vec![
        peaks("young", BLUE, Mark::Dots(2), |pause| {
            (!pause.is_full() && pause.cycle_step.is_none()).then_some(pause.seconds)
        }),
        peaks("young with a mark-sweep step", PURPLE, Mark::Dots(2), |pause| {
            pause.cycle_step.as_ref().map(|_| pause.seconds)
        }),
        peaks("full", ORANGE, Mark::Dots(4), |pause| pause.is_full().then_some(pause.seconds)),
    ];
    let mut plots =
        vec![draw(log, "Heap size", sizes, byte_unit, "")?, draw(log, "Pauses", pauses, time_unit, "")?];

    let rate = |name, color, amount: fn(&Pause) -> f64| Series {
        name,
        color,
        mark: Mark::Area,
        points: rates(log, amount),
    };
    if log.paused_share().is_some() {
        let allocation = vec![rate("allocated", GREEN, |pause| pause.allocated)];
        plots.push(draw(log, "Allocation rate", allocation, byte_unit, "/s")?);
        if log.promoted().is_some() {
            let mut promotion = vec![rate("promoted", BLUE, |pause| pause.promoted.unwrap_or(0.0))];
            if log.count(|pause| pause.survivor_overflow > Some(0.0)) > 0 {
                promotion.push(rate("by survivor overflow", ORANGE, |pause| {
                    pause.survivor_overflow.unwrap_or(0.0)
                }));
            }
            plots.push(draw(log, "Promotion rate", promotion, byte_unit, "/s")?);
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

fn draw(
    log: &Log,
    title: &str,
    mut series: Vec<Series>,
    unit_for: fn(f64) -> (&'static str, f64),
    per: &str,
) -> Result<Plot> {
    series.retain(|series| !series.points.is_empty());
    let highest = series.iter().flat_map(|series| &series.points).map(|point| point.1).fold(0.0, f64::max);
    let (y_name, y_unit) = unit_for(highest);
    let (x_name, x_unit) = if log.is_timed { time_unit(log.duration) } else { ("", 1.0) };
    let extent = |most: f64, margin: f64| 0.0..(most * margin).max(1.0);

    let mut svg = String::new();
    {
        let canvas = SVGBackend::with_string(&mut svg, SIZE).into_drawing_area();
        let mut chart = ChartBuilder::on(&canvas)
            .margin(10)
            .margin_right(24)
            .x_label_area_size(22)
            .y_label_area_size(84)
            .build_cartesian_2d(extent(log.duration / x_unit, 1.01), extent(highest / y_unit, 1.08))?;
        let label = |value: f64, unit: &str| format!("{} {unit}", (value * 1e3).round() / 1e3);
        chart
            .configure_mesh()
            .y_labels(6)
            .max_light_lines(0)
            .bold_line_style(GREY.mix(0.18))
            .axis_style(GREY)
            .label_style(("sans-serif", 16).into_font().color(&GREY))
            .x_label_formatter(&|&x| label(x, x_name))
            .y_label_formatter(&|&y| label(y, y_name) + per)
            .draw()?;
        for Series { color, mark, points, .. } in &series {
            let points = points.iter().map(|&(x, y)| (x / x_unit, y / y_unit));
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
    Ok(Plot { title, legend, svg })
}
