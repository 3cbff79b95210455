//! What `tenure watch` draws.

use std::collections::VecDeque;
use std::time::Duration;

use ratatui::Frame;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::style::{Color, Stylize};
use ratatui::symbols::Marker;
use ratatui::text::Line;
use ratatui::widgets::{
    Axis, Bar, BarChart, Block, Chart, Dataset, GraphType, LineGauge, Padding, Paragraph, Sparkline,
};

use super::counters::{Counters, Space};
use crate::text::{bytes, printable, time};

/// Two minutes at the default interval.
const HISTORY: usize = 480;
/// Rates are averaged over this many samples.
const RATE_WINDOW: usize = 8;
const EDEN: Color = Color::Green;
const SURVIVOR: Color = Color::Yellow;
const OLD: Color = Color::Cyan;
const METASPACE: Color = Color::Blue;

/// Sizes at one moment, and totals up to it.
struct Sample {
    at: f64,
    used: f64,
    old: f64,
    metaspace: f64,
    allocated: f64,
    promoted: f64,
    paused: f64,
}

pub struct Dashboard {
    pid: u32,
    now: Counters,
    /// Oldest first, and never empty.
    history: VecDeque<Sample>,
    pub has_exited: bool,
}

impl Dashboard {
    pub fn new(pid: u32, first: Counters) -> Dashboard {
        let mut dashboard =
            Dashboard { pid, now: Counters::default(), history: VecDeque::new(), has_exited: false };
        dashboard.add(first, Duration::ZERO);
        dashboard
    }

    pub fn add(&mut self, now: Counters, elapsed: Duration) {
        if self.history.len() == HISTORY {
            self.history.pop_front();
        }
        self.history.push_back(Sample {
            at: self.history.back().map_or(0.0, |last| last.at) + elapsed.as_secs_f64(),
            used: now.used(),
            old: now.spaces()[3].used as f64,
            metaspace: now.space("metaspace").used as f64,
            allocated: now.number("tenure.allocated") as f64,
            promoted: now.number("tenure.promoted") as f64,
            paused: now.paused_seconds(),
        });
        self.now = now;
    }

    pub fn draw(&self, frame: &mut Frame) {
        let rows = Layout::vertical([Length(1), Length(8), Fill(1), Length(8)]);
        let [title, spaces, middle, bottom] = rows.areas(frame.area());
        // The longest cause just fits on the right, and at 80 columns the percentiles do on the left.
        let columns = Layout::horizontal([Fill(1), Length(38)]);
        let ([history, ages], [pauses, totals]) = (columns.areas(middle), columns.areas(bottom));
        self.draw_title(frame, title);
        self.draw_spaces(frame, spaces);
        self.draw_history(frame, history);
        self.draw_ages(frame, ages);
        self.draw_pauses(frame, pauses);
        self.draw_totals(frame, totals);
    }

    fn draw_title(&self, frame: &mut Frame, area: Rect) {
        let state = if self.has_exited {
            "exited".red().bold()
        } else {
            format!("up {}", time(self.now.uptime())).into()
        };
        let state = Line::from(vec![" ".into(), state, "  q quits ".dim()]);
        let [left, right] = Layout::horizontal([Fill(1), Length(state.width() as u16)]).areas(area);
        let process = vec![format!(" {} ", self.pid).bold(), printable(self.now.command()).into()];
        frame.render_widget(Line::from(process), left);
        frame.render_widget(state, right);
    }

    fn draw_spaces(&self, frame: &mut Frame, area: Rect) {
        let size = |name: &str| bytes(self.now.number(name) as f64);
        let heaps = self.now.number("tenure.heaps");
        let block = panel(if heaps == 1 { "Spaces".to_owned() } else { format!("Spaces of {heaps} heaps") });
        let [rows @ .., summary] = Layout::vertical([Length(1); 6]).areas::<6>(block.inner(area));
        frame.render_widget(block, area);
        let looks = [
            ("Eden", EDEN),
            ("Survivor 0", SURVIVOR),
            ("Survivor 1", SURVIVOR),
            ("Old", OLD),
            ("Metaspace", METASPACE),
        ];
        let spaces = self.now.spaces().into_iter().chain([self.now.space("metaspace")]);
        for ((row, (name, color)), space) in rows.into_iter().zip(looks).zip(spaces) {
            draw_space(frame, row, name, color, space);
        }
        let (used, max, owned) = (bytes(self.now.used()), size("tenure.maxSize"), size("tenure.offHeap"));
        let text = format!("{used} used of at most {max}; objects own {owned} outside the heap");
        frame.render_widget(text.dim(), summary);
    }

