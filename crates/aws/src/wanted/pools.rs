//! Each pool, with its IAM role and its security group.

use std::collections::BTreeMap;

use keelyard_addons::agones::is_game_pool;
use keelyard_addons::{Bundle, CNI_POLICY, OpenPorts};
use keelyard_cloud::AdoptionName;
use keelyard_engine::ResourceId;
use keelyard_spec::eks::{Family, NodeRole, TagHolder};
use keelyard_spec::{Name, Pool, Ports, TrafficSource};

use super::builder::{Builder, RolePermissions, ipv6_statement};
use super::network::ClusterNetwork;
use crate::clients::eks::cluster::LiveCluster;
use crate::kinds::ec2::key_pair::KeyPair;
use crate::kinds::ec2::security_group::{Peer, SecurityGroup};
use crate::kinds::link::Link;
use crate::kinds::pool::{CustomTemplate, PoolSecurityGroup, PoolSpec, TemplateSource};
use crate::kinds::role::LiveRole;
use crate::kinds::trust_policy::TrustPolicy;
use crate::lookup::{InstanceConfig, Lookups};
use crate::status;
use crate::tags::{self, TagMap};
use keelyard_spec::outputs;
use keelyard_target::outputs_of_pool;

/// The nodes' roles by their purpose, each with its name.
pub(super) type NodeRoles = BTreeMap<String, (Link<LiveRole>, String)>;

/// What the add-ons contribute to the pools.
pub(super) struct PoolInputs<'a> {
    pub(super) roles: &'a NodeRoles,
    pub(super) open_ports: &'a [&'a OpenPorts],
    /// The resources that must be ready before any node starts.
    pub(super) earlier: &'a [ResourceId],
}

