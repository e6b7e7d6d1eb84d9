//! The resources that are wanted, and what each needs.

use std::any::Any;
use std::collections::HashSet;
use std::fmt;
use std::marker::PhantomData;
use std::rc::Rc;

use keelyard_redact::printable;
use serde::Serialize;

use crate::Kind;
use crate::erased::{AnyKind, AnyObserved, downcast};

/// How users know a resource.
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

/// A wanted resource of any kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ResourceId(pub(crate) usize);

/// A wanted resource. Only [`Graph::add`] makes one, so a cycle cannot be written.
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

/// A kind that the graph looks for.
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
    /// Each comes after all that it needs.
    pub(crate) resources: Vec<Resource>,
    pub(crate) deletion_order: Vec<(&'static str, &'static str)>,
    keys: HashSet<Key>,
}

impl Graph {
    /// Register every kind that may exist, wanted or not: that is how leftovers are found.
    pub fn register<K: Kind>(&mut self, kind: K) -> Registered<K> {
        self.kinds.push(Box::new(kind));
        Registered(self.kinds.len() - 1, PhantomData)
    }

    /// Wants a resource, to be made once `needs` are ready. Those include all that `spec` refers to.
    pub fn add<K: Kind>(
        &mut self,
        kind: &Registered<K>,
        name: impl Into<String>,
        spec: K::Spec,
        needs: impl IntoIterator<Item = ResourceId>,
    ) -> Ref<K> {
        let key = Key { kind: self.kinds[kind.0].name(), name: name.into() };
        assert!(self.keys.insert(key.clone()), "{key} is wanted twice");
        let needs = needs.into_iter().collect();
        self.resources.push(Resource { key, kind: kind.0, spec: Box::new(spec), needs });
        Ref(ResourceId(self.resources.len() - 1), PhantomData)
    }

    /// Deletes none of `then` until all deletions of `first` have succeeded. It is for needs that
    /// no id records: a workload's finalizer needs nodes, and nodes need a NAT gateway.
    pub fn delete_in_order(&mut self, first: &'static str, then: &'static str) {
        self.deletion_order.push((first, then));
    }

    /// The kinds that are registered so far.
    pub fn kinds(&self) -> Vec<&'static str> {
        self.kinds.iter().map(|kind| kind.name()).collect()
    }

    /// The resources that are wanted so far.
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

/// What is known of the resources that one resource needs.
#[derive(Clone, Copy)]
pub struct Inputs<'a>(pub(crate) &'a [(ResourceId, Option<AnyObserved>)]);

impl<'a> Inputs<'a> {
    /// `None` until apply, if the resource is yet to be made or replaced.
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
    /// Picks this resource's inputs from what is known of all resources.
    pub(crate) fn inputs(
        &self,
        known: &[Option<AnyObserved>],
    ) -> Vec<(ResourceId, Option<Rc<dyn Any>>)> {
        self.needs.iter().map(|&id| (id, known[id.0].clone())).collect()
    }
}
