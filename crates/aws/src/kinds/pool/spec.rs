//! What is wanted of a pool.

use std::collections::BTreeMap;

use keelyard_cloud::{pools, sorted};
use keelyard_engine::{Inputs, Ref, ResourceId};
use keelyard_spec::eks::{AmiType, Family, TaggedResource};
use keelyard_spec::{Pool, Ports, Taint};

use crate::clients::amis::LatestAmi;
use crate::clients::eks::cluster::LiveCluster;
use crate::clients::eks::node_group::NodeGroup;
use crate::kinds::ec2::kind::Ec2;
use crate::kinds::ec2::security_group::{Peer, SecurityGroup};
use crate::kinds::ec2::subnet::LiveSubnet;
use crate::kinds::link::Link;
use crate::kinds::role::LiveRole;
use crate::kinds::values::Values;
use crate::tags::{GENERATION, POOL, Tags};
use crate::user_data;

/// The prefix of the tags from which cluster-autoscaler learns the labels and taints of a node
/// group that has no nodes.
pub(crate) const AUTOSCALER_TAG_PREFIX: &str = "k8s.io/cluster-autoscaler/node-template/";

pub(crate) const TAGGED_BY_DEFAULT: [TaggedResource; 3] =
    [TaggedResource::Instance, TaggedResource::Volume, TaggedResource::NetworkInterface];

pub(crate) struct PoolSpec {
    pub(crate) name: String,
    pub(crate) settings: Pool,
    pub(crate) minor: u64,
    /// The control plane's version at the time when the pool is created or updated.
    pub(crate) control_plane_minor: u64,
    pub(crate) cluster: Link<LiveCluster>,
    pub(crate) role: Link<LiveRole>,
    /// The role's name, which is known before the role exists.
    pub(crate) role_name: String,
    pub(crate) subnets: Vec<Link<LiveSubnet>>,
    /// The private subnets if the pool is public, and otherwise the public subnets.
    pub(crate) other_tier: Vec<Link<LiveSubnet>>,
    /// Empty if the user's launch template names the instance type.
    pub(crate) instance_types: Vec<String>,
    pub(crate) ami_type: AmiType,
    pub(crate) template_source: TemplateSource,
    /// The name of the nodes' EC2 key pair.
    pub(crate) key_name: Option<String>,
    /// The latest AMI, if the pool is to be updated to it.
    pub(crate) latest_ami: Option<LatestAmi>,
    pub(crate) has_game_servers: bool,
    pub(crate) tags: Tags,
    /// The reason why no new generation can be created, if there is one.
    pub(crate) creation_blocker: Option<String>,
}

/// Whether the launch template is managed by keelyard or supplied by the user.
pub(crate) enum TemplateSource {
    Managed { security_group: PoolSecurityGroup },
    Custom(CustomTemplate),
}

/// The pool's own security group.
#[derive(Clone)]
pub(crate) struct PoolSecurityGroup {
    pub(crate) group: Ref<Ec2<SecurityGroup>>,
    pub(crate) rules: Vec<(Ports, Peer)>,
    /// Whether the file names an existing group for this one.
    pub(crate) is_adopted: bool,
}

impl PoolSecurityGroup {
    /// Whether the nodes of `live` have the same ports open without this group.
    fn adds_nothing_to(&self, live: &NodeGroup) -> bool {
        let open = live.remote_access();
        let is_same = |(ports, peer): &(Ports, Peer), (open_ports, open_to): &(Ports, String)| {
            ports == open_ports && matches!(peer, Peer::Literal(it) if it == open_to)
        };
        !self.is_adopted
            && self.rules.iter().all(|rule| open.iter().any(|it| is_same(rule, it)))
            && open.iter().all(|it| self.rules.iter().any(|rule| is_same(rule, it)))
    }
}

#[derive(Clone)]
pub(crate) struct CustomTemplate {
    pub(crate) id: String,
    /// The version that the file names, or else the latest.
    pub(crate) version: String,
    pub(crate) is_pinned: bool,
    pub(crate) has_ami: bool,
}

/// Who picks the AMI. Unless EKS does, EKS adds no user data, so keelyard's must join the node:
/// <https://docs.aws.amazon.com/eks/latest/userguide/launch-templates.html>
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum AmiSource<'a> {
    Eks,
    /// An EKS-optimized AMI that keelyard names by its id, which is the only way to pass options to
    /// its bootstrap script.
    LookedUp,
    Explicit(&'a str),
    CustomTemplate,
}

impl PoolSpec {
    pub(crate) fn needs(&self) -> Vec<ResourceId> {
        let links = self.subnets.iter().chain(&self.other_tier).map(Link::need).chain([
            self.cluster.need(),
            self.role.need(),
            self.security_group().map(|it| it.group.id()),
        ]);
        links.flatten().collect()
    }

    pub(crate) fn security_group(&self) -> Option<&PoolSecurityGroup> {
        match &self.template_source {
            TemplateSource::Managed { security_group } => Some(security_group),
            TemplateSource::Custom(_) => None,
        }
    }

