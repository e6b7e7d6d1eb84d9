//! What is wanted of a cluster.

use keelyard_cloud::sorted;
use keelyard_engine::{Inputs, Ref};
use keelyard_spec::eks::{Eks, LogType};
use keelyard_target::UpgradeChecks;

use crate::clients::eks::cluster::{Endpoints, LiveCluster};
use crate::kinds::ec2::kind::Ec2;
use crate::kinds::ec2::security_group::SecurityGroup;
use crate::kinds::ec2::subnet::LiveSubnet;
use crate::kinds::ec2::vpc::LiveVpc;
use crate::kinds::link::Link;
use crate::kinds::role::LiveRole;

pub(crate) struct ClusterSpec {
    /// The `eks` section of the file.
    pub(crate) settings: Eks,
    pub(crate) minor: u64,
    pub(crate) role: Link<LiveRole>,
    /// The role's name is known before the role exists, so a role that was deleted by hand can be
    /// created again.
    pub(crate) role_name: String,
    pub(crate) vpc: Link<LiveVpc>,
    pub(crate) subnets: Vec<Link<LiveSubnet>>,
    pub(crate) api_group: Ref<Ec2<SecurityGroup>>,
    /// An adopted cluster gets `api_group` only once the file lists a range for it.
    pub(crate) needs_api_group: bool,
    pub(crate) needs_access_entries: bool,
    pub(crate) services: Option<String>,
    pub(crate) endpoints: Endpoints,
    /// The upgrade insights that are not passing.
    pub(crate) insights: Vec<String>,
    pub(crate) upgrade_checks: UpgradeChecks,
}

impl ClusterSpec {
    /// The log types to turn on, as EKS spells them.
    pub(super) fn logs(&self) -> Vec<String> {
        sorted(self.settings.logs.iter().flat_map(|logs| logs.iter()).map(|it| match it {
            LogType::ControllerManager => "controllerManager",
            other => other.as_str(),
        }))
    }

    /// The subnets that the control plane should have. It stays in its current subnets for as long
    /// as the file has them all, since a new zone is only for nodes. `None` until apply, if it must
    /// move to subnets that do not exist yet.
    pub(super) fn subnets(&self, current: &LiveCluster, inputs: Inputs<'_>) -> Option<Vec<String>> {
        let wanted: Vec<_> = self.subnets.iter().map(|subnet| subnet.known(inputs)).collect();
        if current.subnets.iter().all(|subnet| wanted.contains(&Some(subnet))) {
            return Some(current.subnets.clone());
        }
        wanted.into_iter().collect::<Option<Vec<_>>>().map(sorted)
    }

    /// The additional security groups that the control plane should have: keelyard's, and any that
    /// others have added.
    pub(super) fn security_groups(
        &self,
        current: &LiveCluster,
        inputs: Inputs<'_>,
    ) -> Option<Vec<String>> {
        match inputs.get(self.api_group) {
            None if self.needs_api_group => None,
            ours => Some(sorted(current.security_groups.iter().chain(ours.map(|it| &it.id)))),
        }
    }
}
