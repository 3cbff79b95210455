//! In-heap collections, weak references and identity.

mod endless;
mod ends;
mod identity;
mod maps;
mod misuse;
mod random;
mod vectors;
mod weak;
mod weak_graphs;
