//! The tags of the file, and of its pools.

use keelyard_cloud::tags::recorded;
use keelyard_spec::eks::TagHolder;

use super::observed::ObservedPool;
use super::{Claim, Importer};
use crate::clients::ec2::tag_map;
use crate::kinds::pool::AUTOSCALER_TAG_PREFIX;
use crate::tags::TagMap;

/// The prefixes of the tags that AWS, eksctl and keelyard set for their own use.
const OF_TOOLS: [&str; 6] =
    ["aws:", "eks:", "keelyard-", "alpha.eksctl.io/", "eksctl.cluster.k8s.io/", "eksctl.io/"];

fn is_of_a_tool(key: &str) -> bool {
    OF_TOOLS.iter().any(|prefix| key.starts_with(prefix))
}

impl Importer<'_> {
    /// The tags of each resource but the pools, which have settings of their own for theirs.
    pub(super) fn tags_of_resources(&self) -> impl Iterator<Item = &TagMap> {
        let live = self.live;
        let all = [&live.cluster.tags].into_iter().chain(live.roles.iter().map(|it| &it.tags));
        all.chain(live.addons.iter().map(|it| &it.tags))
            .chain(live.associations.iter().map(|it| &it.tags))
            .chain(live.entries.iter().map(|it| &it.tags))
            .chain(live.log_groups.iter().map(|it| &it.tags))
            .filter(|it| self.scope.takes(it))
    }

    pub(super) fn shared_tags(&self) -> TagMap {
        if self.scope.claim != Claim::Adopts {
            let of_group = || {
                let mut tags = recorded(&self.live.security_groups.first()?.tags);
                tags.remove("Name");
                Some(tags)
            };
            return self
                .tags_of_resources()
                .next()
                .map(recorded)
                .or_else(of_group)
                .unwrap_or_default();
        }
        // These tags go on every resource, and must overwrite nothing there.
        let mut tags = self.live.cluster.tags.clone();
        tags.retain(|key, value| {
            let mut values = self.tags_of_resources().filter_map(|it| it.get(key));
            key != "Name" && !is_of_a_tool(key) && values.all(|it| it == value)
        });
        tags
    }

    pub(super) fn tags_of_pool(
        &self,
        ObservedPool { name, group, parts }: &ObservedPool,
    ) -> TagMap {
        let mut tags = if self.scope.owns(&group.tags) {
            recorded(&group.tags)
        } else {
            // The Auto Scaling group's tags override the launch template's on an instance.
            let specifications =
                parts.template_version.iter().flat_map(|it| it.data.tag_specifications());
            let mut specifications: Vec<_> = specifications.collect();
            specifications
                .sort_by_key(|it| it.resource_type().is_some_and(|it| it.as_str() == "instance"));
            let of_template = specifications.into_iter().flat_map(|it| tag_map(it.tags()));
            let of_groups = parts.auto_scaling_groups.iter().flat_map(|it| it.tags.clone());
            let mut tags: TagMap =
                group.tags.clone().into_iter().chain(of_template).chain(of_groups).collect();
            let cluster = &self.names.cluster;
            let of_eks = [
                "k8s.io/cluster-autoscaler/enabled".to_owned(),
                format!("k8s.io/cluster-autoscaler/{cluster}"),
                format!("kubernetes.io/cluster/{cluster}"),
            ];
            tags.retain(|key, _| {
                !is_of_a_tool(key) && !of_eks.contains(key) && TagHolder::Pool.takes(key)
            });
            tags
        };
        let shared = self.shared_tags();
        let is_generated = |key: &str| match key
            .strip_prefix(AUTOSCALER_TAG_PREFIX)
            .and_then(|it| it.split_once('/'))
        {
            Some(("label", label)) => group.labels.contains_key(label),
            Some(("taint", taint)) => group.taints.iter().any(|it| it.key == taint),
            _ => false,
        };
        let usual_name = format!("{}-{name}", self.names.cluster);
        tags.retain(|key, value| {
            let inherited = shared.get(key).or((key == "Name").then_some(&usual_name));
            inherited != Some(value) && !is_generated(key)
        });
        tags
    }
}
