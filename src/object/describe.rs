//! The pass that heap dumps are made from. It has its own copy of each type's scan code, so that no other pass
//! pays for the names of fields.

use std::alloc::Layout;

use super::{Ephemeron, Scanner, type_name};
use crate::os::Address;
use crate::trace::{Shape, Trace, Tracer, Visitor};

/// Further in than this, fields are left out of a path, or a tree of boxes would give each leaf a name of its own.
const LONGEST_PATH: usize = 4;

pub(crate) enum Finding<'a> {
    /// What follows is in a root of this type.
    Root(&'static str, Layout),
    /// With the labels of the fields that it is in, outermost first.
    Pointer(Address, &'a [&'static str]),
    /// Bytes outside the heap.
    Owned(usize),
    Ephemeron(Ephemeron),
}

pub(crate) type Report<'a> = &'a mut dyn FnMut(Finding<'_>);

pub(crate) struct Describer<'a> {
    report: Report<'a>,
    path: [&'static str; LONGEST_PATH],
    depth: usize,
}

impl<'a> Describer<'a> {
    pub fn new(report: Report<'a>) -> Self {
        Self { report, path: [""; LONGEST_PATH], depth: 0 }
    }

    #[cold]
    #[inline(never)]
    pub fn describe_root<T: Trace>(report: Report<'a>, value: &mut T) {
        report(Finding::Root(type_name::<T>(), Layout::new::<T>()));
        Self::new(report).visit(value);
    }
}

impl Tracer for Describer<'_> {
    fn edge(&mut self, target: &mut Address, _shape: Option<Shape>) {
        (self.report)(Finding::Pointer(*target, &self.path[..self.depth.min(LONGEST_PATH)]));
    }

    fn owns(&mut self, bytes: usize) {
        (self.report)(Finding::Owned(bytes));
    }

    fn enter_field(&mut self, label: &'static str) {
        if let Some(step) = self.path.get_mut(self.depth) {
            *step = label;
        }
        self.depth += 1;
    }

    fn leave_field(&mut self) {
        self.depth = self.depth.saturating_sub(1);
    }
}

impl Scanner for Describer<'_> {
    fn ephemeron(&mut self, ephemeron: Ephemeron) {
        (self.report)(Finding::Ephemeron(ephemeron));
    }
}
