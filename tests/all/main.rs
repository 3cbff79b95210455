//! The integration tests, one module per topic.

mod barrier;
mod chains;
mod collections;
mod derive;
mod destructors;
mod evacuation;
mod fixtures;
mod flags;
mod footprint;
mod heaps;
mod in_place;
mod limits;
mod load;
mod metaspace;
mod model;
mod objects;
mod observe;
mod paths;
mod policies;
mod pressure;
mod process;
mod profile;
mod recorder;
mod refusal;
mod ring;
mod roots;
mod runtime;
#[cfg(tenure_asan)]
mod sanitizer;
mod scanning;
mod serialize;
mod slices;
mod small_heaps;
mod steady;
#[cfg(not(target_family = "wasm"))]
mod threads;
mod unseen;
mod warnings;
