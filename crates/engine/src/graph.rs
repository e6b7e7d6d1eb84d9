//! The desired resources, and the dependencies between them.

use std::any::Any;
use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use keelyard_redact::printable;
use serde::Serialize;

use crate::Kind;
use crate::erased::{AnyKind, AnyObserved, downcast};

/// The kind and name by which users know a resource.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct Key {
    pub kind: &'static str,
    pub name: String,
}

impl fmt::Display for Key {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", self.kind, printable(&self.name))
    }
}

/// Identifies a desired resource of any kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResourceId(pub(crate) usize);

/// A typed reference to a desired resource. Only [`Graph::add`] creates one, so a dependency cycle
/// cannot be expressed.
pub struct Ref<K>(ResourceId, PhantomData<K>);

impl<K> Ref<K> {
    pub fn id(self) -> ResourceId {
        self.0
    }
}

impl<K> Clone for Ref<K> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K> Copy for Ref<K> {}

/// Proof that a kind is registered, so that the engine lists its resources.
pub struct Registered<K>(usize, PhantomData<K>);

pub(crate) struct Resource {
    pub(crate) key: Key,
    pub(crate) kind: usize,
    pub(crate) spec: Box<dyn Any>,
    pub(crate) needs: Vec<ResourceId>,
}

#[derive(Default)]
pub struct Graph {
    pub(crate) kinds: Vec<Box<dyn AnyKind>>,
    /// The resources in topological order: each comes after its dependencies.
    pub(crate) resources: Vec<Resource>,
    pub(crate) deletion_order: Vec<(&'static str, &'static str)>,
    /// Pairs of a resource and the resource that it is created for.
    pub(crate) on_demand: Vec<(ResourceId, ResourceId)>,
    keys: HashSet<Key>,
}

impl Graph {
    /// Registers a kind. Register every kind that may exist, even if no resource of it is desired,
    /// because that is how leftovers are found.
    pub fn register<K: Kind>(&mut self, kind: K) -> Registered<K> {
        self.kinds.push(Box::new(kind));
        Registered(self.kinds.len() - 1, PhantomData)
    }

    /// Adds a desired resource, to be created once `needs` are ready. `needs` must include every
    /// resource that `spec` refers to.
    pub fn add<K: Kind>(
        &mut self,
        kind: &Registered<K>,
        name: impl Into<String>,
        spec: K::Spec,
        needs: impl IntoIterator<Item = ResourceId>,
    ) -> Ref<K> {
        let key = Key { kind: self.kinds[kind.0].name(), name: name.into() };
        assert!(self.keys.insert(key.clone()), "{key} was added to the graph twice");
        let needs = needs.into_iter().collect();
        self.resources.push(Resource { key, kind: kind.0, spec: Box::new(spec), needs });
        Ref(ResourceId(self.resources.len() - 1), PhantomData)
    }

    /// Deletes no resource of the kind `then` until all deletions of the kind `first` have
    /// succeeded.
    ///
    /// This covers dependencies that no id records: a workload's finalizer needs nodes, and nodes
    /// need a NAT gateway.
    pub fn delete_in_order(&mut self, first: &'static str, then: &'static str) {
        self.deletion_order.push((first, then));
    }

    /// Creates `resource` only together with `user`, or for a change of `user` that waits for a value.
    /// An adopted resource may run without something that keelyard gives each new one.
    pub fn create_on_demand(&mut self, resource: ResourceId, user: ResourceId) {
        self.on_demand.push((resource, user));
    }

    /// The names of the kinds that are registered so far.
    pub fn kinds(&self) -> Vec<&'static str> {
        self.kinds.iter().map(|kind| kind.name()).collect()
    }

    /// The resources that have been added so far.
    pub fn resources(&self) -> Vec<ResourceId> {
        (0..self.resources.len()).map(ResourceId).collect()
    }

    pub(crate) fn former_name<'a>(&self, resource: &'a Resource) -> Option<&'a str> {
        let name = self.kinds[resource.kind].former_name(&*resource.spec)?;
        let key = Key { kind: resource.key.kind, name: name.to_owned() };
        (!self.keys.contains(&key)).then_some(name)
    }

    pub(crate) fn wanted(&self, kind: usize) -> impl Iterator<Item = &Resource> {
        self.resources.iter().filter(move |resource| resource.kind == kind)
    }
}

/// The observed state of one resource's dependencies.
#[derive(Clone, Copy)]
pub struct Inputs<'a>(pub(crate) &'a [(ResourceId, Option<AnyObserved>)]);

impl<'a> Inputs<'a> {
    /// Returns `None` during planning if the dependency has yet to be created or replaced, and at
    /// any time if it is created on demand and there is none.
    pub fn get<K: Kind>(self, reference: Ref<K>) -> Option<&'a K::Observed> {
        let (_, observed) = self
            .0
            .iter()
            .find(|(id, _)| *id == reference.id())
            .expect("a spec refers only to resources that it needs");
        observed.as_ref().map(|observed| downcast(&**observed))
    }
}

impl Resource {
    /// Picks this resource's dependencies from the observed state of all resources.
    pub(crate) fn inputs(
        &self,
        known: &[Option<AnyObserved>],
    ) -> Vec<(ResourceId, Option<Rc<dyn Any>>)> {
        self.needs.iter().map(|&id| (id, known[id.0].clone())).collect()
    }
}