impl Builder<'_> {
    pub(super) fn pools(
        &mut self,
        cluster: &Link<LiveCluster>,
        network: &ClusterNetwork<'_>,
        lookups: &Lookups,
        &PoolInputs { roles, open_ports, earlier }: &PoolInputs<'_>,
    ) -> Vec<ResourceId> {
        let mut added = Vec::new();
        let file = self.file;
        for (name, pool) in file.pools.iter() {
            let (role, role_name) = roles[&role_purpose(name, pool)].clone();
            let InstanceConfig { instance_types, ami_type, custom_template, .. } =
                lookups.instances[name.as_str()].clone();
            let template_source = match custom_template {
                Some(custom) => TemplateSource::Custom(CustomTemplate {
                    is_pinned: custom.is_pinned || self.latest_amis.is_some(),
                    ..custom
                }),
                None => TemplateSource::Managed {
                    security_group: self.security_group(name, pool, cluster, network, open_ports),
                },
            };
            let mut tags: TagMap =
                file.tags.as_ref().map(|tags| tags.to_plain()).unwrap_or_default();
            tags.extend(pool.eks.tags.to_plain::<TagMap>());
            let (subnets, routes) = network.pool(name.as_str(), pool);
            let (key_name, key_pair) = self.key_pair(name, pool);
            let spec = PoolSpec {
                name: name.to_string(),
                settings: (**pool).clone(),
                minor: pool.eks.kubernetes.unwrap_or(file.kubernetes).minor,
                control_plane_minor: lookups
                    .existing
                    .as_ref()
                    .map_or(file.kubernetes.minor, |it| it.minor),
                cluster: cluster.clone(),
                role,
                role_name,
                subnets,
                other_tier: network.other_tier(pool),
                instance_types,
                ami_type,
                template_source,
                key_name,
                latest_ami: self
                    .latest_amis
                    .as_ref()
                    .and_then(|all| all.get(name.as_str()))
                    .cloned(),
                has_game_servers: is_game_pool(file, name.as_str()),
                creation_blocker: lookups.creation_blockers.get(name.as_str()).cloned(),
                tags: tags::wanted(&self.account.names, tags)
                    .only(|key| TagHolder::Pool.takes(key))
                    .with_name_tag(format!("{}-{name}", file.cloud_name())),
            };
            let needs = [spec.needs(), routes, Vec::from_iter(key_pair), earlier.to_vec()].concat();
            let group = spec.security_group().map(|it| it.group);
            let pool = self.graph.add(&self.pools, name.as_str(), spec, needs);
            if let Some(group) = group {
                self.graph.create_on_demand(group.id(), pool.id());
            }
            let (cluster, name) = (file.cloud_name().to_owned(), name.to_string());
            let names = outputs::EKS_POOL.map(|it| outputs::of_pool(&name, it));
            self.outputs.add_status(names, move |inputs| {
                let group = group.and_then(|it| Some(inputs.get(it)?.id.as_str()));
                let all = status::pool_outputs(&cluster, inputs.get(pool)?.group.as_ref()?, group);
                Some(outputs_of_pool(&name, &all))
            });
            added.push(pool.id());
        }
        added
    }

    /// Adds the roles of all nodes, which change only `after` that resource is ready.
    pub(super) fn node_roles(
        &mut self,
        bundle: &Bundle,
        lookups: &Lookups,
        after: Option<ResourceId>,
    ) -> NodeRoles {
        let (file, eks, mut roles) = (self.file, self.eks, NodeRoles::new());
        for (name, pool) in file.pools.iter() {
            let NodeRole { role, cni_policy, .. } = eks.role_of(&pool.eks);
            let policies = node_policies(cni_policy.unwrap_or(!file.addons.managed.has_cni_role()));
            let permissions = RolePermissions {
                policies: &policies,
                statements: Vec::from_iter(ipv6_statement(&policies, lookups)),
                stated: bundle.node_permissions.get(name.as_str()),
            };
            roles.entry(role_purpose(name, pool)).or_insert_with_key(|purpose| {
                self.role(purpose, TrustPolicy::Service("ec2"), permissions, role, after)
            });
        }
        roles
    }

    /// The name of the pool's key pair in EC2, and the resource if keelyard imports it.
    fn key_pair(&mut self, name: &Name, pool: &Pool) -> (Option<String>, Option<ResourceId>) {
        let Some(ssh) = &pool.eks.template.ssh else { return (None, None) };
        let Some(key) = &ssh.public_key else { return (ssh.key.clone(), None) };
        let pair = KeyPair { pool: name.to_string(), key: key.value.clone() };
        let key_name = self.account.names.unique(&pair.name());
        (Some(key_name), Some(self.graph.add(&self.key_pairs, pair.name(), pair, []).id()))
    }

    /// Each pool has a security group from the start, since adding one to a launch template takes
    /// new nodes. An adopted pool is already running, so it gets a group only with new nodes.
    fn security_group(
        &mut self,
        name: &Name,
        pool: &Pool,
        cluster: &Link<LiveCluster>,
        network: &ClusterNetwork<'_>,
        open_ports: &[&OpenPorts],
    ) -> PoolSecurityGroup {
        let rules = self.file.firewall.values().chain(open_ports.iter().map(|it| &it.rule));
        let rules = rules.filter(|rule| rule.applies_to(name));
        let by_rule = rules.flat_map(|rule| {
            rule.ports.iter().flat_map(|ports| rule.from.iter().map(|sender| (*ports, sender)))
        });
        let ssh = pool
            .eks
            .template
            .ssh
            .iter()
            .flat_map(|ssh| &ssh.from)
            .map(|sender| (Ports::SSH, sender));
        let ingress_rules = by_rule.chain(ssh).filter_map(|(ports, sender)| match &sender.value {
            TrafficSource::Range(range) => Some((ports, Peer::Literal(range.to_string()))),
            TrafficSource::SecurityGroup(id) => Some((ports, Peer::Literal(id.clone()))),
            TrafficSource::ControlPlane => {
                Some((ports, Peer::ControlPlane(Box::new(cluster.clone()))))
            }
            // `check` refuses this sender on EKS.
            TrafficSource::Iap => None,
        });
        let adoption_name =
            AdoptionName::of(pool.eks.template.ssh.as_ref().and_then(|it| it.cloud_name.as_ref()));
        let group = SecurityGroup {
            vpc: network.vpc(),
            ingress_rules: ingress_rules.collect(),
            adoption_name,
        };
        let (rules, is_adopted) =
            (group.ingress_rules.clone(), group.adoption_name.name().is_some());
        let (name, needs) = (SecurityGroup::of_pool(name.as_str()), group.needs());
        let group = self.graph.add(&self.security_groups, name, group, needs);
        PoolSecurityGroup { group, rules, is_adopted }
    }
}

/// The AWS managed policies of a role for nodes.
pub(crate) fn node_policies(has_cni_policy: bool) -> Vec<&'static str> {
    let always = ["AmazonEKSWorkerNodePolicy", "AmazonEC2ContainerRegistryReadOnly"];
    always.into_iter().chain(has_cni_policy.then_some(CNI_POLICY)).collect()
}

fn role_purpose(name: &Name, pool: &Pool) -> String {
    let has_own = !pool.eks.role.explicit_keys().is_empty();
    node_role_purpose(pool.eks.family(), has_own.then_some(name.as_str()))
}

/// The purpose of the role that is only for `pool`, or else of the one that pools share. Windows
/// nodes get another role, because a role's access entry is of type `EC2_LINUX` or `EC2_WINDOWS`,
/// never both:
/// <https://docs.aws.amazon.com/eks/latest/userguide/creating-access-entries.html>
pub(crate) fn node_role_purpose(family: Family, pool: Option<&str>) -> String {
    let os = (family == Family::Windows).then_some("windows");
    os.into_iter().chain(["node"]).chain(pool).collect::<Vec<_>>().join("-")
}
