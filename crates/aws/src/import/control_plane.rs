//! The cluster's own settings: its endpoints, role, logs and encryption.

use aws_sdk_eks::types::{ProvisionedControlPlaneTier, SupportType};
use ipnet::Ipv4Net;
use keelyard_cloud::unless_empty;
use keelyard_spec::eks::{CoreAddon, Eks};
use keelyard_spec::is_private;
use serde_json::{Value, json};

use super::roles::Use;
use super::{Claim, Importer};
use crate::clients::eks::cluster::{EVERYONE, Endpoints};
use crate::kinds::ec2::security_group::API;
use crate::kinds::trust_policy::Trusted;
use crate::wanted::cluster_policies;

impl Importer<'_> {
    pub(super) fn control_plane(&self) -> Value {
        if self.scope.claim == Claim::AddsTo {
            return json!({});
        }
        self.note_cluster();
        let cluster = &self.live.cluster;
        let policies = cluster_policies(self.live.pools.iter().map(|it| self.family(it)));
        let role = Use::new("cluster", Trusted::Service("eks"), &policies);
        let is_self_managed = |name: &&str| self.live.addons.iter().all(|it| it.name != *name);
        let self_managed =
            CoreAddon::ALL.map(CoreAddon::as_str).into_iter().filter(is_self_managed);
        let logs =
            cluster.logs.iter().map(|it| it.replace("controllerManager", "controller-manager"));
        let retention = self.retention(&self.names.log_group());
        json!({
            "eks": {
                "role": self.role(&cluster.role, &role),
                "selfManagedAddons": unless_empty(self_managed.collect()),
                "logs": unless_empty(logs.collect()),
                "logRetention": retention.filter(|it| !cluster.logs.is_empty() && *it != Eks::DEFAULT_LOG_RETENTION),
                "kmsKey": cluster.kms_key(),
                "deletionProtection": cluster.is_protected.then_some(true),
            },
            "api": self.api(),
        })
    }

    /// The days for which the log group `name` keeps its events, if there is such a group.
    pub(super) fn retention(&self, name: &str) -> Option<u32> {
        let group = self.live.log_groups.iter().find(|it| it.name == name)?;
        Some(group.retention_days.unwrap_or_default().unsigned_abs())
    }

    fn api(&self) -> Value {
        let Endpoints { public, private } = &self.live.cluster.endpoints;
        let callers = self.private_callers();
        let is_open = public.as_ref().is_some_and(|it| *it == [EVERYONE]) && callers.is_empty();
        let ranges = public.iter().flatten().filter(|_| !is_open).cloned();
        // A public range in `allow` turns the public endpoint on.
        let is_implied = public.is_some() && !is_open || callers.iter().any(|it| !is_private(*it));
        json!({
            "public": (public.is_some() != is_implied).then_some(public.is_some()),
            "private": (!private).then_some(false),
            "allow": unless_empty(ranges.chain(callers.iter().map(ToString::to_string)).collect()),
        })
    }

    /// The ranges that keelyard's security group admits, apart from those that it adds unasked.
    fn private_callers(&self) -> Vec<Ipv4Net> {
        let rules = self.live.security_group(API).into_iter().flat_map(|it| &it.state.ingress);
        let all: Vec<Ipv4Net> = rules.filter_map(|it| it.peer.parse().ok()).collect();
        let vpc = &self.live.network.ranges;
        let others: Vec<_> = all.iter().copied().filter(|it| !vpc.contains(it)).collect();
        let is_inside = |range: &Ipv4Net| vpc.iter().any(|it| it.contains(range));
        let has_whole_vpc = vpc.iter().all(|it| all.contains(it));
        if has_whole_vpc && !others.iter().any(is_inside) { others } else { all }
    }

    fn note_cluster(&self) {
        let cluster = &self.live.cluster;
        let live = &*cluster.described;
        let tier = live.control_plane_scaling_config().and_then(|it| it.tier());
        let members = [
            ("EKS Auto Mode", live.compute_config().is_some_and(|it| it.enabled == Some(true))),
            ("IPv6", cluster.is_ipv6),
            ("hybrid nodes", live.remote_network_config.is_some()),
            ("its Outposts", live.outpost_config.is_some()),
            ("zonal shift", live.zonal_shift_config().is_some_and(|it| it.enabled == Some(true))),
            (
                "the upgrade policy STANDARD",
                live.upgrade_policy().and_then(|it| it.support_type())
                    == Some(&SupportType::Standard),
            ),
            (
                "its scaling tier",
                tier.is_some_and(|it| *it != ProvisionedControlPlaneTier::Standard),
            ),
            ("kubeApiServerConfig", live.kube_api_server_config.is_some()),
            ("kubeControllerManagerConfig", live.kube_controller_manager_config.is_some()),
            ("kubeSchedulerConfig", live.kube_scheduler_config.is_some()),
            ("the mappings in the ConfigMap aws-auth", cluster.reads_aws_auth()),
        ];
        let members = members.into_iter().filter(|it| it.1).map(|(name, _)| name.to_owned());
        let own = self.live.security_group(API).map(|it| &it.id);
        let groups = cluster.security_groups.iter().filter(|id| Some(*id) != own);
        let groups = groups.map(|id| format!("the security group {id}"));
        let providers = self.live.identity_providers.iter();
        let providers = providers.map(|it| format!("the OIDC identity provider {it}"));
        self.note_kept(
            &format!("the cluster {}", cluster.name),
            members.chain(groups).chain(providers),
        );
        if let Some(provider) =
            self.live.oidc_provider.as_ref().filter(|it| !self.scope.owns(&it.tags))
        {
            let reason = "keelyard uses an existing one as it is, and a destroy leaves it";
            self.leave_out(&format!("the IAM OIDC provider {}", provider.arn), reason);
        }
        for profile in &self.live.fargate_profiles {
            self.leave_out(
                &format!("the Fargate profile {profile}"),
                "keelyard does not support Fargate",
            );
        }
        for group in &self.live.self_managed_groups {
            let reason =
                "its nodes are self-managed; move their pods to a pool, or upgrade them yourself";
            self.leave_out(&format!("the Auto Scaling group {group}"), reason);
        }
    }
}
