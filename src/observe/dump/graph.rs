//! The heap as nodes and edges.

use std::collections::{BTreeMap, HashMap};

use super::positions::Positions;
use super::strings::Strings;
use crate::collect::Roots;
use crate::object::{Finding, Object};
use crate::observe::holdings::Holdings;
use crate::os::Address;

#[derive(Clone, Copy)]
pub(super) enum Edge<'a> {
    /// With the fields that it is in, if any.
    Strong(Address, &'a [&'static str]),
    Weak(Address),
    /// From the key of a weak map to its value, which lives as long as the key does.
    Ephemeral(Address),
}

/// The roots of one thread, or the globals.
pub(super) struct RootGroup {
    pub name: String,
    pub types: Vec<RootType>,
}

/// A group's roots of one type. They lie among the others, so their pointers have to be gathered.
#[derive(Default)]
pub(super) struct RootType {
    pub name: String,
    pub count: usize,
    pub owned: usize,
    /// Each with the string that names its field.
    pub pointers: Vec<(Address, Option<u32>)>,
}

impl RootGroup {
    fn gather(holdings: &Holdings<'_>, roots: &Roots<'_>, strings: &mut Strings) -> RootGroup {
        let (name, handle) = match roots.thread {
            Some(thread) => (format!("(Thread {thread})"), "Root"),
            None => ("(Globals)".to_owned(), "Global"),
        };
        let (mut types, mut by_name, mut current) = (Vec::<RootType>::new(), BTreeMap::new(), 0);
        holdings.describe_roots(roots, &mut |finding| match finding {
            Finding::Root(name, _) => {
                current = *by_name.entry(name).or_insert_with(|| {
                    types.push(RootType { name: format!("{handle}<{name}>"), ..RootType::default() });
                    types.len() - 1
                });
                types[current].count += 1;
            }
            Finding::Pointer(target, path) => {
                let field = (!path.is_empty()).then(|| strings.intern(path) as u32);
                types[current].pointers.push((target, field));
            }
            Finding::Owned(bytes) => types[current].owned += bytes,
            Finding::Ephemeron(_) => unreachable!("an ephemeron is an object, never a value in a root"),
        });
        RootGroup { name, types }
    }
}

pub(super) struct Graph<'a> {
    pub holdings: &'a Holdings<'a>,
    pub groups: Vec<RootGroup>,
    pub positions: Positions,
    /// Those that start at an object.
    pub object_edges: usize,
    values_by_key: HashMap<Address, Vec<Address>>,
}

impl<'a> Graph<'a> {
    pub fn survey(holdings: &'a Holdings<'a>, strings: &mut Strings) -> Graph<'a> {
        let groups = holdings
            .live
            .root_groups()
            .iter()
            .map(|roots| RootGroup::gather(holdings, roots, strings))
            .collect();
        let positions = Positions::of(holdings.objects().map(Object::address));
        let mut graph = Graph { holdings, groups, positions, object_edges: 0, values_by_key: HashMap::new() };
        let (mut edges, mut values_by_key) = (0, HashMap::<_, Vec<_>>::new());
        for object in holdings.objects() {
            if let Some((key, value)) = graph.scan(object, |_| edges += 1).entry {
                values_by_key.entry(key).or_default().push(value);
                edges += 1;
            }
        }
        (graph.object_edges, graph.values_by_key) = (edges, values_by_key);
        graph
    }

    pub fn root_types(&self) -> impl Iterator<Item = &RootType> {
        self.groups.iter().flat_map(|group| &group.types)
    }

    /// Passes on the edges of `object`.
    pub fn scan(&self, object: Object, mut each: impl FnMut(Edge<'_>)) -> Scanned {
        let mut scanned = Scanned::default();
        self.holdings.live.describe(object, &mut |finding| match finding {
            Finding::Pointer(target, path) => each(Edge::Strong(target, path)),
            Finding::Owned(bytes) => scanned.owned += bytes,
            Finding::Ephemeron(ephemeron) => {
                let fields = ephemeron.get();
                fields.key.into_iter().chain(fields.value).for_each(|target| each(Edge::Weak(target)));
                scanned.entry = fields.key.zip(fields.value);
            }
            Finding::Root(..) => unreachable!("no root is inside an object"),
        });
        let values = self.values_by_key.get(&object.address()).into_iter().flatten();
        values.for_each(|&value| each(Edge::Ephemeral(value)));
        scanned
    }
}

#[derive(Default)]
pub(super) struct Scanned {
    pub owned: usize,
    /// The key and value, if the object is an entry of a weak map.
    entry: Option<(Address, Address)>,
}
