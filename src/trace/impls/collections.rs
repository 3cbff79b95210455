//! Containers that own memory outside the heap.

use crate::trace::share;
use crate::{Trace, Visitor};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};

macro_rules! sequence {
    ($type:ty => $of:ty, $slots:ident, overhead = $overhead:expr) => {
        // SAFETY: each element is owned and is visited once. The destructor only drops them.
        unsafe impl<T: Trace> Trace for $type {
            type Of<'a> = $of;
            crate::trace::locality!(owned T);

            #[inline]
            fn trace<V: Visitor>(&mut self, visitor: &mut V) {
                visitor.visit_owned(self.$slots() * (size_of::<T>() + $overhead), self.iter_mut());
            }
        }

        // SAFETY: a shared sequence lends only shared references to its elements.
        share!(owning [T] impl[] $type);
    };
}

sequence!(Box<[T]> => Box<[T::Of<'a>]>, len, overhead = 0);
sequence!(Vec<T> => Vec<T::Of<'a>>, capacity, overhead = 0);
sequence!(VecDeque<T> => VecDeque<T::Of<'a>>, capacity, overhead = 0);
sequence!(LinkedList<T> => LinkedList<T::Of<'a>>, len, overhead = 2 * size_of::<usize>());

// A hash table has a control byte for each slot. A B-tree does not tell its capacity.
map!(HashMap<S>, capacity, overhead = 1);
map!(BTreeMap, len, overhead = 0);
set!(HashSet<S>, capacity, overhead = 1);
set!(BTreeSet, len, overhead = 0);
set!(BinaryHeap, capacity, overhead = 0);

// SAFETY: the value is owned and is visited once. The destructor only drops it.
unsafe impl<T: Trace> Trace for Box<T> {
    type Of<'a> = Box<T::Of<'a>>;
    crate::trace::locality!(owned T);

    #[inline]
    fn trace<V: Visitor>(&mut self, visitor: &mut V) {
        visitor.visit_owned(size_of::<T>(), [&mut **self]);
    }
}

// SAFETY: a shared box lends only a shared reference to its value.
share!(owning [T] impl[] Box<T>);
