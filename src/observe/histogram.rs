//! Live objects, counted by type.

use std::cmp::Reverse;
use std::fmt;

use super::holdings::Holdings;
use super::types::TypeTable;
use crate::collect::Live;
use crate::object::{Finding, type_name};
use crate::os::Address;

/// The live objects of a heap by type, like `jmap -histo:live`. It prints as a table.
///
/// [`Heap::histogram`](crate::Heap::histogram) makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Histogram {
    types: Vec<TypeCount>,
}

/// One row of a [`Histogram`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct TypeCount {
    /// The type's name, as [`std::any::type_name`] gives it but without hidden parameters. The row named
    /// `(roots)` counts roots and `Global`s, and the memory outside the heap that they take and own.
    pub name: &'static str,
    /// The number of objects.
    pub count: usize,
    /// Their size in the heap, headers included.
    pub bytes: usize,
    /// What they own outside the heap, such as the buffer of a `Vec`.
    pub off_heap: usize,
}

impl Histogram {
    /// The types that have live objects, from the most memory to the least, off-heap bytes included.
    #[must_use]
    pub fn types(&self) -> &[TypeCount] {
        &self.types
    }

    /// The row of `T`, or `None` if no such object is alive.
    #[must_use]
    pub fn get<T: ?Sized>(&self) -> Option<&TypeCount> {
        self.types.iter().find(|row| row.name == type_name::<T>())
    }

    pub(crate) fn of(snapshot: &Live<'_>) -> Histogram {
        let mut table = TypeTable::default();
        let mut types = Vec::new();
        let holdings = Holdings::of(snapshot);
        for object in holdings.objects() {
            let index = table.index_of(object);
            if index == types.len() {
                types.push(TypeCount { name: table.names()[index], ..TypeCount::default() });
            }
            let row = &mut types[index];
            row.count += 1;
            row.bytes += object.size();
            row.off_heap += snapshot.scan(object, &mut |_: &mut Address| {});
        }
        let mut roots = TypeCount { name: "(roots)", ..TypeCount::default() };
        for group in snapshot.root_groups() {
            holdings.describe_roots(group, &mut |finding| match finding {
                Finding::Root(..) => roots.count += 1,
                Finding::Owned(bytes) => roots.off_heap += bytes,
                _ => {}
            });
        }
        types.extend((roots.count > 0).then_some(roots));
        types.sort_by_key(|row| (Reverse(row.bytes + row.off_heap), row.name));
        Histogram { types }
    }
}

impl fmt::Display for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, " num   #instances        #bytes     #off-heap  type")?;
        for (rank, TypeCount { name, count, bytes, off_heap }) in (1..).zip(&self.types) {
            writeln!(f, "{rank:4}: {count:11} {bytes:13} {off_heap:13}  {name}")?;
        }
        let sum = |column: fn(&TypeCount) -> usize| self.types.iter().map(column).sum::<usize>();
        let (count, bytes, off_heap) = (sum(|row| row.count), sum(|row| row.bytes), sum(|row| row.off_heap));
        write!(f, "Total {count:11} {bytes:13} {off_heap:13}")
    }
}