    fn draw_history(&self, frame: &mut Frame, area: Rect) {
        let points =
            |read: fn(&Sample) -> f64| self.history.iter().map(|s| (s.at, read(s))).collect::<Vec<_>>();
        let (used, old) = (points(|sample| sample.used), points(|sample| sample.old));
        let (start, end) = (used[0].0, used[used.len() - 1].0);
        let metaspace = points(|sample| sample.metaspace);
        let top = used.iter().chain(&metaspace).map(|point| point.1).fold(1.0, f64::max);
        let line = |data, color| {
            Dataset::default().data(data).graph_type(GraphType::Line).marker(Marker::Braille).fg(color)
        };
        let key = Line::from(vec![" heap".fg(EDEN), " old".fg(OLD), " meta ".fg(METASPACE)]).right_aligned();
        let chart = Chart::new(vec![line(&metaspace, METASPACE), line(&used, EDEN), line(&old, OLD)])
            .block(panel(format!("In use, last {}", time(end - start))).title(key))
            .x_axis(Axis::default().bounds([start, end]))
            .y_axis(Axis::default().bounds([0.0, top]).labels(["0".to_owned(), bytes(top)]).dim());
        frame.render_widget(chart, area);
    }

    fn draw_ages(&self, frame: &mut Frame, area: Rect) {
        let ages = self.now.ages();
        let most = ages.into_iter().max().unwrap_or(0);
        let bars = ages.iter().enumerate().skip(1).map(|(age, &size)| {
            // In thousandths of the largest, so that no counter can overflow the widget's arithmetic.
            let height = (size as f64 / most.max(1) as f64 * 1000.0).ceil() as u64;
            Bar::with_label(if age % 2 == 1 { age.to_string() } else { String::new() }, height).text_value("")
        });
        let threshold = self.now.number("sun.gc.policy.tenuringThreshold");
        let block = panel(format!("Survivors by age, top {}", bytes(most as f64)))
            .title_bottom(format!(" promoted at age {threshold} ").dim());
        let chart = BarChart::new(bars.collect::<Vec<_>>()).bar_width(2).bar_gap(0).bar_style(SURVIVOR);
        frame.render_widget(chart.block(block), area);
    }

    fn draw_pauses(&self, frame: &mut Frame, area: Rect) {
        let pause = |which: &str| time(self.now.seconds(&format!("tenure.pause.{which}")));
        let percentiles = format!(" p50 {}  p99 {}  max {} ", pause("p50"), pause("p99"), pause("max"));
        let steps = self.history.iter().zip(self.history.iter().skip(1)).rev();
        let mut shares: Vec<_> = steps
            .take(area.width.saturating_sub(4).into())
            .map(|(from, to)| ((to.paused - from.paused) / (to.at - from.at)).min(1.0))
            .collect();
        shares.reverse();
        let top = shares.iter().copied().fold(0.0, f64::max);
        let block = panel(format!("Time paused, top {:.1}%", top * 100.0)).title_bottom(percentiles);
        let heights = shares.iter().map(|share| (share * 1e6) as u64);
        frame.render_widget(
            Sparkline::default().data(heights).style(Color::Magenta).block(block.reset()),
            area,
        );
    }

