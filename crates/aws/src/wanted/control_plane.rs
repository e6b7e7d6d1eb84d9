//! The cluster, with its IAM role, its log group and its security group.

use keelyard_cloud::{AdoptionName, sorted};
use keelyard_engine::Ref;
use keelyard_spec::eks::{Eks, Family};
use keelyard_spec::{Ports, is_private};
use keelyard_target::{Goal, UpgradeChecks};

use super::builder::{Builder, RolePermissions};
use super::network::ClusterNetwork;
use crate::clients::eks::cluster::{EVERYONE, Endpoints};
use crate::kinds::cluster::{ClusterSpec, Clusters};
use crate::kinds::ec2::security_group::{API, Peer, SecurityGroup};
use crate::kinds::link::Link;
use crate::kinds::log_group::LogGroupSpec;
use crate::kinds::trust_policy::TrustPolicy;
use crate::lookup::Lookups;

/// The AWS managed policies of a control plane whose pools run these operating systems.
pub(crate) fn cluster_policies(mut families: impl Iterator<Item = Family>) -> Vec<&'static str> {
    let for_windows = families.any(|it| it == Family::Windows);
    let more = for_windows.then_some("AmazonEKSVPCResourceController");
    ["AmazonEKSClusterPolicy"].into_iter().chain(more).collect()
}

impl Builder<'_> {
    pub(super) fn control_plane(
        &mut self,
        network: &ClusterNetwork<'_>,
        lookups: &Lookups,
    ) -> Ref<Clusters> {
        let (file, eks) = (self.file, self.eks);
        let policies = cluster_policies(file.pools.values().map(|pool| pool.eks.family()));
        let permissions =
            RolePermissions { policies: &policies, statements: Vec::new(), stated: None };
        let (role, role_name) =
            self.role("cluster", TrustPolicy::Service("eks"), permissions, &eks.role, None);

        // EKS restricts the public endpoint by CIDR blocks, and leaves the private endpoint to a
        // security group:
        // https://docs.aws.amazon.com/eks/latest/userguide/cluster-endpoint.html
        let api = file.api.clone().unwrap_or_default();
        let (private, public): (Vec<_>, Vec<_>) =
            api.allowed().into_iter().partition(|range| is_private(**range));
        let listed = if api.is_public() { private } else { api.allowed() };
        let mut callers: Vec<_> = listed.iter().map(|range| range.trunc()).collect();
        // A file that names a part of the VPC means to keep out the rest of it.
        let ranges = network.ranges();
        if api.is_private()
            && !callers.iter().any(|it| ranges.iter().any(|range| range.contains(it)))
        {
            callers.extend(ranges);
        }
        let ingress_rules =
            callers.iter().map(|range| (Ports::HTTPS, Peer::Literal(range.to_string())));
        let group = SecurityGroup {
            vpc: network.vpc(),
            ingress_rules: ingress_rules.collect(),
            adoption_name: AdoptionName::default(),
        };
        let needs = group.needs();
        let api_group = self.graph.add(&self.security_groups, API, group, needs);
        let public = if public.is_empty() {
            vec![EVERYONE.to_owned()]
        } else {
            sorted(public.iter().map(|it| it.trunc().to_string()))
        };

        let log_group = eks.logs.as_ref().is_some_and(|logs| !logs.is_empty()).then(|| {
            let spec = LogGroupSpec {
                retention_days: eks
                    .log_retention
                    .map_or(Eks::DEFAULT_LOG_RETENTION, |days| days.value),
            };
            self.graph.add(&self.log_groups, self.account.names.log_group(), spec, []).id()
        });

        let spec = ClusterSpec {
            settings: eks.clone(),
            minor: file.kubernetes.minor,
            role,
            role_name,
            vpc: network.vpc(),
            subnets: network.control_plane(),
            api_group,
            services: file
                .network
                .as_ref()
                .and_then(|it| it.services)
                .map(|range| range.to_string()),
            endpoints: Endpoints {
                public: api.is_public().then_some(public),
                private: api.is_private(),
            },
            insights: lookups.insights.clone(),
            needs_api_group: !lookups.is_adopted || !listed.is_empty(),
            needs_access_entries: !file.eks_principals().is_empty(),
            upgrade_checks: match self.goal {
                Goal::Apply(options) => options.upgrade_checks,
                Goal::Destroy(_) => UpgradeChecks::Obey,
            },
        };
        let needs = spec.subnets.iter().map(Link::need).chain([
            spec.role.need(),
            spec.vpc.need(),
            Some(api_group.id()),
            log_group,
        ]);
        let needs: Vec<_> = needs.flatten().collect();
        let cluster = self.graph.add(&self.clusters, file.cloud_name(), spec, needs);
        self.graph.create_on_demand(api_group.id(), cluster.id());
        cluster
    }
}
