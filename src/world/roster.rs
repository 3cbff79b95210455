//! Which threads a stop must reckon with. All of it is under one lock.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::Member;
use crate::sync::Arc;

/// A new thread looks at this many of the newest active members for one that has gone. That finds the last
/// thread of a program that starts one for each request, and keeps starting thousands of threads linear.
const SEARCHED_FOR_REUSE: usize = 64;

pub(super) type Id = u64;

/// No thread is put to rest while a clone of the roster's is held.
#[derive(Clone, Default)]
#[must_use]
pub(crate) struct Recall(std::sync::Arc<()>);

impl Recall {
    pub(super) fn is_held(&self) -> bool {
        std::sync::Arc::strong_count(&self.0) > 1
    }
}

pub(super) struct Roster<T> {
    pub members: BTreeMap<Id, Arc<Member<T>>>,
    /// Those that have entered since the last pause, or that it had other reasons to keep. The rest are
    /// *resting*: they cannot enter without this lock, so a stop need not touch them.
    pub active: BTreeSet<Id>,
    /// Those that wait to enter, in order of arrival.
    pub queue: VecDeque<Id>,
    /// Those that made the last stop fail, and have not left the heap since.
    pub late: BTreeSet<Id>,
    /// How many requesters wait for the late.
    pub patient: usize,
    pub is_stopping: bool,
    pub recall: Recall,
    next_id: Id,
    /// Members that have gone are looked for among all when there are this many.
    sweep_at: usize,
}

impl<T> Roster<T> {
    pub fn new() -> Self {
        Self {
            members: BTreeMap::new(),
            active: BTreeSet::new(),
            queue: VecDeque::new(),
            late: BTreeSet::new(),
            patient: 0,
            is_stopping: false,
            recall: Recall::default(),
            next_id: 0,
            sweep_at: 0,
        }
    }

    /// Whether threads must wait to enter. A requester that has outwaited the late goes next, or else a thread
    /// whose safepoints are far apart would be late every time.
    pub fn is_closed(&self) -> bool {
        self.is_stopping || (self.patient > 0 && self.late.is_empty())
    }

    /// A member whose thread has gone, and that `accept` has taken over.
    pub fn reuse(&mut self, mut accept: impl FnMut(&mut Member<T>) -> bool) -> Option<Arc<Member<T>>> {
        self.active.iter().rev().take(SEARCHED_FOR_REUSE).find_map(|id| {
            let member = self.members.get_mut(id)?;
            accept(departed(member)?).then(|| Arc::clone(member))
        })
    }

    pub fn add(&mut self, create: impl FnOnce(Id) -> Member<T>) -> Arc<Member<T>> {
        self.next_id += 1;
        let member = Arc::new(create(self.next_id));
        self.members.insert(self.next_id, Arc::clone(&member));
        member
    }

    /// Forgets the threads that have gone, if `is_spent` says so of their data. It looks only when the number of
    /// members has doubled, which takes constant time for each.
    pub fn sweep(&mut self, is_spent: impl Fn(&T) -> bool) {
        if self.members.len() >= self.sweep_at {
            let is_gone = |member: &mut _| departed(member).is_some_and(|gone| is_spent(gone.data.get_mut()));
            self.members.retain(|_, member| !is_gone(member));
            self.active.retain(|id| self.members.contains_key(id));
            self.sweep_at = 2 * self.members.len();
        }
    }
}

/// The member, if its thread has let go of it.
fn departed<T>(member: &mut Arc<Member<T>>) -> Option<&mut Member<T>> {
    if Arc::strong_count(member) == 1 { Arc::get_mut(member) } else { None }
}
