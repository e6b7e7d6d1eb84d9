//! What a change does to data, nodes, pods and matches.
//!
//! Guards and consent read these values and nothing else. The text inside a value is only for
//! display.

use std::collections::BTreeSet;

use crate::Key;

/// One effect of a change.
///
/// A [`Kind`](crate::Kind) declares the effects that it knows by itself, such as which nodes it
/// removes. The effects that follow inside the cluster, such as those on the nodes' pods, are added
/// when the plan is assessed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Consequence {
    CreatesCluster,
    DeletesCluster,
    /// Deletes the CAs and other keys of a cluster that keeps running.
    DeletesKeys,
    /// Changes who can reach the Kubernetes API.
    ChangesApiAccess,
    SetsVersion {
        of: VersionedComponent,
        to: String,
    },

    AddsNodes,
    RemovesNodes(NodeSet),
    /// The cloud recreates a pool's nodes a few at a time, and drains each node itself.
    RestartsNodes(NodeSet),
    /// The cloud recreates every node. `is_opted_in` is true if every pool leaves its rollouts to the
    /// cloud.
    RestartsAllNodes {
        is_opted_in: bool,
    },
    /// Puts a `NoExecute` taint on running nodes.
    EvictsPods {
        nodes: NodeSet,
        key: String,
        value: String,
    },

    DeletesObject(ObjectRef),
    /// Lowers the replicas of a `StatefulSet` that deletes the PVCs of the pods that it removes.
    ScalesDownStatefulSet {
        set: ObjectRef,
        /// The lowest ordinal that is removed.
        first_removed: u32,
    },
    /// Changes the objects of a Helm release, which may change where its pods can be scheduled.
    UpgradesRelease,
    /// May delete any CRD that this field manager has applied, except for the CRDs of the API
    /// groups in `kept`.
    DeletesCrds {
        manager: &'static str,
        kept: &'static [&'static str],
    },

    DeletesData {
        /// Identifies the exact object or disk, as a UID does. An approval is bound to this id.
        id: String,
        what: String,
    },
    CausesOutage {
        /// The workload that would have no node to run on, or `None` if no workload would have one.
        workload: Option<ObjectRef>,
        what: String,
    },
    /// Ends the match on the named game server.
    EndsMatch(String),
    /// The Kubernetes API is unreachable, and there is evidence that the cluster runs Agones.
    MayEndMatches(String),
    /// Nodes are removed without evicting their pods, for the given reason.
    SkipsDrain(String),
    /// Nodes need a drain that is impossible, for the given reason.
    CannotDrain(String),
    /// Discards the `emptyDir` volumes of the named pod.
    DiscardsEmptyDir(String),
    /// Deletes something that the next plan creates again, as a change to the resource `by`.
    Recreates {
        what: String,
        by: Key,
    },
    /// Deletes the PVC or volume with this UID, and leaves its cloud disk behind.
    KeepsVolume {
        id: String,
        disk: String,
    },
    /// Something could not be inspected. The text says what, and why.
    NotInspected(String),

    /// The plan's fields are a forecast that the API server or Helm has not confirmed, for this reason.
    NotValidated(String),
    /// Takes away the administrator access of this principal, whose credentials the run uses.
    LocksOutCaller(String),

    /// The next plan may find more to do.
    NeedsFollowUp,
    /// The change only finishes what other changes began, so it needs no approval of its own.
    IsFollowUp,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum VersionedComponent {
    ControlPlane,
    Nodes,
    AddOn,
}

/// Some nodes of one pool.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct NodeSet {
    /// A label selector for their Node objects.
    pub selector: String,
    /// The number of affected nodes, as the target counts them.
    pub count: u32,
    pub kept: KeptNodes,
}

/// How many of the selected nodes are kept. The drain chooses which.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum KeptNodes {
    None,
    InTotal(u32),
    PerZone(u32),
}

/// A reference to a Kubernetes object.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ObjectRef {
    pub group: String,
    pub version: String,
    pub kind: String,
    /// The namespace, which is ignored for a cluster-scoped kind.
    pub namespace: Option<String>,
    pub name: String,
}

/// The consequences of one change. The set can only grow, so no later code can hide a consequence.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Consequences(BTreeSet<Consequence>);

impl NodeSet {
    pub fn all(selector: String, count: u32) -> Self {
        Self { selector, count, kept: KeptNodes::None }
    }
}

impl ObjectRef {
    /// A reference to an object in the core API group.
    pub fn core(kind: &str, namespace: Option<String>, name: String) -> Self {
        Self {
            group: String::new(),
            version: "v1".to_owned(),
            kind: kind.to_owned(),
            namespace,
            name,
        }
    }

    /// Whether `other` refers to this object. `self` must have a namespace only if its kind is
    /// namespaced.
    pub fn is(&self, other: &Self) -> bool {
        (&self.group, &self.kind, &self.name) == (&other.group, &other.kind, &other.name)
            && (self.namespace.is_none() || self.namespace == other.namespace)
    }
}

impl Consequence {
    pub fn leaves_no_nodes() -> Self {
        Self::CausesOutage { workload: None, what: "the cluster would have no nodes".to_owned() }
    }

    /// Whether running nodes are terminated, whether or not new nodes replace them.
    pub fn terminates_nodes(&self) -> bool {
        matches!(
            self,
            Self::RemovesNodes(_) | Self::RestartsNodes(_) | Self::RestartsAllNodes { .. }
        )
    }
}

impl Consequences {
    pub fn add(&mut self, consequence: Consequence) {
        self.0.insert(consequence);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Consequence> {
        self.0.iter()
    }

    pub fn contains(&self, consequence: &Consequence) -> bool {
        self.0.contains(consequence)
    }

    pub fn terminate_nodes(&self) -> bool {
        self.iter().any(Consequence::terminates_nodes)
    }

    pub fn lose_data(&self) -> bool {
        self.iter().any(|it| matches!(it, Consequence::DeletesData { .. }))
    }
}

impl From<Consequence> for Consequences {
    fn from(consequence: Consequence) -> Self {
        Self([consequence].into())
    }
}

impl FromIterator<Consequence> for Consequences {
    fn from_iter<All: IntoIterator<Item = Consequence>>(all: All) -> Self {
        Self(all.into_iter().collect())
    }
}

impl Extend<Consequence> for Consequences {
    fn extend<All: IntoIterator<Item = Consequence>>(&mut self, all: All) {
        self.0.extend(all);
    }
}

impl IntoIterator for Consequences {
    type Item = Consequence;
    type IntoIter = std::collections::btree_set::IntoIter<Consequence>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}