    fn draw_totals(&self, frame: &mut Frame, area: Rect) {
        let [young, full, slices] = self.now.collectors();
        let cycles = self.now.number("tenure.markSweep.cycles");
        let step = self.now.text("tenure.markSweep.step");
        let mut rows = vec![
            ("Allocating", format!("{}/s", bytes(self.rate(|sample| sample.allocated)))),
            ("Promoting", format!("{}/s", bytes(self.rate(|sample| sample.promoted)))),
            ("Young", format!("{} in {}", young.count, time(young.seconds))),
            ("Full", format!("{} in {}", full.count, time(full.seconds))),
        ];
        if cycles > 0 || !step.is_empty() {
            let failures = self.now.number("tenure.markSweep.failures");
            rows.push(("Old cycles", format!("{cycles}, {failures} failed")));
            rows.push(("Slices", format!("{} in {}", slices.count, time(slices.seconds))));
        }
        let lines =
            rows.into_iter().map(|(name, value)| Line::from(vec![format!("{name:11}").dim(), value.into()]));
        let title = if step.is_empty() { "Collections".to_owned() } else { format!("Collections: {step}") };
        let cause = format!(" last: {} ", printable(self.now.text("sun.gc.lastCause")));
        let block = panel(printable(&title)).title_bottom(cause);
        frame.render_widget(Paragraph::new(lines.collect::<Vec<_>>()).block(block), area);
    }

    fn rate(&self, total: fn(&Sample) -> f64) -> f64 {
        let last = self.history.len() - 1;
        let (from, to) = (&self.history[last.saturating_sub(RATE_WINDOW)], &self.history[last]);
        ((total(to) - total(from)) / (to.at - from.at)).max(0.0)
    }
}

fn draw_space(frame: &mut Frame, row: Rect, name: &str, color: Color, space: Space) {
    let [label, bar, sizes] = Layout::horizontal([Length(10), Fill(1), Length(22)]).areas(row);
    let gauge = LineGauge::default().ratio(space.fraction().unwrap_or(0.0).min(1.0)).label("");
    let gauge =
        gauge.filled_symbol("▆").filled_style(color).unfilled_symbol("▁").unfilled_style(Color::DarkGray);
    frame.render_widget(name, label);
    frame.render_widget(gauge, bar);
    frame.render_widget(
        format!("{:>10} / {:>9}", bytes(space.used as f64), bytes(space.capacity as f64)),
        sizes,
    );
}

fn panel(title: String) -> Block<'static> {
    Block::bordered().title(format!(" {title} ").bold()).padding(Padding::horizontal(1))
}

#[cfg(test)]
mod tests {
    use ratatui::Terminal;
    use ratatui::backend::TestBackend;

    use super::*;

    #[test]
    fn any_counters_draw_at_any_size_and_the_command_stays_text() {
        let mut dashboard = Dashboard::new(7, Counters::default());
        for command in ["", "evil\x1b[2J"] {
            for (width, height) in [(0, 0), (1, 1), (20, 5), (40, 18), (300, 90)] {
                Terminal::new(TestBackend::new(width, height))
                    .unwrap()
                    .draw(|frame| dashboard.draw(frame))
                    .unwrap();
            }
            dashboard.add(Counters::extreme(command), Duration::from_millis(250));
        }
        let mut terminal = Terminal::new(TestBackend::new(80, 24)).unwrap();
        terminal.draw(|frame| dashboard.draw(frame)).unwrap();
        let screen = terminal.backend().to_string();
        assert!(screen.contains(r"7 evil\u{1b}[2J") && screen.contains("Survivors by age"), "{screen}");
    }

    #[test]
    fn nothing_is_cut_off_at_eighty_columns() {
        let mut dashboard = Dashboard::new(7, Counters::wordy());
        dashboard.add(Counters::wordy(), Duration::from_secs(600));
        let mut terminal = Terminal::new(TestBackend::new(80, 24)).unwrap();
        terminal.draw(|frame| dashboard.draw(frame)).unwrap();
        let screen = terminal.backend().to_string();
        for part in [
            "Metaspace",
            "1023 MiB outside the heap",
            "In use, last 10.0 min",
            "heap old meta",
            "Survivors by age, top 1023 MiB",
            "p50 12.3 ms  p99 12.3 ms  max 12.3 ms",
            "12345, 12345 failed",
            "Initial Mark",
            "Heap Inspection Initiated GC",
        ] {
            assert!(screen.contains(part), "{part:?} is not in\n{screen}");
        }
    }
}
