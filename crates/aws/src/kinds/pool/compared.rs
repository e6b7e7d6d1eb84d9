//! A wanted pool beside the live one, as the rows in `fields` see them.

use aws_sdk_eks::types::NodegroupScalingConfig;
use keelyard_engine::{Diff, Inputs};

use super::foreign_template::without_setting;
use super::launch_template::{Origin, TemplateVersion};
use super::live::LivePool;
use super::requests;
use super::spec::{AmiSource, PoolSpec, TemplateSource};
use crate::clients::eks::node_group::NodeGroup;
use crate::kinds::values::Difference;

/// What a plan shows for a launch template that keelyard manages, instead of its id.
pub(super) const MANAGED_TEMPLATE: &str = "keelyard's";

#[derive(Clone, Copy)]
pub(super) struct Compared<'a> {
    pub(super) spec: &'a PoolSpec,
    pub(super) pool: &'a LivePool,
    /// The node group of `pool`.
    pub(super) group: &'a NodeGroup,
    pub(super) inputs: Inputs<'a>,
}

impl<'a> Compared<'a> {
    /// Whether the pool moves from private subnets to public ones, or the other way round.
    pub(super) fn changes_tier(self) -> bool {
        let Self { spec, group, inputs, .. } = self;
        spec.subnets(inputs).as_ref() != Some(&group.subnets)
            && spec.is_other_tier(&group.subnets, inputs)
    }

    /// Whether EKS picks the AMI for both the live and the wanted pool.
    pub(super) fn eks_picks_ami(self) -> bool {
        self.spec.ami_source() == AmiSource::Eks && self.group.ami_type.is_some()
    }

    pub(super) fn live_release(self) -> &'a str {
        self.group.release.as_deref().unwrap_or_default()
    }

    /// The launch template version in use, if it is to be compared with the file's settings.
    pub(super) fn managed_template(self) -> Option<&'a TemplateVersion> {
        self.pool
            .template_version
            .as_ref()
            .filter(|_| matches!(self.spec.template_source, TemplateSource::Managed { .. }))
    }

    /// Whether the file's settings stand for a launch template that keelyard cannot change.
    pub(super) fn borrows_template(self) -> bool {
        self.pool.borrows_template && self.managed_template().is_some()
    }

    /// What a launch template that is yet to be adopted has, and no setting covers.
    pub(super) fn lost_members(self) -> Vec<&'static str> {
        let foreign = self.managed_template().filter(|it| it.origin == Origin::Foreign);
        foreign.map(|it| without_setting(&it.data)).unwrap_or_default()
    }

    pub(super) fn wanted_size(self) -> u32 {
        self.spec.settings.size.wanted(Some(self.group.size))
    }

    /// `None` if EKS already has the wanted bounds and size.
    pub(super) fn scaling_config(self) -> Option<NodegroupScalingConfig> {
        let (bounds, size) =
            (*self.spec.settings.size, self.group.size_to_send(self.wanted_size()));
        let has_new_bounds = (bounds.min, bounds.max) != (self.group.min, self.group.max);
        (has_new_bounds || size.is_some()).then(|| requests::sizes(bounds, size))
    }

    /// The differences of the first part whose tags differ: the node group, its Auto Scaling group or
    /// its launch template. A tag that changes in the file would otherwise show three times.
    pub(super) fn tag_differences(self) -> Vec<Difference> {
        let Self { spec, pool, group, .. } = self;
        let (for_groups, for_nodes) =
            (spec.group_tags(pool.generation), spec.node_tags(pool.generation));
        let scaling = pool
            .auto_scaling_groups
            .iter()
            .map(|it| ("autoScalingGroup.tags", &for_groups, &it.tags));
        let template = pool.template.iter().map(|it| ("launchTemplate.tags", &for_nodes, &it.tags));
        let mut diff = Diff::default();
        for (path, wanted, live) in
            [("tags", &for_groups, &group.tags)].into_iter().chain(scaling).chain(template)
        {
            if diff.is_empty() {
                wanted.diff(path, live, &mut diff);
            }
        }
        diff.into_fields().into_iter().map(|it| (it.path, it.from, it.to)).collect()
    }
}
