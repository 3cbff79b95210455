//! Interned strings.

use std::fmt;
use std::hash::{BuildHasher, Hash, Hasher};

use foldhash::fast::RandomState;
use tenure::{Gc, HeaderSlice, InternSet, Mutator, OutOfMemory, Trace};

/// A hash and the text, in one object. Lox strings are any bytes; for UTF-8 there is `HeaderStr`.
pub type Text = HeaderSlice<u64, u8>;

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
            || Gc::try_with_header(m, hash, text),
        )
    }
}

/// A string as the key of a table. Neither hashing nor comparing it reads the text.
#[derive(Clone, Copy, Trace)]
pub struct Name<'gc>(pub Gc<'gc, Text>);

impl PartialEq for Name<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        Gc::ptr_eq(self.0, other.0)
    }
}

impl Eq for Name<'_> {}

impl Hash for Name<'_> {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.0.header);
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.slice.escape_ascii().fmt(f)
    }
}
