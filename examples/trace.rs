//! Sends collections to `tracing`: as text, as JSON lines, or as a timeline for <https://ui.perfetto.dev>.
//!
//! `cargo run --example trace -- text|json|perfetto`

#![forbid(unsafe_code)]

use std::process::ExitCode;
use std::thread;

use tenure::{Gc, Heap};
use tracing_subscriber::prelude::*;
use tracing_subscriber::{fmt, registry};

fn main() -> ExitCode {
    let mut timeline = None;
    match std::env::args().nth(1).as_deref() {
        None | Some("text") => registry().with(fmt::layer()).init(),
        Some("json") => registry().with(fmt::layer().json().with_span_list(false)).init(),
        Some("perfetto") => {
            // In the default style, Perfetto takes the first two threads for one.
            let (layer, flush_on_drop) = tracing_chrome::ChromeLayerBuilder::new()
                .writer(std::io::stdout())
                .include_args(true)
                .trace_style(tracing_chrome::TraceStyle::Async)
                .build();
            timeline = Some(flush_on_drop);
            registry().with(layer).init();
        }
        Some(_) => {
            eprintln!("usage: trace text|json|perfetto");
            return ExitCode::FAILURE;
        }
    }
    let Ok(heap) = Heap::from_env().inspect_err(|error| eprintln!("{error}")) else {
        return ExitCode::FAILURE;
    };
    thread::scope(|scope| {
        for name in ["left", "right"] {
            thread::Builder::new()
                .name(name.to_owned())
                .spawn_scoped(scope, || serve(&heap))
                .expect("a thread");
        }
    });
    heap.enter(|m| m.collect_full());
    drop(timeline);
    ExitCode::SUCCESS
}

/// The program's own spans show which request each collection interrupted.
fn serve(heap: &Heap) {
    for request in 0..8 {
        let _span = tracing::info_span!("request", request).entered();
        heap.enter(|m| {
            let mut kept = m.root(Vec::<Gc<str>>::new());
            for line in 0..50_000 {
                let text = Gc::from_str(m, "a line of the response");
                if line % 20 == 0 {
                    kept.borrow_mut(m).push(text);
                }
                m.safepoint();
            }
        });
    }
}
