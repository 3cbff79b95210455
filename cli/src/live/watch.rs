//! `tenure watch`: the sampling loop and the keyboard.

use std::io::{self, IsTerminal};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, Event, KeyCode, KeyModifiers};

use super::counters::CounterFile;
use super::dashboard::Dashboard;

pub fn run(pid: u32, interval: Duration) -> Result<()> {
    let file = CounterFile::of(pid)?;
    ensure!(io::stdout().is_terminal(), "`watch` needs a terminal; try `tenure stat {pid} 1s`");
    let dashboard = Dashboard::new(pid, file.read()?);
    let result = show(&mut ratatui::try_init()?, &file, dashboard, interval);
    ratatui::restore();
    result
}

fn show(
    terminal: &mut DefaultTerminal,
    file: &CounterFile,
    mut dashboard: Dashboard,
    interval: Duration,
) -> Result<()> {
    let mut sampled = Instant::now();
    loop {
        terminal.draw(|frame| dashboard.draw(frame))?;
        if event::poll(interval.saturating_sub(sampled.elapsed()))? && is_quit(&event::read()?) {
            return Ok(());
        }
        if sampled.elapsed() >= interval {
            // The last picture of a process that has died is worth keeping on the screen.
            dashboard.has_exited = !file.is_alive();
            if !dashboard.has_exited {
                dashboard.add(file.read()?, sampled.elapsed());
            }
            sampled = Instant::now();
        }
    }
}

fn is_quit(event: &Event) -> bool {
    event.as_key_press_event().is_some_and(|key| match key.code {
        KeyCode::Char('c') => key.modifiers.contains(KeyModifiers::CONTROL),
        code => matches!(code, KeyCode::Char('q' | 'Q') | KeyCode::Esc),
    })
}
