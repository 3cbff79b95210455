//! Passes over objects and roots that are not hot enough to deserve their own copy of every type's scan code.

use super::State;
use crate::object::{Describer, Ephemeron, Object, Report, Scanner};
use crate::os::{Address, Span};
use crate::trace::{Shape, Trace, Tracer, Visitor};

pub(crate) trait Watcher {
    fn edge(&mut self, target: &mut Address);
    fn unit(&mut self, _start: Address) {}
    /// What follows belongs to an element of a large array, until the enclosing unit is announced again.
    fn element(&mut self, element: Span) {
        self.unit(element.start);
    }
    fn cell(&mut self, _position: usize) {}
    fn ephemeron(&mut self, _ephemeron: Ephemeron) {}
}

impl<F: FnMut(&mut Address)> Watcher for F {
    fn edge(&mut self, target: &mut Address) {
        self(target);
    }
}

/// Shows a [`Watcher`] what it scans, and adds up what that owns off-heap.
pub(crate) struct Dynamic<'a> {
    /// If given, only pointers into regions with one of these flags are shown.
    interest: Option<State>,
    pub owned: usize,
    /// The unit being scanned, unless it is a root or its arrays have no units of their own.
    divisible: Option<Address>,
    watcher: &'a mut dyn Watcher,
    /// If given, roots are described to this, and the watcher sees nothing of them.
    pub report: Option<Report<'a>>,
}

impl<'a> Dynamic<'a> {
    pub fn new(watcher: &'a mut dyn Watcher) -> Self {
        Self { interest: None, owned: 0, divisible: None, watcher, report: None }
    }

    pub fn only(interest: State, watcher: &'a mut dyn Watcher) -> Self {
        Self { interest: Some(interest), owned: 0, divisible: None, watcher, report: None }
    }

    #[inline(always)]
    pub fn visit_root<T: Trace>(&mut self, value: &mut T) {
        match &mut self.report {
            Some(report) => Describer::describe_root(*report, value),
            None => self.visit(value),
        }
    }
}

impl Tracer for Dynamic<'_> {
    #[inline]
    fn edge(&mut self, target: &mut Address, _shape: Option<Shape>) {
        // SAFETY: a traced pointer leads to an object. Only the verifier doubts that, and it sees them all.
        if self.interest.is_none_or(|interest| State::of(unsafe { Object::at(*target) }).has(interest)) {
            self.watcher.edge(target);
        }
    }

    fn cell(&mut self, position: usize) {
        self.watcher.cell(position);
    }

    fn owns(&mut self, bytes: usize) {
        self.owned += bytes;
    }

    fn visit_large_array<T: Trace>(&mut self, elements: &mut [T]) {
        let outer = self.divisible.filter(|_| State::at(elements.as_ptr().addr()).has(State::OLD));
        for element in elements {
            if let Some(outer) = outer {
                let start = outer.with(std::ptr::from_mut(element).addr());
                self.divisible = Some(start);
                self.watcher.element(Span::at(start, size_of::<T>()));
            }
            element.trace(self);
        }
        outer.into_iter().for_each(|outer| self.unit(outer));
    }

    fn visit_large_mutable<T: Trace>(&mut self, value: &mut T) {
        let divisible = self.divisible.take();
        value.trace(self);
        self.divisible = divisible;
    }
}

impl Scanner for Dynamic<'_> {
    fn unit(&mut self, start: Address) {
        self.divisible = Some(start);
        self.watcher.unit(start);
    }

    fn ephemeron(&mut self, ephemeron: Ephemeron) {
        self.watcher.ephemeron(ephemeron);
    }
}
