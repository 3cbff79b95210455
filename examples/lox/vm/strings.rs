//! Interned strings.

use std::cell::Cell;
use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use tenure::{ByIdentity, Gc, HeaderSlice, InternSet, Mutator, OutOfMemory, Trace};

/// A header and the text, in one object. Lox strings are any bytes; for UTF-8 there is `HeaderStr`.
pub type Text = HeaderSlice<Uses, u8>;

#[derive(Default, Trace)]
pub struct Uses {
    /// Whether any instance has had a field of this name. If not, none can hide a method.
    pub is_field: Cell<bool>,
}

/// Holds its strings weakly: one that the script has let go of is collected like anything else.
#[derive(Default, Trace)]
pub struct Strings<'gc> {
    known: InternSet<'gc, Text>,
    #[trace(skip)]
    hasher: RandomState,
}

impl<'gc> Strings<'gc> {
    pub fn intern(&self, m: &'gc Mutator, text: &[u8]) -> Result<Gc<'gc, Text>, OutOfMemory> {
        let hash = self.hasher.hash_one(text);
        self.known.try_intern_with(
            m,
            hash,
            |known| known.slice == *text,
            || Gc::try_with_header(m, Uses::default(), text),
        )
    }
}

/// A string as the key of a table. Neither hashing nor comparing it reads the text.
pub type Name<'gc> = ByIdentity<'gc, Text>;
