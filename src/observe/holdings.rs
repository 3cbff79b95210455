//! What histograms and dumps show of a stopped heap: the program's objects and roots, and not the profiler's.

use super::profile::AllocationSamples;
use crate::collect::{Live, Roots};
use crate::object::{Finding, Object, Report};
use crate::os::Address;
use crate::roots::{SharedRoot, root_size};

/// What the clones of a `Global` share: two counts, and the root.
const GLOBAL_SIZE: usize = size_of::<(usize, usize, SharedRoot<()>)>();

pub(super) struct Holdings<'a> {
    pub live: &'a Live<'a>,
    /// The profiler's ephemerons, in order. Only its root points to them.
    samples: Vec<Address>,
}

fn is_the_profilers(root: &str) -> bool {
    root == std::any::type_name::<AllocationSamples>()
}

impl<'a> Holdings<'a> {
    pub fn of(live: &'a Live<'a>) -> Self {
        let (mut samples, mut is_sample) = (Vec::new(), false);
        live.describe_roots(&live.root_groups()[0], &mut |finding| match finding {
            Finding::Root(name, _) => is_sample = is_the_profilers(name),
            Finding::Pointer(target, _) if is_sample => samples.push(target),
            _ => {}
        });
        samples.sort_unstable();
        Self { live, samples }
    }

    /// In address order.
    pub fn objects(&self) -> impl Iterator<Item = Object> {
        self.live.objects().filter(|object| self.samples.binary_search(&object.address()).is_err())
    }

    /// Each root is reported to own the memory that it takes itself, or a leak of roots to few objects would not show.
    pub fn describe_roots(&self, group: &Roots<'_>, report: Report<'_>) {
        let (handle, mut is_shown) = (if group.thread.is_none() { GLOBAL_SIZE } else { 0 }, true);
        self.live.describe_roots(group, &mut |finding| match finding {
            Finding::Root(name, layout) => {
                is_shown = !is_the_profilers(name);
                if is_shown {
                    report(finding);
                    report(Finding::Owned(root_size(layout) + handle));
                }
            }
            _ if is_shown => report(finding),
            _ => {}
        });
    }
}
