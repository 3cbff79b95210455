//! A chat server with a leak, for practice with the tools in `docs/profiling.md`.
//!
//! `cargo run --release --example leak -- [SECONDS]`

#![forbid(unsafe_code)]

use std::collections::VecDeque;
use std::error::Error;
use std::process::ExitCode;
use std::thread;
use std::time::{Duration, Instant};

use tenure::{Gc, GcRefCell, Heap, Mutator, Trace};

const MAX_SESSIONS: usize = 1000;

#[derive(Trace)]
struct Server<'gc> {
    sessions: VecDeque<Gc<'gc, Session<'gc>>>,
    lobby: Gc<'gc, Room<'gc>>,
}

#[derive(Trace)]
struct Room<'gc> {
    members: GcRefCell<Vec<Gc<'gc, Session<'gc>>>>,
}

#[derive(Trace)]
struct Session<'gc> {
    user: Gc<'gc, str>,
    history: Gc<'gc, [Gc<'gc, Message<'gc>>]>,
    send_buffer: Vec<u8>,
}

#[derive(Trace)]
struct Message<'gc> {
    text: Gc<'gc, str>,
}

impl<'gc> Server<'gc> {
    fn connect(&mut self, m: &'gc Mutator, id: u64) {
        let message =
            |index| Gc::new(m, Message { text: Gc::from_str(m, &format!("message {index} from {id}")) });
        let messages: Vec<_> = (0..200).map(message).collect();
        let user = Gc::from_str(m, &format!("user {id}"));
        let history = Gc::from_slice(m, &messages[messages.len() - 4..]);
        let session = Gc::new(m, Session { user, history, send_buffer: Vec::with_capacity(256) });
        self.lobby.members.borrow_mut(m).push(session);
        self.sessions.push_back(session);
        if self.sessions.len() > MAX_SESSIONS {
            // The leak: the session that ends here is still a member of the lobby.
            self.sessions.pop_front();
        }
    }
}

fn run() -> Result<(), Box<dyn Error>> {
    let seconds = std::env::args().nth(1).map_or(Ok(60), |text| text.parse());
    let lifetime = Duration::from_secs(seconds.map_err(|_| "usage: leak [SECONDS]")?);
    let started = Instant::now();
    Heap::from_env()?.enter(|m| {
        let lobby = Gc::new(m, Room { members: GcRefCell::new(Vec::new()) });
        let mut server = m.root(Server { sessions: VecDeque::new(), lobby });
        for id in (0..).take_while(|_| started.elapsed() < lifetime) {
            server.borrow_mut(m).connect(m, id);
            m.safepoint();
            if id % 10 == 0 {
                m.blocking(|| thread::sleep(Duration::from_millis(1)));
            }
        }
    });
    Ok(())
}

fn main() -> ExitCode {
    run().inspect_err(|error| eprintln!("{error}")).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}
