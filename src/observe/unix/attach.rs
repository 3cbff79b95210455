//! `-XX:+StartAttachListener`: answers `tenure histo`, `allocs` and `dump` on a socket that only this user
//! can reach. The protocol is described with the client, in `cli/src/live/attach.rs`.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::io::{self, Read, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{fs, thread};

use parking_lot::Mutex;

use super::process;
use super::registry::{ATTACHABLE, Entry};
use crate::background::between_forks;
use crate::collect::Live;
use crate::observe::sink::naming;
use crate::observe::{Histogram, NewFile, write_dump};

/// For a client to speak, for another request to end, and for the heap's threads to stop.
const PATIENCE: Duration = Duration::from_secs(5);
const HEARTBEAT: Duration = Duration::from_millis(200);
const MAX_REQUEST: u64 = 64 << 10;
const NO_HEAP: &str = "the process has no heap at the moment";
const UNAVAILABLE: &str = "the heap has just ended, or is busy with another request";

/// Starts the process's one listener, unless it is running.
pub(in crate::observe) fn listen() -> io::Result<()> {
    static IS_LISTENING: Mutex<bool> = Mutex::new(false);
    let mut is_listening = IS_LISTENING.lock();
    if !*is_listening {
        let listener = bind()?;
        spawn(move || accept_for_ever(&listener))?;
        *is_listening = true;
    }
    Ok(())
}

fn bind() -> io::Result<UnixListener> {
    let directory = PathBuf::from(format!("/tmp/tenure_{}", process::user_id()));
    let path = process::path_in(&directory, 0o700).map_err(|error| naming(&directory, error))?;
    if UnixStream::connect(&path).is_err() {
        let _ = fs::remove_file(&path);
    }
    let listener = UnixListener::bind(&path).map_err(|error| naming(&path, error))?;
    process::remove_at_exit(&path);
    Ok(listener)
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().name("tenure-attach".to_owned()).spawn(work).map(drop)
}

fn accept_for_ever(listener: &UnixListener) {
    for client in listener.incoming() {
        // A client that goes away is no concern of the program's.
        if client.and_then(|client| spawn(move || _ = serve(&client))).is_err() {
            thread::sleep(HEARTBEAT);
        }
    }
}

fn serve(mut client: &UnixStream) -> io::Result<()> {
    client.set_read_timeout(Some(PATIENCE))?;
    client.set_write_timeout(Some(PATIENCE))?;
    writeln!(client, "tenure 1 {}", process::command_line().replace('\n', " "))?;
    let mut request = Vec::new();
    if client.take(MAX_REQUEST).read_to_end(&mut request)? == 0 {
        return Ok(());
    }

    // The work has its own thread, so that no pause ever waits for the client.
    let (sender, answered) = mpsc::channel();
    spawn(move || _ = sender.send(between_forks(|| answer(&request))))?;
    let answer = loop {
        match answered.recv_timeout(HEARTBEAT) {
            Ok(answer) => break answer,
            Err(RecvTimeoutError::Timeout) => writeln!(client, "busy")?,
            Err(RecvTimeoutError::Disconnected) => {
                break Err("a destructor panicked in the process".to_owned());
            }
        }
    };
    let reply = match answer {
        Ok(text) => text.lines().map(|line| format!("out {line}\n")).collect::<String>() + "done\n",
        Err(message) => format!("error {}\n", message.replace('\n', " ")),
    };
    client.write_all(reply.as_bytes())
}

fn answer(request: &[u8]) -> Result<String, String> {
    let [verb, wanted, path] = request.split(|&byte| byte == 0).collect::<Vec<_>>()[..] else {
        return Err("the request is malformed".to_owned());
    };
    let mut heaps = ATTACHABLE.entries();
    let ids: Vec<_> = heaps.keys().copied().collect();
    heaps.retain(|id, _| wanted.is_empty() || wanted == id.to_string().as_bytes());
    match (verb, &heaps.values().collect::<Vec<_>>()[..]) {
        _ if ids.is_empty() => Err(NO_HEAP.to_owned()),
        (b"histo", [heap]) => histogram(heap),
        (b"histo", [_, ..]) => histograms(&heaps),
        (b"dump", [heap]) => dump(heap, OsStr::from_bytes(path).as_ref()),
        (b"allocs", [heap]) => allocations(heap, OsStr::from_bytes(path).as_ref()),
        (b"histo" | b"dump" | b"allocs", _) => {
            Err(format!("choose one of the heaps {ids:?} with --heap; `tenure histo` shows what is in each"))
        }
        _ => Err("the process does not know this request".to_owned()),
    }
}

fn histogram(heap: &Entry) -> Result<String, String> {
    Ok(inspect(heap, Histogram::of)?.to_string())
}

/// The heaps are stopped one at a time. One that ends before its turn holds nothing, and is left out.
fn histograms(heaps: &BTreeMap<u64, Arc<Entry>>) -> Result<String, String> {
    let mut tables = String::new();
    for (id, heap) in heaps {
        match histogram(heap) {
            Ok(table) => tables += &format!("Heap {id}\n{table}\n\n"),
            Err(error) if ATTACHABLE.has(*id) => return Err(format!("heap {id}: {error}")),
            Err(_) => {}
        }
    }
    if tables.is_empty() { Err(NO_HEAP.to_owned()) } else { Ok(tables) }
}

fn dump(heap: &Entry, path: &Path) -> Result<String, String> {
    let mut file = NewFile::create(path).map_err(failed)?;
    let objects = inspect(heap, |live| write_dump(&mut file, live))?.map_err(failed)?;
    Ok(format!("Wrote {objects} objects to {}", path.display()))
}

/// Also writes the profile for `pprof`, unless `path` is empty.
fn allocations(heap: &Entry, path: &Path) -> Result<String, String> {
    let profiler = heap.with(PATIENCE, |heap| heap.profiler()).ok_or(UNAVAILABLE)?;
    let profiler =
        profiler.ok_or("the process has not opted in: add -XX:+ProfileAllocations to its TENURE_OPTIONS")?;
    let file = (path != Path::new("")).then(|| NewFile::create(path)).transpose().map_err(failed)?;
    let profile = inspect(heap, |live| profiler.profile(live))?;
    file.map(|mut file| file.fill(|out| profile.write_pprof(out))).transpose().map_err(failed)?;
    Ok(profile.to_string())
}

fn failed(error: io::Error) -> String {
    format!("the process cannot write {error}")
}

fn inspect<T>(heap: &Entry, mut look: impl FnMut(&Live<'_>) -> T) -> Result<T, String> {
    let mut seen = None;
    let outcome =
        heap.with(PATIENCE, |heap| heap.inspect_within(PATIENCE, &mut |live| seen = Some(look(live))));
    seen.ok_or_else(|| match outcome {
        Some(Err(stuck)) => format!(
            "no safepoint reached in {PATIENCE:?} by {stuck:?}; \
             a thread must call `m.safepoint()` in long loops, and wait inside `m.blocking`"
        ),
        _ => UNAVAILABLE.to_owned(),
    })
}
