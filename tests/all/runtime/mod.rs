//! What a language runtime needs of pointers and heaps.

#![forbid(unsafe_code)]

mod calls;
mod conveniences;
mod engines;
mod header_slices;
mod host_objects;
mod ids;
mod isolate;
mod local;
mod packed;
mod trait_objects;