    pub(super) fn ami_source(&self) -> AmiSource<'_> {
        match (&self.template_source, &self.settings.eks.template.image_id) {
            (TemplateSource::Custom(custom), _) if custom.has_ami => AmiSource::CustomTemplate,
            (_, Some(id)) => AmiSource::Explicit(id.as_str()),
            _ if user_data::needs_own_bootstrap(&self.settings) => AmiSource::LookedUp,
            _ => AmiSource::Eks,
        }
    }

    pub(super) fn family(&self) -> Family {
        self.ami_type.family
    }

    pub(super) fn version(&self) -> String {
        format!("1.{}", self.minor)
    }

    /// The AMI type to send. EKS refuses one if the launch template names the AMI:
    /// <https://docs.aws.amazon.com/eks/latest/userguide/launch-templates.html>
    pub(super) fn ami_type_for_eks(&self) -> Option<&str> {
        (self.ami_source() == AmiSource::Eks).then(|| self.ami_type.as_str())
    }

    /// The Kubernetes version to send, which EKS also refuses if the launch template names the AMI.
    pub(super) fn version_for_eks(&self) -> Option<String> {
        (self.ami_source() == AmiSource::Eks).then(|| self.version())
    }

    pub(super) fn release(&self) -> Option<&str> {
        self.settings.eks.release.as_ref().map(|release| release.as_str())
    }

    /// The release that the pool must have, or `None` if any will do.
    pub(super) fn required_release(&self) -> Option<&str> {
        self.release().or(self.latest_ami.as_ref().map(|it| it.release.as_str()))
    }

    pub(super) fn labels(&self) -> BTreeMap<String, String> {
        pools::labels(&self.name, &self.settings)
    }

    pub(super) fn taints(&self) -> Vec<Taint> {
        pools::taints(&self.settings)
    }

    /// `None` until apply, if a subnet does not exist yet.
    pub(super) fn subnets(&self, inputs: Inputs<'_>) -> Option<Vec<String>> {
        self.subnets
            .iter()
            .map(|subnet| subnet.known(inputs))
            .collect::<Option<Vec<_>>>()
            .map(sorted)
    }

    /// Whether `subnets` are all public while the pool is to be private, or the other way round.
    pub(super) fn is_other_tier(&self, subnets: &[String], inputs: Inputs<'_>) -> bool {
        let is_other = |id| self.other_tier.iter().any(|it| it.known(inputs) == Some(id));
        !subnets.is_empty() && subnets.iter().all(is_other)
    }

    /// The security groups for keelyard's launch template. `None` until apply, if one does not
    /// exist yet. The pool's own is left out if it neither exists nor opens a port.
    pub(crate) fn security_groups(&self, inputs: Inputs<'_>) -> Option<Vec<String>> {
        let mut groups = self.other_security_groups(inputs)?;
        if let Some(own) = self.security_group() {
            match inputs.get(own.group) {
                None if own.rules.is_empty() && !own.is_adopted => {}
                live => groups.push(live?.id.clone()),
            }
        }
        Some(sorted(groups))
    }

    /// The live and the wanted security groups of the nodes of `live`, whose launch template names
    /// `named`.
    pub(super) fn compare_security_groups(
        &self,
        live: &NodeGroup,
        named: &[String],
        inputs: Inputs<'_>,
    ) -> Option<Values> {
        // EKS gives the cluster's group to the nodes of a template that names none:
        // https://docs.aws.amazon.com/eks/latest/userguide/launch-templates.html
        let of_cluster = self.cluster.known(inputs).and_then(|it| it.security_group.clone());
        let effective = |groups: Vec<String>| {
            if groups.is_empty() { Vec::from_iter(of_cluster.clone()) } else { groups }
        };
        let (groups, own) = (effective(named.to_vec()), self.security_group()?);
        let has_others =
            self.other_security_groups(inputs).map(effective).as_ref() == Some(&groups);
        if has_others && own.adds_nothing_to(live) {
            None
        } else if has_others && inputs.get(own.group).is_none() {
            Some(Values::Unknown(groups.into()))
        } else {
            Some(Values::input(groups, self.security_groups(inputs).map(effective)))
        }
    }

    fn other_security_groups(&self, inputs: Inputs<'_>) -> Option<Vec<String>> {
        let template = &self.settings.eks.template;
        let mut groups: Vec<_> = template.security_groups.iter().map(|id| id.as_str()).collect();
        if *template.cluster_security_group {
            groups.push(self.cluster.known(inputs)?.security_group.as_deref()?);
        }
        Some(sorted(groups))
    }

    pub(super) fn tagged(&self) -> &[TaggedResource] {
        self.settings.eks.template.tag_resources.as_deref().unwrap_or(&TAGGED_BY_DEFAULT)
    }

    /// The tags for the launch template, and for all that is launched from it.
    pub(super) fn node_tags(&self, generation: u32) -> Tags {
        self.tags.clone().with(POOL, &self.name).with(GENERATION, generation.to_string())
    }

    /// The tags for the node group and its Auto Scaling group.
    pub(super) fn group_tags(&self, generation: u32) -> Tags {
        let labels = self.labels().into_iter().map(|(key, value)| (format!("label/{key}"), value));
        let taints = (self.taints().into_iter()).map(|Taint { key, value, effect }| {
            (format!("taint/{key}"), format!("{value}:{}", effect.as_str()))
        });
        labels.chain(taints).fold(self.node_tags(generation), |tags, (key, value)| {
            tags.with(format!("{AUTOSCALER_TAG_PREFIX}{key}"), value)
        })
    }
}
