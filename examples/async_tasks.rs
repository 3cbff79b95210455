//! Two ways to use a heap from tasks that move between threads.
//!
//! A task enters a heap between two `await`s, never across one, so a task that is waiting delays no
//! collection. Across an `await` it keeps an [`Isolate`] or a [`Global`], which are `Send`.
//!
//! ```text
//! cargo run --example async_tasks
//! ```
#![forbid(unsafe_code)]

use std::error::Error;

use tenure::{Gc, GcMutex, GcVec, Global, Heap, HeapConfig, HeapError, Isolate, Trace};
use tokio::runtime::Builder;

/// One task's own state, so it needs no locks.
#[derive(Trace)]
struct Session<'gc> {
    history: GcVec<'gc, Gc<'gc, str>>,
}

/// What all tasks share.
type Board = Global<GcMutex<Vec<Gc<'static, str>>>>;

/// Stands for a read from a socket.
async fn receive(user: usize, index: usize) -> String {
    tokio::task::yield_now().await;
    format!("{user}.{index}")
}

async fn converse(user: usize, shared: Heap, board: Board) -> Result<(), HeapError> {
    let mut session = Isolate::new(shared.config().clone(), |m| m.root(Session { history: GcVec::new() }))?;
    for index in 0..3 {
        let message = receive(user, index).await;
        session.enter(|m, session| session.borrow(m).history.push(m, Gc::from_str(m, &message)));
    }

    // Pointers cannot pass from one heap to another, so the text is copied.
    let summary = session
        .enter(|m, session| session.borrow(m).history.iter().map(Gc::as_ref).collect::<Vec<_>>().join(" "));
    shared.enter(|m| board.borrow(m).lock(m).push(Gc::from_str(m, &summary)));
    Ok(())
}

fn run(config: HeapConfig, users: usize) -> Result<Vec<String>, Box<dyn Error>> {
    let shared = Heap::new(config)?;
    let board: Board = shared.enter(|m| m.global(GcMutex::new(Vec::<Gc<str>>::new())));
    let runtime = Builder::new_multi_thread().worker_threads(3).build()?;
    let tasks: Vec<_> =
        (0..users).map(|user| runtime.spawn(converse(user, shared.clone(), board.clone()))).collect();
    for task in tasks {
        runtime.block_on(task)??;
    }
    let mut posts: Vec<_> = shared.enter(|m| board.borrow(m).lock(m).iter().map(Gc::to_string).collect());
    posts.sort();
    Ok(posts)
}

fn main() -> Result<(), Box<dyn Error>> {
    run(HeapConfig::from_env()?, 8)?.iter().for_each(|post| println!("{post}"));
    Ok(())
}

#[test]
fn each_task_posts_its_own_history() {
    for flags in ["", "-Xmx8m -XX:+FullGCALot -XX:+VerifyAfterGC"] {
        assert_eq!(run(flags.parse().unwrap(), 3).unwrap(), ["0.0 0.1 0.2", "1.0 1.1 1.2", "2.0 2.1 2.2"]);
    }
}
