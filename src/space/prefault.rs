//! Page faults on a spare core. A growing space asks for its next few pages ahead of need, which takes
//! the faults out of allocation and out of pauses.

use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, OnceLock};
use std::thread::{self, JoinHandle};

use crate::os::{Reservation, Span, stay_in_background};

/// Its thread starts with the first request.
#[derive(Default)]
pub struct Prefaulter(OnceLock<Option<(Sender<Span>, JoinHandle<()>)>>);

impl Prefaulter {
    /// Only a hint: if the system refuses a thread, whoever touches the pages takes the faults.
    pub fn request(&self, reservation: &Arc<Reservation>, span: Span) {
        let start = || {
            let ((sender, requests), reservation) = (channel(), Arc::clone(reservation));
            let serve = move || {
                stay_in_background();
                requests.iter().for_each(|span| reservation.populate(span));
            };
            Some((sender, thread::Builder::new().name("tenure-pages".into()).spawn(serve).ok()?))
        };
        if let Some((sender, _)) = self.0.get_or_init(start) {
            let _ = sender.send(span);
        }
    }
}

impl Drop for Prefaulter {
    fn drop(&mut self) {
        if let Some((sender, thread)) = self.0.take().flatten() {
            drop(sender);
            let _ = thread.join();
        }
    }
}
