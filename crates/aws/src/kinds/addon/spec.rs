//! What is wanted of an add-on.

use keelyard_addons::{Managed, WorkloadIdentity};
use keelyard_engine::Inputs;
use keelyard_spec::addons::Identity;

use super::live::{LiveAddon, PodRoles};
use crate::kinds::link::Link;
use crate::kinds::role::LiveRole;
use keelyard_target::ResourceOutputs;
use serde_json::Value;

pub(crate) struct AddonSpec {
    pub(crate) wanted: Managed,
    pub(crate) minor: u64,
    /// Whether an unpinned version is updated to EKS's default.
    pub(crate) updates_unpinned: bool,
    /// Whether the cluster is running already, so that someone may have customized a self-managed
    /// copy of the add-on.
    pub(crate) is_in_running_cluster: bool,
    pub(crate) role: Option<(WorkloadIdentity, Link<LiveRole>)>,
    pub(crate) outputs: ResourceOutputs,
}

impl AddonSpec {
    /// Whether the add-on takes over a self-managed copy whose settings the file does not state.
    pub(super) fn keeps_settings(&self) -> bool {
        self.wanted.is_implied && self.is_in_running_cluster
    }

    /// The values to give EKS, including those of `valuesFrom`.
    pub(super) fn values(&self, current: Option<&LiveAddon>, inputs: Inputs<'_>) -> Value {
        let (mut values, live) = (self.wanted.values.clone(), current.map(|it| &it.values));
        self.wanted.values_from.set_in(&mut values, live, |it| self.outputs.text(it, inputs));
        values
    }

    /// The version to ask for, or `None` to leave that of a new add-on to EKS.
    pub(super) fn version<'a>(&'a self, current: Option<&'a LiveAddon>) -> Option<&'a String> {
        let unpinned = current.map(|it| it.next_version.as_ref().unwrap_or(&it.version));
        self.wanted.version.as_ref().or(unpinned)
    }

    /// `None` until apply, if the role does not exist yet.
    pub(super) fn pod_roles(&self, inputs: Inputs<'_>) -> Option<PodRoles> {
        let Some((role, link)) = &self.role else {
            return Some(PodRoles::default());
        };
        let arn = link.known(inputs)?.clone();
        Some(match role.settings.identity {
            Identity::Irsa => PodRoles { irsa: Some(arn), ..PodRoles::default() },
            Identity::PodIdentity => {
                PodRoles { irsa: None, pod_identity: vec![(role.service_account.clone(), arn)] }
            }
        })
    }
}
