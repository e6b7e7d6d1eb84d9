//! Computes a plan from a graph and a snapshot, without any I/O.

mod decide;
mod order;
mod permitted;
mod price;

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::erased::AnyObserved;
use crate::{
    Consequences, Cost, FieldChange, Found, Graph, Key, ObjectChange, Replacement, Snapshot,
};

/// Whether to take over a resource that has a desired name but that keelyard does not own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Adoption {
    Refuse,
    Adopt,
}

pub struct Plan {
    pub changes: Vec<Change>,
    pub deferred: Vec<Deferred>,
    pub kept: Vec<Kept>,
    pub notes: Vec<String>,
    pub cost: Cost,
    pub(crate) steps: Vec<Step>,
    /// Sets of steps that many other steps wait for. Their indices continue from those of `steps`.
    pub(crate) joins: Vec<Vec<usize>>,
    /// For each desired resource, the live instance that is kept.
    pub(crate) known: Vec<Option<AnyObserved>>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Change {
    pub action: Action,
    pub key: Key,
    /// The generation to delete, if only one generation is deleted and the resource remains.
    pub generation: Option<u32>,
    pub fields: Vec<FieldChange>,
    pub objects: Vec<ObjectChange>,
    pub consequences: Consequences,
    /// The order of creation and deletion, if the change is a replacement.
    pub order: Option<Replacement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
}

/// A kind that could not be listed. The caller plans again after it has applied this plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Deferred {
    pub kind: &'static str,
    pub reason: String,
}

/// A resource that is no longer desired, but is not deleted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kept {
    pub key: Key,
    pub reason: String,
}

impl fmt::Display for Kept {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}, {}", self.key, self.reason)
    }
}

/// A reason why no plan can be made.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("{0} exists, but keelyard did not create it; pass `--adopt` to take it over")]
    Foreign(Key),
    #[error(
        "{key} cannot be adopted without disrupting the cluster: {}; make the file match the \
         live resource, adopt it, and then change it",
        .fields.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
    )]
    NotAdoptable { key: Key, fields: Vec<FieldChange> },
    #[error("{key} exists twice, as {} and {}; delete one", .ids[0], .ids[1])]
    Duplicate { key: Key, ids: [String; 2] },
    #[error("{key}: `{}` cannot change from {} to {}; {remedy}", .field.path, .field.from, .field.to)]
    Forbidden { key: Key, field: Box<FieldChange>, remedy: String },
    #[error("{key} cannot be created: {reason}")]
    Uncreatable { key: Key, reason: String },
    #[error("{key}: {reason}")]
    Conflict { key: Key, reason: String },
    #[error("{key} would be deleted, but {user} still uses it")]
    InUse { key: Key, user: Key },
    #[error(
        "{0} must be deleted before it is created again, but another resource uses it until then"
    )]
    Deadlock(Key),
}

pub(crate) type Instance = Found<AnyObserved>;

pub(crate) struct Step {
    pub(crate) key: Key,
    pub(crate) kind: usize,
    /// The index of the change that this step belongs to.
    pub(crate) change: usize,
    pub(crate) operation: Operation,
    /// The steps and joins that must succeed first.
    pub(crate) needs: Vec<usize>,
    /// The steps and joins that must end first, whether or not they succeed.
    pub(crate) after: Vec<usize>,
    /// The instances that the created or updated instance replaces, newest first.
    pub(crate) replaces: Vec<AnyObserved>,
}

pub(crate) enum Operation {
    Create {
        resource: usize,
        generation: u32,
    },
    Update {
        resource: usize,
        current: Instance,
    },
    /// `replacement` is the resource that replaces the instance, and is ready before this step
    /// starts.
    Delete {
        instance: Instance,
        replacement: Option<usize>,
    },
}

/// Returns the changes that turn `snapshot` into `graph`, or every reason why that is refused.
pub fn plan(graph: &Graph, snapshot: &Snapshot, adoption: Adoption) -> Result<Plan, Vec<Refusal>> {
    let mut draft = decide::decide(graph, snapshot, adoption);
    if draft.refusals.is_empty() {
        order::order(graph, &mut draft);
        draft.plan.cost = price::of(graph, &draft);
    }
    if draft.refusals.is_empty() { Ok(draft.plan) } else { Err(draft.refusals) }
}

/// Returns an unordered plan and ignores all refusals, for a caller that only needs its writes.
pub(crate) fn draft(graph: &Graph, snapshot: &Snapshot, adoption: Adoption) -> Plan {
    decide::decide(graph, snapshot, adoption).plan
}

impl Change {
    /// A copy of this change for a guard, with the given consequences and without fields or
    /// objects.
    pub fn with_only(&self, consequences: Consequences) -> Self {
        let Self { action, generation, order, .. } = *self;
        let (key, fields, objects) = (self.key.clone(), Vec::new(), Vec::new());
        Self { action, key, generation, fields, objects, consequences, order }
    }
}

impl Plan {
    /// Whether every resource was listed and needs no change.
    pub fn is_empty(&self) -> bool {
        self.changes.is_empty() && self.deferred.is_empty()
    }
}
