//! `-XX:+ProfileAllocations`: which lines allocate, and how much of that stays alive.

mod pprof;
mod profiler;
mod sampler;

use std::cmp::Reverse;
use std::panic::Location;
use std::{fmt, io};

pub(super) use profiler::AllocationSamples;
pub(crate) use profiler::Profiler;
pub(crate) use sampler::Sampler;

/// What each line of the program has allocated, estimated from samples. It prints as a table.
///
/// [`Mutator::allocation_profile`](crate::Mutator::allocation_profile) makes one, and has an example.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AllocationProfile {
    sites: Vec<AllocationSite>,
    interval: usize,
}

/// One row of an [`AllocationProfile`]. Its bytes are those of objects, and what each owned outside the heap
/// when it was made.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct AllocationSite {
    /// The call that allocates. Inside a function with `#[track_caller]`, it is that function's caller.
    pub location: &'static Location<'static>,
    /// As in a [`Histogram`](crate::Histogram).
    pub type_name: &'static str,
    /// Since the heap was made.
    pub allocated: u64,
    /// The part of `allocated` that is still reachable.
    pub live: u64,
}

impl AllocationProfile {
    fn new(mut sites: Vec<AllocationSite>, interval: usize) -> AllocationProfile {
        sites.sort_by_key(|site| (Reverse((site.live, site.allocated)), site.location, site.type_name));
        AllocationProfile { sites, interval }
    }

    /// The sites that were sampled, from the most live bytes to the least.
    #[must_use]
    pub fn sites(&self) -> &[AllocationSite] {
        &self.sites
    }

    /// Writes the profile in the format of `pprof`, with the values `alloc_space` and `inuse_space`.
    ///
    /// # Errors
    ///
    /// If `out` fails.
    pub fn write_pprof(&self, mut out: impl io::Write) -> io::Result<()> {
        out.write_all(&pprof::encode(self))
    }
}

impl fmt::Display for AllocationProfile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let places: Vec<_> = self.sites.iter().map(|site| site.location.to_string()).collect();
        let width = places.iter().map(String::len).max().unwrap_or(0);
        writeln!(f, " num         #live     #allocated  {:width$}  type", "line")?;
        for ((rank, place), site) in (1..).zip(places).zip(&self.sites) {
            writeln!(
                f,
                "{rank:4}: {:12} {:14}  {place:width$}  {}",
                site.live, site.allocated, site.type_name
            )?;
        }
        let sum = |column: fn(&AllocationSite) -> u64| self.sites.iter().map(column).sum::<u64>();
        let (live, allocated) = (sum(|site| site.live), sum(|site| site.allocated));
        write!(f, "Total {live:12} {allocated:14}  bytes, from one sample in {}", self.interval)
    }
}
