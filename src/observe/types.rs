//! Small numbers for the types that a walk over the heap meets.

use std::collections::BTreeMap;

use crate::object::Object;

#[derive(Default)]
pub(super) struct TypeTable {
    /// By address. A type can have a descriptor in each crate that allocates it.
    by_descriptor: BTreeMap<usize, usize>,
    by_name: BTreeMap<&'static str, usize>,
    names: Vec<&'static str>,
}

impl TypeTable {
    /// Types are numbered from zero, in the order that they are met.
    pub fn index_of(&mut self, object: Object) -> usize {
        let descriptor = object.descriptor();
        *self.by_descriptor.entry(std::ptr::from_ref(descriptor).addr()).or_insert_with(|| {
            let name = (descriptor.type_name)();
            *self.by_name.entry(name).or_insert_with(|| {
                self.names.push(name);
                self.names.len() - 1
            })
        })
    }

    pub fn names(&self) -> &[&'static str] {
        &self.names
    }
}
